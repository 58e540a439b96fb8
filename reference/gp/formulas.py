"""Every kernel as its textbook formula, in whatever kind of number the caller chooses."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from operator import add, mul
from typing import Any

import numpy as np

from kensan.inputs import kernels
from kensan.inputs.kernels import Kernel
from kensan.inputs.parameters import Array

_BLOCK = 2**18  # numbers in the largest temporary array


@dataclass(frozen=True)
class Numbers:
    """A kind of number: how to make an array of them, and the functions that kernels need."""

    array: Callable[[Any], Array]
    pi: Any
    exp: Callable[[Array], Array] = np.exp
    sqrt: Callable[[Array], Array] = np.sqrt
    sin: Callable[[Array], Array] = np.sin


DOUBLE = Numbers(np.asarray, np.pi)
#: 11 more bits on x86, and never fewer than float64.
EXTENDED = Numbers(partial(np.asarray, dtype=np.longdouble), 4 * np.arctan(np.longdouble(1)))


# Each formula takes points `a` and `b`, whose last axis runs over the inputs, and then its parameters.
def _r2(a: Array, b: Array, lengthscale: Array) -> Array:
    return (((a - b) / lengthscale) ** 2).sum(-1)


def rbf(n: Numbers, a: Array, b: Array, variance: Array, lengthscale: Array) -> Array:
    """``variance exp(-r² / 2)``"""
    return variance * n.exp(-_r2(a, b, lengthscale) / 2)


def matern12(n: Numbers, a: Array, b: Array, variance: Array, lengthscale: Array) -> Array:
    """``variance exp(-r)``"""
    return variance * n.exp(-n.sqrt(_r2(a, b, lengthscale)))


def matern32(n: Numbers, a: Array, b: Array, variance: Array, lengthscale: Array) -> Array:
    """``variance (1 + s) exp(-s)``, with ``s = √3 r``"""
    s = n.sqrt(3 * _r2(a, b, lengthscale))
    return variance * (1 + s) * n.exp(-s)


def matern52(n: Numbers, a: Array, b: Array, variance: Array, lengthscale: Array) -> Array:
    """``variance (1 + s + s² / 3) exp(-s)``, with ``s = √5 r``"""
    s = n.sqrt(5 * _r2(a, b, lengthscale))
    return variance * (1 + s + s * s / 3) * n.exp(-s)


def rational_quadratic(
    n: Numbers, a: Array, b: Array, variance: Array, lengthscale: Array, shape: Array
) -> Array:
    """``variance (1 + r² / (2 shape))^(-shape)``"""
    return variance * (1 + _r2(a, b, lengthscale) / (2 * shape)) ** -shape


def periodic(n: Numbers, a: Array, b: Array, variance: Array, lengthscale: Array, period: Array) -> Array:
    """``variance exp(-2 Σ_j sin²(π (x_j - x'_j) / period_j) / lengthscale_j²)``"""
    return variance * n.exp(-2 * ((n.sin((a - b) * n.pi / period) / lengthscale) ** 2).sum(-1))


def linear(n: Numbers, a: Array, b: Array, variance: Array) -> Array:
    """``variance xᵀx'``. On the values of basis functions, it is the basis kernel."""
    return variance * (a * b).sum(-1)


def constant(n: Numbers, a: Array, b: Array, variance: Array) -> Array:
    """``variance``"""
    return variance * np.ones(np.broadcast_shapes(a.shape, b.shape)[:-1], int)


def prml(n: Numbers, a: Array, b: Array, t0: Array, t1: Array, t2: Array, t3: Array) -> Array:
    """``t0 exp(-t1 |x - x'|² / 2) + t2 + t3 xᵀx'``"""
    return t0 * n.exp(-t1 * ((a - b) ** 2).sum(-1) / 2) + t2 + t3 * (a * b).sum(-1)


_FORMULAS: dict[str, Callable[..., Array]] = {
    formula.__name__: formula
    for formula in (rbf, matern12, matern32, matern52, rational_quadratic, periodic, linear, constant, prml)
} | {"basis": linear}


def fold[T](kernel: Kernel, leaves: Iterator[T]) -> T:
    """Join one value for each leaf, taken from left to right, by the kernel's sums and products."""
    if isinstance(kernel, kernels.Composite):
        parts = [fold(part, leaves) for part in kernel.kernels]
        return reduce(add if isinstance(kernel, kernels.Sum) else mul, parts)
    return next(leaves)


def basis_values(kernel: kernels.Basis, x: Array) -> Array:
    """b(x) for the points along the last axis of `x`."""
    if kernel.functions is None:
        return x
    return np.reshape(kernel.functions(x.reshape(-1, x.shape[-1])), (*x.shape[:-1], -1))


def pairwise(
    kernel: Kernel, a: Array, b: Array, numbers: Numbers = DOUBLE, values: Mapping[str, Any] | None = None
) -> Array:
    """``k(a[i], b[i])``, broadcast over all axes but the last. `values` stand in for the parameters."""

    def evaluate(prefix: str, leaf: kernels.Leaf) -> Array:
        left, right = (x if leaf.columns is None else x[..., np.array(leaf.columns)] for x in (a, b))
        if isinstance(leaf, kernels.Basis):
            left, right = basis_values(leaf, left), basis_values(leaf, right)
        left, right = numbers.array(left), numbers.array(right)
        if isinstance(leaf, kernels.Basis) and leaf.covariance is not None:
            left = left @ numbers.array(leaf.covariance)
        given = [(values or {}).get(prefix + name, getattr(leaf, name)) for name in leaf.names]
        return _FORMULAS[leaf.type](numbers, left, right, *(numbers.array(np.ravel(t)) for t in given))

    return fold(kernel, map(evaluate, kernel.prefixes, kernel.leaves))


def matrix(
    kernel: Kernel, a: Array, b: Array, numbers: Numbers = DOUBLE, values: Mapping[str, Any] | None = None
) -> Array:
    """``k(a[i], b[j])`` for every row of `a` and of `b`."""
    rows = max(1, _BLOCK // b.size)
    blocks = (a[start : start + rows, None] for start in range(0, len(a), rows))
    return np.concatenate([pairwise(kernel, block, b[None], numbers, values) for block in blocks])


def one_at_a_time(value: Any, factor: Any) -> Iterator[Array]:
    """Copies of a parameter, each with another of its components multiplied by `factor`."""
    components = np.ravel(value)
    for chosen in np.eye(len(components), dtype=bool):
        yield np.where(chosen, components * factor, components)


def complex_steps(function: Callable[[Array], Any], value: Any) -> Iterator[Array]:
    """``df / d log t`` for each component t of a parameter, as ``Im f(t (1 + ih)) / h``.

    This subtracts nothing, so it is as accurate as f itself.
    """
    step = 1e-30
    return (function(moved).imag / step for moved in one_at_a_time(value, 1 + step * 1j))


def derivatives(kernel: Kernel, x: Array, name: str) -> Iterator[Array]:
    """``dK / d log t`` for each component t of a parameter."""
    return complex_steps(lambda t: matrix(kernel, x, x, values={name: t}), kernel.parameters[name])
