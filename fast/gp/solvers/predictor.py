"""Predictions from weights and Cholesky factors on some support: the data X, or the inducing points."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kensan.fast.compiled.blas import one_thread_if_large
from kensan.fast.gp.kernels.covariance import Covariance, Points, blocks
from kensan.fast.gp.solvers import cholesky
from kensan.inputs.parameters import Array


@dataclass(frozen=True, eq=False)
class CholeskyPredictor:
    """With ``W = U⁻ᵀ k(X, X*)``, the mean is ``k(X*, X) weights`` and the covariance ``k(X*, X*) - WᵀW``.

    U is the first of the ``factors``. Inducing points have a second, of B, and add ``Wᵀ B⁻¹ W``.
    """

    covariance: Covariance
    support: Points
    weights: Array
    factors: tuple[Array, ...]

    def mean(self, x_new: Array) -> Array:
        mean = np.empty(len(x_new))
        for block in blocks(len(x_new)):
            points = self.covariance.points(x_new[block])
            mean[block] = self._weighted(self.covariance.between(self.support, points))
        return mean

    def latent(self, x_new: Array, joint: bool) -> tuple[Array, Array, Array | None]:
        kernel, n = self.covariance, len(x_new)
        mean, variance, covariance = np.empty(n), np.empty(n), None
        for block in [slice(n)] if joint else blocks(n):
            points = kernel.points(x_new[block])
            cross = kernel.between(self.support, points)
            mean[block], variance[block] = self._weighted(cross), kernel.diagonal(points)
            covariance = kernel.between(points, points) if joint else None
            for sign, white in self._corrections(cross):
                variance[block] += sign * np.einsum("ij,ij->j", white, white)
                if covariance is not None:
                    with one_thread_if_large(n):
                        covariance += sign * (white.T @ white)
        return mean, variance, covariance

    def _weighted(self, cross: Array) -> Array:
        # Not a matrix product: NumPy's BLAS threads would then spin against SciPy's.
        return np.einsum("i,ij->j", self.weights, cross)

    def _corrections(self, cross: Array) -> Iterator[tuple[int, Array]]:
        """Each term ``sign WᵀW`` that the data add to the covariance."""
        for sign, factor in zip((-1, 1), self.factors, strict=False):
            cholesky.solve(factor, cross, True)
            yield sign, cross
