"""The zero-mean GP as the books write it: Rasmussen and Williams' algorithm 2.1, in float64."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from kensan.inputs.kernels import Kernel
from kensan.inputs.parameters import Array
from kensan.reference.gp.formulas import derivatives, matrix


class CholeskyGP:
    """With ``C = K + noise_variance I``, everything follows from ``L Lᵀ = C`` and ``a = C⁻¹ y``."""

    def __init__(self, kernel: Kernel, noise_variance: float, x: Array, y: Array) -> None:
        self.kernel, self.noise_variance, self.x, self.y = kernel, noise_variance, x, y
        C = matrix(kernel, x, x)
        C[np.diag_indices(len(x))] += noise_variance
        self.L = cholesky(C, lower=True)
        self.a = cho_solve((self.L, True), y)

    def predict(self, x_new: Array) -> tuple[Array, Array]:
        """The mean ``K*ᵀ a`` and covariance ``K** - Wᵀ W`` of the latent f, where ``W = L⁻¹ K*``."""
        cross = matrix(self.kernel, self.x, x_new)
        W = solve_triangular(self.L, cross, lower=True)
        return cross.T @ self.a, matrix(self.kernel, x_new, x_new) - W.T @ W

    def log_marginal_likelihood(self) -> float:
        """``-yᵀ a / 2 - Σ log L_ii - n/2 log 2π``"""
        return -self.y @ self.a / 2 - np.log(self.L.diagonal()).sum() - len(self.y) / 2 * np.log(2 * np.pi)

    def gradient(self) -> dict[str, Array]:
        """``tr((a aᵀ - C⁻¹) dC / d log t) / 2`` for each free parameter t."""
        outer = np.outer(self.a, self.a) - cho_solve((self.L, True), np.eye(len(self.y)))
        return traces(outer / 2, self.kernel, self.noise_variance, self.x)


def traces(outer: Array, kernel: Kernel, noise_variance: float, x: Array) -> dict[str, Array]:
    """``tr(outer dC / d log t)`` for each free parameter t."""
    slopes = {
        name: np.array([np.sum(outer * d) for d in derivatives(kernel, x, name)], float).reshape(np.shape(t))
        for name, t in kernel.free_parameters.items()
    }
    return slopes | {"noise_variance": np.array(noise_variance * np.trace(outer), float)}
