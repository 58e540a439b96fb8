"""The zero-mean GP in float64 with iterative refinement: the oracle for problems too large for mpmath.

A first answer comes from LAPACK. What it leaves unexplained is worked out to about 20 digits, and
corrects it. The kernel is evaluated in ``longdouble``; where that is only float64, the answer keeps the
rounding of the kernel's entries, which every tolerance allows for a hundred times over.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from kensan.inputs.kernels import Kernel
from kensan.inputs.parameters import Array
from kensan.reference.gp.formulas import EXTENDED, matrix
from kensan.reference.gp.plain import traces

_REFINEMENTS = 2


def predict(kernel: Kernel, noise_variance: float, x: Array, y: Array, x_new: Array) -> tuple[Array, Array]:
    """The latent mean ``k(X*, X) C⁻¹ y`` and covariance ``k(X*, X*) - k(X*, X) C⁻¹ k(X, X*)``."""
    system = _System(kernel, noise_variance, x)
    cross = matrix(kernel, x, x_new, EXTENDED)
    covariance = _subtract_product(matrix(kernel, x_new, x_new, EXTENDED), cross.T, system.solve(cross))
    return (cross.T @ system.solve(y[:, None])[:, 0]).astype(float), covariance


def log_marginal_likelihood(kernel: Kernel, noise_variance: float, x: Array, y: Array) -> float:
    """``-(yᵀ C⁻¹ y + log det C + n log 2π) / 2``"""
    system = _System(kernel, noise_variance, x)
    fit = y @ system.solve(y[:, None])[:, 0]
    return float(-(fit + system.log_determinant() + len(y) * np.log(2 * EXTENDED.pi)) / 2)


def gradient(kernel: Kernel, noise_variance: float, x: Array, y: Array) -> dict[str, Array]:
    """``tr((a aᵀ - C⁻¹) dC / d log t) / 2`` for each free parameter t, where ``a = C⁻¹ y``."""
    system = _System(kernel, noise_variance, x)
    weights = system.solve(y[:, None])
    return traces((weights * weights.T - system.solve(np.eye(len(y)))) / 2, kernel, noise_variance, x)


class _System:
    """``C = K + noise_variance I``, with a float64 Cholesky factor L."""

    def __init__(self, kernel: Kernel, noise_variance: float, x: Array) -> None:
        self.covariance = matrix(kernel, x, x, EXTENDED) + noise_variance * np.eye(len(x))
        self.factor = cholesky(self.covariance.astype(float), lower=True)

    def solve(self, right: Array) -> Array:
        solution = EXTENDED.array(cho_solve((self.factor, True), right.astype(float)))
        for _ in range(_REFINEMENTS):
            solution += cho_solve((self.factor, True), _subtract_product(right, self.covariance, solution))
        return solution

    def log_determinant(self) -> float:
        """``2 Σ log L_ii + log det(I + E)``, where ``E = L⁻¹ (C - L Lᵀ) L⁻ᵀ`` is tiny."""
        missed = _subtract_product(self.covariance, self.factor, self.factor.T)
        e = solve_triangular(self.factor, solve_triangular(self.factor, missed, lower=True).T, lower=True)
        return 2 * np.log(EXTENDED.array(self.factor.diagonal())).sum() + np.trace(e) - np.sum(e * e) / 2


def _subtract_product(c: Array, a: Array, b: Array) -> Array:
    """``c - a b``, to about 20 digits of the terms that cancel, at the speed of BLAS (Ozaki's splitting).

    The heads of `a` and `b` have so few bits that float64 multiplies them and adds them up exactly.
    """
    bits = (52 - len(b).bit_length()) // 2
    (a_head, a_tail), (b_head, b_tail) = _split(a, bits, axis=1), _split(b, bits, axis=0)
    return ((c - a_head @ b_head) - (a_head @ b_tail + a_tail @ b.astype(float))).astype(float)


def _split(array: Array, bits: int, axis: int) -> tuple[Array, Array]:
    rounded = array.astype(float)
    _, exponent = np.frexp(abs(rounded).max(axis, keepdims=True))
    head = np.ldexp(np.rint(np.ldexp(rounded, bits - exponent)), exponent - bits)
    return head, (array - head).astype(float)
