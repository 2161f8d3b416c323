"""From a run's description to its result."""
