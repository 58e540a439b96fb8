"""Checks a sampler for any PyMC model."""
