"""The zero-mean GP in 60 digits: the oracle for small problems.

Inputs are taken as the exact values of their floats, and results are rounded to float64 at the very end.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from mpmath import MPContext

from kensan.inputs.kernels import Kernel
from kensan.inputs.parameters import Array
from kensan.reference.gp.formulas import Numbers, one_at_a_time, pairwise

_mp = MPContext()
_mp.dps = 60
_STEP = _mp.mpf(10) ** -24
_array, _exp, _sqrt, _sin = (np.frompyfunc(f, 1, 1) for f in (_mp.mpf, _mp.exp, _mp.sqrt, _mp.sin))
_NUMBERS = Numbers(_array, +_mp.pi, _exp, _sqrt, _sin)


def predict(kernel: Kernel, noise_variance: float, x: Array, y: Array, x_new: Array) -> tuple[Array, Array]:
    """The latent mean ``Vᵀ L⁻¹ y`` and covariance ``k(X*, X*) - Vᵀ V``, where ``V = L⁻¹ k(X, X*)``."""
    n = len(x)
    joint = _covariance(kernel, np.concatenate([x, x_new]), {})
    factor = _cholesky(joint[:n, :n], noise_variance)
    whitened = np.array([_forward(factor, column) for column in joint[n:, :n]])
    mean = whitened @ np.array(_forward(factor, _NUMBERS.array(y)))
    return mean.astype(float), (joint[n:, n:] - whitened @ whitened.T).astype(float)


def log_marginal_likelihood(kernel: Kernel, noise_variance: float, x: Array, y: Array) -> float:
    """``-|L⁻¹ y|² / 2 - Σ log L_ii - n/2 log 2π``"""
    return float(_log_likelihood(kernel, x, y, {"noise_variance": noise_variance}))


def gradient(kernel: Kernel, noise_variance: float, x: Array, y: Array) -> dict[str, Array]:
    """The derivative in the log of each free parameter, by its definition: a difference quotient."""
    given = kernel.free_parameters | {"noise_variance": noise_variance}
    here = _log_likelihood(kernel, x, y, given)
    slopes = {}
    for name, value in given.items():
        moved = one_at_a_time(_NUMBERS.array(np.ravel(value)), 1 + _STEP)
        quotients = [(_log_likelihood(kernel, x, y, given | {name: t}) - here) / _STEP for t in moved]
        slopes[name] = np.array(quotients, float).reshape(np.shape(value))
    return slopes


def _log_likelihood(kernel: Kernel, x: Array, y: Array, values: Mapping[str, Any]) -> Any:
    factor = _cholesky(_covariance(kernel, x, values), np.ravel(values["noise_variance"])[0])
    whitened = _forward(factor, _NUMBERS.array(y))
    half_log_determinant = _mp.log(_mp.fprod(row[-1] for row in factor))
    return -_mp.fdot(whitened, whitened) / 2 - half_log_determinant - len(y) * _mp.log(2 * _mp.pi) / 2


def _covariance(kernel: Kernel, x: Array, values: Mapping[str, Any]) -> Array:
    rows, columns = np.nonzero(np.tri(len(x)))
    covariance = np.empty((len(x), len(x)), object)
    covariance[rows, columns] = pairwise(kernel, x[rows], x[columns], _NUMBERS, values)
    covariance[columns, rows] = covariance[rows, columns]
    return covariance


def _cholesky(covariance: Array, noise_variance: Any) -> list[list[Any]]:
    """The rows of L, up to the diagonal, with ``L Lᵀ = K + noise_variance I``."""
    factor: list[list[Any]] = []
    for i, entries in enumerate(covariance):
        row = _forward(factor, entries[:i])
        factor.append([*row, _mp.sqrt(entries[i] + _mp.mpf(noise_variance) - _mp.fdot(row, row))])
    return factor


def _forward(factor: list[list[Any]], right: Array) -> list[Any]:
    """``L⁻¹ right``, by forward substitution."""
    solution: list[Any] = []
    for row, entry in zip(factor, right, strict=True):
        solution.append((entry - _mp.fdot(row[:-1], solution)) / row[-1])
    return solution
