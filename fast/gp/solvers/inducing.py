"""Titsias' collapsed bound for m inducing points, streamed in blocks: O(n m²) time and O(n + m²) memory.

With ``Kuu = UᵀU``, ``V = U⁻ᵀ Kuf`` and the noise variances on the diagonal of Λ, the kernel matrix is
approximated by ``Q = VᵀV``. Everything follows from the m x m matrix ``B = I + V Λ⁻¹ Vᵀ``.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas

from kensan.fast.gp.data import Noise, spread
from kensan.fast.gp.kernels.covariance import Covariance, Points, blocks
from kensan.fast.gp.solvers import cholesky
from kensan.fast.gp.solvers.interface import OVERFLOW, Gradient, Solver
from kensan.fast.gp.solvers.predictor import CholeskyPredictor
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array

_CANDIDATES_PER_POINT = 20


def choose(x: Array, m: int) -> Array:
    """Up to m distinct rows of x, spread over the data by k-means++ seeding on standardised columns."""
    rng = np.random.default_rng(0)
    candidates = x[rng.permutation(len(x))[: _CANDIDATES_PER_POINT * m]]
    scaled = np.array((candidates / spread(candidates)).T, order="C")
    chosen, distance = [0], np.full(len(candidates), np.inf)
    while len(chosen) < m:
        distance = np.minimum(distance, np.square(scaled - scaled[:, chosen[-1], None]).sum(axis=0))
        if not distance.any():
            break
        chosen.append(rng.choice(len(candidates), p=distance / distance.sum()))
    return candidates[chosen]


class InducingSolver(Solver):
    """``value`` is the bound ``log N(r | 0, Q + Λ) - 1/2 tr(Λ⁻¹ (K - Q))`` for the residual r = y - m.

    Kuu gets no jitter: pivoting leaves out the inducing points `z` that the others determine to within
    rounding. The rest still give a bound.
    """

    def __init__(
        self, covariance: Covariance, x: Array, z: Array, residual: Array, noise: Noise, design: Array | None
    ) -> None:
        self.covariance, self._x = covariance, x
        self._noise_sd = np.broadcast_to(np.sqrt(noise), len(x))
        self._factorise(z)
        sides = residual[:, None] if design is None else np.column_stack([design, residual])
        sides = sides / self._noise_sd[:, None]

        m = self.points.n
        self._gram, projected, self._unexplained = np.zeros((m, m)), np.zeros((m, sides.shape[1])), 0.0
        for block, points, scaled in self._stream():
            cholesky.add_square(self._gram, 1.0, scaled, False)
            projected += blas.dgemm(1.0, scaled.T, sides[block], trans_a=1)
            prior = covariance.diagonal(points) / self._noise_sd[block] ** 2
            self._unexplained += (prior - np.einsum("ij,ij->j", scaled, scaled)).clip(0).sum()
        self.inner_factor = self._gram + np.eye(m)
        log_determinant = cholesky.factorise(self.inner_factor) + np.log(self._noise_sd).sum()
        if not math.isfinite(log_determinant):
            raise InputError("The noise variance is too small beside the kernel's for inducing points.")
        cholesky.solve(self.inner_factor, projected, True)

        combination = np.ones(1)
        if design is not None:
            # Woodbury's identity cancels; the ridge keeps what rounding leaves of it positive.
            plain = np.einsum("ni,nj->ij", sides, sides)
            normal = plain - projected.T @ projected + 1e-13 * np.diag(plain.diagonal())
            self.shift = np.linalg.lstsq(normal[:-1, :-1], normal[:-1, -1])[0]
            combination = np.append(-self.shift, 1)
        self._residual, white = np.einsum("ni,i->n", sides, combination), projected @ combination
        fit = np.square(self._residual).sum() - white @ white
        constant = len(x) * math.log(2 * math.pi)
        self.value = float(-0.5 * (fit + self._unexplained + constant) - log_determinant)
        if not math.isfinite(self.value):
            raise InputError(OVERFLOW)

        cholesky.solve_vector(self.inner_factor, white, False)
        self._white_mean, self.weights = white, white.copy()
        cholesky.solve_vector(self.factor, self.weights, False)

    def _factorise(self, inducing: Array) -> None:
        points = self.covariance.points(inducing)
        root, order = cholesky.pivoted(self.covariance.between(points, points))
        if not (rank := len(root)):
            raise InputError("The kernel's variance is zero, or overflows, at the inducing points.")
        self.inducing = inducing[order[:rank]]
        self.points = self.covariance.points(self.inducing)
        self.factor = np.array(root[:, :rank], order="C")

    def _stream(self) -> Iterator[tuple[slice, Points, Array]]:
        """The columns of ``V Λ^(-1/2)``, a block at a time."""
        for block in blocks(len(self._x)):
            points = self.covariance.points(self._x[block])
            scaled = self.covariance.between(self.points, points)
            cholesky.solve(self.factor, scaled, True)
            scaled *= 1 / self._noise_sd[block]
            yield block, points, scaled

    def predictor(self) -> CholeskyPredictor:
        return CholeskyPredictor(self.covariance, self.points, self.weights, (self.factor, self.inner_factor))

    def gradient(self) -> Gradient:
        """The bound's derivatives, by way of those in its parts.

        With ``v = B⁻¹ V Λ⁻¹ r`` and ``a = Λ⁻¹ (r - Vᵀv)``, they are::

            in Kuf         U⁻¹ (v aᵀ + (I - B⁻¹) V Λ⁻¹)
            in Kuu         -1/2 U⁻¹ (v vᵀ + B - 2 I + B⁻¹) U⁻ᵀ
            in K_ii        -1 / (2 Λ_ii)
            in log noise   1/2 (aᵀΛa - n + tr(I - B⁻¹) + tr(Λ⁻¹ (K - Q)))
        """
        v, gram = self._white_mean, self._gram + np.triu(self._gram, 1).T
        shrinkage = gram.copy()  # I - B⁻¹ = B⁻¹ (B - I), which does not cancel
        cholesky.solve(self.inner_factor, shrinkage, True)
        cholesky.solve(self.inner_factor, shrinkage, False)

        by_kuu = np.outer(v, v) + gram - shrinkage
        cholesky.solve(self.factor, by_kuu, False)
        by_kuu = by_kuu.T.copy()
        cholesky.solve(self.factor, by_kuu, False)
        of_kernel = -0.5 * self.covariance.gradient_between(self.points, self.points, by_kuu)

        projection, errors = shrinkage.copy(), np.empty(len(self._x))
        cholesky.solve(self.factor, projection, False)
        for block, points, scaled in self._stream():
            errors[block] = self._residual[block] - blas.dgemv(1.0, scaled.T, v)
            by_kuf = blas.dgemm(1.0, scaled.T, projection.T)
            by_kuf = blas.dger(1.0, errors[block], self.weights, a=by_kuf, overwrite_a=True).T
            by_kuf *= 1 / self._noise_sd[block]
            of_kernel += self.covariance.gradient_between(self.points, points, by_kuf)
            of_kernel += self.covariance.gradient_of_diagonal(points, -0.5 / self._noise_sd[block] ** 2)
        of_noise = 0.5 * (np.square(errors).sum() - len(errors) + shrinkage.trace() + self._unexplained)
        return Gradient(of_kernel, float(of_noise), errors / self._noise_sd)
