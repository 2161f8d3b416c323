"""A fair queue in front of worker processes."""
