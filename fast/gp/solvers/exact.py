"""The exact Gaussian process: one n x n matrix, factorised in place."""

import math
from copy import copy
from typing import Self

import numpy as np

from kensan.fast.compiled.blas import one_thread_if_large
from kensan.fast.gp.data import Noise, require_memory
from kensan.fast.gp.kernels.covariance import BLOCK, Covariance, Points
from kensan.fast.gp.solvers import cholesky
from kensan.fast.gp.solvers.interface import OVERFLOW, Gradient, Solver
from kensan.fast.gp.solvers.predictor import CholeskyPredictor
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array


def require_exact_fits(n: int, matrices: int = 1) -> None:
    advice = "Use inducing points, which approximate it: for instance, inducing=500."
    require_memory(n * (matrices * n + BLOCK), f"An exact GP on {n:,} rows", advice)


class ExactSolver(Solver):
    """``C = K + noise = UᵀU`` and ``a = C⁻¹ r`` for the residual r = y - m.

    ``value`` is ``log p(y) = -1/2 rᵀa - Σ_i log U_ii - n/2 log 2π``. ``shift`` is ``(HᵀC⁻¹H)⁻¹ HᵀC⁻¹r``.
    """

    def __init__(
        self, covariance: Covariance, points: Points, residual: Array, noise: Noise, design: Array | None
    ) -> None:
        self.covariance, self.points, self._noise = covariance, points, noise
        self.factor = np.empty((points.n, points.n))
        while not math.isfinite(self._factorise()):
            self.jitter = 2 * self.jitter or math.ulp(1) * float(np.max(covariance.diagonal(points) + noise))
            if not 0 < self.jitter < math.inf:
                raise InputError(OVERFLOW)
        self._solve(residual, design)

    def _factorise(self) -> float:
        diagonal = self.covariance.upper_triangle(self.points, self.factor).ravel()[:: self.points.n + 1]
        diagonal += self._noise + self.jitter
        self._log_determinant = cholesky.factorise(self.factor)
        return self._log_determinant

    def _solve(self, residual: Array, design: Array | None) -> None:
        white, self._white_design = residual.copy(), None
        cholesky.solve_vector(self.factor, white, True)
        if design is not None:
            white_design = self._white_design = np.array(design, order="C")
            cholesky.solve(self.factor, white_design, True)
            self.shift = np.linalg.lstsq(white_design, white)[0]
            white -= white_design @ self.shift
        fit = float(np.vdot(white, white))
        self.value = -0.5 * fit - self._log_determinant - 0.5 * len(white) * math.log(2 * math.pi)
        if not math.isfinite(self.value):
            raise InputError(OVERFLOW)
        cholesky.solve_vector(self.factor, white, False)
        self.weights = white

    def predictor(self) -> CholeskyPredictor:
        return CholeskyPredictor(self.covariance, self.points, self.weights, (self.factor,))

    def information(self) -> Array:
        """``1/2 aᵀ (dC/ds) C⁻¹ (dC/dt) a`` for s and t among the logs of the kernel's parameters and noise.

        This is known as the average information. Near a maximum it is close to minus the
        Hessian, and it costs only O(n²) a parameter. What the ``design`` could absorb is left out.
        """
        of_kernel = self.covariance.derivatives_times(self.points, self.weights)
        white = np.ascontiguousarray(np.column_stack([of_kernel, self._noise * self.weights]))
        cholesky.solve(self.factor, white, True)
        if self._white_design is not None:
            basis = self._white_design  # not by matrix products: NumPy's threads would spin against SciPy's
            absorbed = np.linalg.lstsq(np.einsum("ij,ik", basis, basis), np.einsum("ij,ik", basis, white))[0]
            white -= np.einsum("ij,jk", basis, absorbed)
        return np.einsum("is,it", white, white) / 2

    def gradient(self) -> Gradient:
        """``d log p(y) / dt = 1/2 tr((a aᵀ - C⁻¹) dC/dt)``. It uses up the factor, to save memory."""
        negated = self.factor
        del self.factor
        cholesky.invert(negated)
        cholesky.square_less_outer(negated, self.weights)
        of_noise = -0.5 * self._noise * float(negated.trace()) if isinstance(self._noise, float) else math.nan
        return Gradient(-self.covariance.gradient_of_half_trace(self.points, negated), of_noise, self.weights)

    def leave_one_out(self) -> tuple[Array, Array]:
        """Given all the others, y_i has the error ``a_i / (C⁻¹)_ii`` and the variance ``1 / (C⁻¹)_ii``."""
        inverse = np.triu(self.factor)
        cholesky.invert(inverse)
        variance = 1 / np.einsum("ij,ij->i", inverse, inverse)
        return self.weights * variance, variance

    def extended(self, x: Array, residual: Array, noise: Noise) -> Self:
        """The solver for x, whose first rows are this one's, in O(n²) a new row.

        The factor gains ``U12 = U⁻ᵀ K12`` and U22, the factor of ``C22 - U12ᵀ U12``.
        """
        n, new = self.points.n, copy(self)
        new.points, new._noise = self.covariance.points(x), noise
        added = self.covariance.points(x[n:])
        border = self.covariance.between(self.points, added)
        cholesky.solve(self.factor, border, True)
        with one_thread_if_large(added.n):
            corner = self.covariance.between(added, added) - border.T @ border
        corner.ravel()[:: added.n + 1] += np.broadcast_to(noise, len(x))[n:] + self.jitter
        new._log_determinant += cholesky.factorise(corner)
        if not math.isfinite(new._log_determinant):  # more jitter is needed, and every row must get it
            return type(self)(self.covariance, new.points, residual, noise, None)
        new.factor = np.empty((len(x), len(x)))
        new.factor[:n, :n], new.factor[:n, n:], new.factor[n:, n:] = self.factor, border, corner
        new._solve(residual, None)
        return new
