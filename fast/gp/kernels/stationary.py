"""Stationary kernels of unit variance, as functions of the squared scaled distance r².

Each returns its value k and its slope ``2 dk/d(r²)``. Since r² = Σ_j u_j² with u_j the scaled
difference along axis j, the derivative of k in the logarithm of that axis's scale is slope u_j².
"""

from kensan.fast.compiled import vectors
from kensan.fast.compiled.elementary import decay, log1p
from kensan.fast.compiled.jit import inlined
from kensan.fast.compiled.vectors import Vector

#: The protocol's types, in the order that ``profile`` tests them.
PROFILES = ("rbf", "matern12", "matern32", "matern52", "rational_quadratic")


@inlined
def profile(index: int, r2: Vector, shape: float) -> tuple[Vector, Vector]:
    if index == 0:
        return rbf(r2)
    if index == 1:
        return matern12(r2)
    if index == 2:
        return matern32(r2)
    if index == 3:
        return matern52(r2)
    return rational_quadratic(r2, shape)


@inlined
def rbf(r2: Vector) -> tuple[Vector, Vector]:
    """``k = exp(-r² / 2)``"""
    k = decay(0.5 * r2)
    return k, -1.0 * k


@inlined
def matern12(r2: Vector) -> tuple[Vector, Vector]:
    """``k = exp(-r)``. The slope is unbounded at r = 0, where every u_j is 0 too."""
    r = vectors.sqrt(r2)
    k = decay(r)
    return k, -1.0 * k / vectors.maximum(r, 1e-100)


@inlined
def matern32(r2: Vector) -> tuple[Vector, Vector]:
    """``k = (1 + s) exp(-s)``, with s = √3 r."""
    s = vectors.sqrt(3.0 * r2)
    falling = decay(s)
    return (1.0 + s) * falling, -3.0 * falling


@inlined
def matern52(r2: Vector) -> tuple[Vector, Vector]:
    """``k = (1 + s + s² / 3) exp(-s)``, with s = √5 r."""
    s = vectors.sqrt(5.0 * r2)
    falling = decay(s)
    return (1.0 + s + 5 / 3 * r2) * falling, -5 / 3 * (1.0 + s) * falling


@inlined
def rational_quadratic(r2: Vector, shape: float) -> tuple[Vector, Vector]:
    """``k = (1 + t)^(-shape)``, with t = r² / (2 shape)."""
    t = r2 * (0.5 / shape)
    k = decay(shape * log1p(t))
    return k, k / (-1.0 - t)


@inlined
def log_derivative_in_shape(r2: Vector, shape: float) -> Vector:
    """``d log k / d log shape = shape (t / (1 + t) - log(1 + t))`` for the rational quadratic."""
    t = r2 * (0.5 / shape)
    return shape * (t / (1.0 + t) - log1p(t))
