"""The priors on the curves, one file each."""
