"""Likelihood, priors and the approximations that start the sampler, in NumPy."""
