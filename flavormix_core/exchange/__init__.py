"""What users keep and hand over: bundles, links and output files."""
