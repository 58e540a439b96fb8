"""Titsias' approximation with inducing points Z, as the paper writes it, in float64."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.linalg import slogdet, solve

from kensan.inputs.kernels import Kernel
from kensan.inputs.parameters import Array
from kensan.reference.gp.formulas import complex_steps, matrix, pairwise


@dataclass(frozen=True, eq=False)
class InducingGP:
    """``Q = Kxz Kzz⁻¹ Kzx`` stands in for K, and ``S = Kzz + Kzx Kxz / noise_variance``.

    Kzz, to whose diagonal `jitter` is added, must be well conditioned.
    """

    kernel: Kernel
    noise_variance: float
    x: Array
    y: Array
    z: Array
    jitter: float = 0.0

    def predict(self, x_new: Array) -> tuple[Array, Array]:
        """The mean ``K*z S⁻¹ Kzx y / noise_variance`` and covariance ``K** - Q** + K*z S⁻¹ Kz*``."""
        Kzz, Kzx, S = self._matrices({"noise_variance": self.noise_variance})
        cross = matrix(self.kernel, self.z, x_new)
        mean = cross.T @ solve(S, Kzx @ self.y) / self.noise_variance
        return mean, matrix(self.kernel, x_new, x_new) - cross.T @ (solve(Kzz, cross) - solve(S, cross))

    def log_marginal_likelihood(self) -> float:
        """The bound ``log N(y | 0, Q + noise_variance I) - tr(K - Q) / (2 noise_variance)``."""
        return float(self._bound({"noise_variance": self.noise_variance}).real)

    def gradient(self) -> dict[str, Array]:
        """The bound's derivative in the log of each free parameter, by a complex step."""
        given = self.kernel.free_parameters | {"noise_variance": self.noise_variance}

        def slopes(name: str) -> list[Array]:
            return list(complex_steps(lambda t: self._bound(given | {name: t}), given[name]))

        return {name: np.reshape(slopes(name), np.shape(value)) for name, value in given.items()}

    def _matrices(self, values: Mapping[str, Any]) -> tuple[Array, Array, Array]:
        Kzz, Kzx = (matrix(self.kernel, self.z, points, values=values) for points in (self.z, self.x))
        Kzz = Kzz + self.jitter * np.eye(len(Kzz))
        return Kzz, Kzx, Kzz + Kzx @ Kzx.T / values["noise_variance"]

    def _bound(self, values: Mapping[str, Any]) -> complex:
        """By Woodbury's identity and the determinant lemma, which leave no n x n matrix."""
        (Kzz, Kzx, S), noise, y = self._matrices(values), np.ravel(values["noise_variance"])[0], self.y
        fit = (y @ y - (Kzx @ y) @ solve(S, Kzx @ y) / noise) / noise
        phase, log_ratio = slogdet(solve(Kzz, S))
        trace_of_K = pairwise(self.kernel, self.x, self.x, values=values).sum()
        unexplained = (trace_of_K - np.sum(Kzx * solve(Kzz, Kzx))) / noise
        return -(fit + np.log(phase) + log_ratio + len(y) * np.log(2 * np.pi * noise) + unexplained) / 2
