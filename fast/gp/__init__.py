"""Gaussian-process regression by Cholesky factorisation."""
