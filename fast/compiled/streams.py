"""Random numbers for compiled code.

Every piece of work starts its own stream from its name (chain, sweep, cell). So draws do not depend on which
thread runs what, and continuing a fit needs no generator state.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.jit import inlined
from kensan.fast.compiled.memory import at, load, store
from kensan.fast.compiled.vectors import WIDTH, filled, lane_numbers

#: 16 generators side by side: their four words of state, then a vector of output and how much of it is used.
type Stream = NDArray[np.uint64]

STREAM_SIZE = 6 * WIDTH
_OUTPUT, _USED = 4 * WIDTH, 5 * WIDTH


@inlined
def _step(a: Any, b: Any, c: Any, counter: Any) -> Any:
    bits = a + b + counter
    return bits, (b ^ (b >> 11), c + (c << 3), ((c << 24) ^ (c >> 40)) + bits, counter + 1)


@inlined
def _keep(stream: Stream, a: Any, b: Any, c: Any, counter: Any) -> None:
    store(stream, 0, a)
    store(stream, WIDTH, b)
    store(stream, 2 * WIDTH, c)
    store(stream, 3 * WIDTH, counter)


@inlined
def next_bits(stream: Stream) -> Any:
    """64 random bits in each lane, by Doty-Humphrey's SFC64 (as ``numpy.random.SFC64``)."""
    state = load(stream, 0), load(stream, WIDTH), load(stream, 2 * WIDTH), load(stream, 3 * WIDTH)
    bits, state = _step(*state)
    _keep(stream, *state)
    return bits


@inlined
def start_lanes(stream: Stream, key: np.uint64, first: Any, second: Any) -> None:
    """Seed each lane from the key and two numbers, or two vectors of them."""
    state = filled(np.uint64, key), filled(np.uint64, first), filled(np.uint64, second), filled(np.uint64, 1)
    for _ in range(18):
        state = _step(*state)[1]
    _keep(stream, *state)
    at(stream, _USED)[0] = WIDTH


@inlined
def start(stream: Stream, key: np.uint64, sweep: int, piece: int) -> None:
    start_lanes(stream, key, sweep, lane_numbers() + piece * WIDTH)


@inlined
def high_uniforms(bits: Any) -> Any:
    """Uniform on [0, 1), from the top 24 bits."""
    return filled(np.int32, bits >> 40) * 2.0**-24


@inlined
def low_uniforms(bits: Any) -> Any:
    """Uniform on (0, 1), from the 23 bits below bit 32."""
    return ((filled(np.int32, bits) >> 9) + 0.5) * 2.0**-23


@inlined
def _open_uniform(stream: Stream) -> float:
    used = np.int64(at(stream, _USED)[0]) % WIDTH
    if not used:
        store(stream, _OUTPUT, next_bits(stream) >> 12)
    at(stream, _USED)[0] = used + 1
    return (np.int64(at(stream, _OUTPUT)[used]) + 0.5) * 2.0**-52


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
