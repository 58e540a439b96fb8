"""Bayesian linear regression, which is a Gaussian process seen from its weights."""

import numpy as np

from kensan.inputs.parameters import Array


def predict(
    basis: Array, y: Array, new_basis: Array, weight_covariance: Array, noise_variance: float
) -> tuple[Array, Array]:
    """The mean and covariance of ``f = b(x)ᵀ w`` at new points, for ``w ~ N(0, Σ)``.

    With the values of b as the rows of B, the weights' posterior has the precision ``A = Σ⁻¹ + BᵀB / noise``
    and the mean ``A⁻¹ Bᵀ y / noise``.
    """
    precision = np.linalg.inv(weight_covariance) + basis.T @ basis / noise_variance
    mean = new_basis @ np.linalg.solve(precision, basis.T @ y / noise_variance)
    return mean, new_basis @ np.linalg.solve(precision, new_basis.T)


def gaussian_bases(x: Array, centres: Array, lengthscale: float) -> Array:
    """``exp(-(x - centre)² / lengthscale²)`` for one input, with evenly spaced centres.

    They are scaled so that ``b(x)ᵀ b(x')`` tends to the RBF kernel of variance 1 as the centres fill the
    line: the sum becomes an integral, worth ``√(π / 2) lengthscale exp(-(x - x')² / (2 lengthscale²))``.
    """
    scale = (centres[1] - centres[0]) / (np.sqrt(np.pi / 2) * lengthscale)
    return np.sqrt(scale) * np.exp(-(((np.reshape(x, (-1, 1)) - centres) / lengthscale) ** 2))
