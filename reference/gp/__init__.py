"""The Gaussian process as PyMC states it, and in high precision."""
