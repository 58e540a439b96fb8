"""Checks of Gaussian-process regression."""
