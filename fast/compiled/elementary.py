"""exp, log1p and sin on vectors of float64, each within a few units in the last place."""

import math

import numpy as np

from kensan.fast.compiled import vectors
from kensan.fast.compiled.jit import inlined
from kensan.fast.compiled.vectors import Vector, filled

# log 2 in two parts, the first so short that its product with an exponent is exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_MANTISSA_BITS, _BIAS = 52, 1023

_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(11))
_SIN_SERIES = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(11))


@inlined
def _polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    """Horner's rule on an odd number of coefficients, in two chains that the processor runs side by side."""
    square, odd, even = x * x, filled(np.float64, coefficients[-2]), filled(np.float64, coefficients[-1])
    for k in range(len(coefficients) - 3, 0, -2):
        odd, even = odd * square + coefficients[k - 1], even * square + coefficients[k]
    return (even * x + odd) * x + coefficients[0]


@inlined
def _power_of_two(k: Vector) -> Vector:
    """2^k for whole k from -1022 to 1023, and 0 for k = -1023. Adding 2^52 leaves k in the low bits."""
    biased = vectors.same_bits(np.int64, k + (2.0**_MANTISSA_BITS + _BIAS))
    return vectors.same_bits(np.float64, biased << _MANTISSA_BITS)


@inlined
def decay(x: Vector) -> Vector:
    """``exp(-x) = 2^k exp(-x - k log 2)`` for x ≥ 0. What would be subnormal becomes 0."""
    x = vectors.minimum(x, 709.0)
    k = vectors.nearest_integer(x * (-1 / math.log(2)))
    return _polynomial(_EXP_SERIES, k * -_LOG_2_HIGH - x - k * _LOG_2_LOW) * _power_of_two(k)


@inlined
def log1p(x: Vector) -> Vector:
    """``log(1 + x) = k log 2 + 2 atanh((m - 1) / (m + 1))`` for x ≥ 0, with 1 + x = m 2^k and m near 1."""
    rounded = 1.0 + x
    k = filled(np.float64, vectors.same_bits(np.int64, rounded * math.sqrt(2)) >> _MANTISSA_BITS) - _BIAS
    m = rounded * _power_of_two(0.0 - k)
    ratio = (m - 1.0) / (m + 1.0)
    lost_in_rounding = (x - (rounded - 1.0)) / rounded
    return k * math.log(2) + (ratio * _polynomial(_ATANH_SERIES, ratio * ratio) + lost_in_rounding)


@inlined
def sin_pi(x: Vector) -> Vector:
    """``sin(π x)`` for x from -1/2 to 1/2."""
    return x * _polynomial(_SIN_SERIES, x * x)
