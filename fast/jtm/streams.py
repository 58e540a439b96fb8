"""Random numbers for compiled code.

Every piece of work starts its own stream from its name (chain, sweep, cell). So draws do not depend on which
thread runs what, and continuing a fit needs no generator state.
"""

import math

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from kensan.fast.jtm.simd import at, inlined

type Stream = NDArray[np.uint64]

STREAM_SIZE = 4


@inlined
def fill(stream: Stream, out: NDArray[np.uint64], size: int) -> None:
    """Write `size` numbers of 64 random bits, by Doty-Humphrey's SFC64 (as ``numpy.random.SFC64``)."""
    state = at(stream, 0)
    a, b, c, counter = state[0], state[1], state[2], state[3]
    for i in range(size):
        bits = a + b + counter
        counter += uint64(1)
        a, b, c = b ^ (b >> uint64(11)), c + (c << uint64(3)), ((c << uint64(24)) | (c >> uint64(40))) + bits
        at(out, 0)[i] = bits
    state[0], state[1], state[2], state[3] = a, b, c, counter


@inlined
def next_bits(stream: Stream) -> np.uint64:
    out = at(stream, STREAM_SIZE)
    fill(stream, out, 1)
    return out[0]


@inlined
def start(stream: Stream, key: np.uint64, sweep: int, piece: int) -> None:
    """Seed a stream, which is an array with one spare element after the generator's state."""
    state = at(stream, 0)
    state[0], state[1], state[2], state[3] = key, uint64(sweep), uint64(piece), uint64(1)
    for _ in range(18):
        next_bits(stream)


@inlined
def high_uniform(bits: np.uint64) -> np.float32:
    """Uniform on [0, 1), from the top 24 bits."""
    return np.float32(np.int32(bits >> uint64(40))) * np.float32(2.0**-24)


@inlined
def low_uniform(bits: np.uint64) -> float:
    """Uniform on [0, 1), from the bottom 32 bits."""
    return np.float64(np.int64(bits & uint64(0xFFFFFFFF))) * 2.0**-32


@inlined
def _open_uniform(stream: Stream) -> float:
    return (np.float64(np.int64(next_bits(stream) >> uint64(12))) + 0.5) * 2.0**-52


@inlined
def log_gamma_variate(stream: Stream, shape: float) -> float:
    """The log of a Gamma(shape, 1) draw, by Marsaglia and Tsang's method.

    Below shape 1 it uses Gamma(a) = Gamma(a + 1) U^(1/a), which would underflow if it were not in logs.
    """
    d = (shape + 1.0 if shape < 1.0 else shape) - 1.0 / 3.0
    while True:
        x, y = 2.0 * _open_uniform(stream) - 1.0, 2.0 * _open_uniform(stream) - 1.0
        radius = x * x + y * y
        if radius >= 1.0:
            continue
        normal = x * math.sqrt(-2.0 * math.log(radius) / radius)
        root = 1.0 + normal / math.sqrt(9.0 * d)
        v, u, square = root * root * root, _open_uniform(stream), normal * normal
        if v > 0.0 and (
            u < 1.0 - 0.0331 * square * square or math.log(u) < 0.5 * square + d * (1.0 - v + math.log(v))
        ):
            return math.log(d * v) + (math.log(_open_uniform(stream)) / shape if shape < 1.0 else 0.0)
