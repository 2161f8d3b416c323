"""Modes, and the coordinates and Gaussians that start the sampler."""
