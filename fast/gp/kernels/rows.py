"""A kernel matrix and its derivatives, one row at a time, so that no n x n x p array ever exists.

Points are stored one input to a row, padded to whole vectors. Differences are taken before anything
is scaled or squared, so inputs far from the origin lose nothing.
"""

import numpy as np

from kensan.fast.compiled import vectors
from kensan.fast.compiled.elementary import sin_pi
from kensan.fast.compiled.jit import compiled, inlined, internal
from kensan.fast.compiled.memory import load, load_between, store, store_between
from kensan.fast.compiled.vectors import WIDTH, Vector, filled
from kensan.fast.gp.kernels import stationary
from kensan.inputs.parameters import Array

#: The kernel's nodes and slots, the points on the left and on the right, and the scratch rows.
type Operands = tuple[Array, Array, Array, Array, Array]

# Operations. One that is not negative is a stationary kernel, by its index in PROFILES.
SUM, PRODUCT, DOT, PERIODIC = -4, -3, -2, -1
RBF, RATIONAL_QUADRATIC = stationary.PROFILES.index("rbf"), stationary.PROFILES.index("rational_quadratic")

# A node is a row: its operation, then the two operands of a sum or product. A simple kernel has instead
# whether its gradient is needed axis by axis, its number of axes, and their columns.
OPERATION, FIRST, SECOND = range(3)
BY_AXIS, N_AXES, COLUMNS = range(1, 4)

# The slots of a node. SCALE multiplies a difference; it and PERIOD have an entry for each axis.
VARIANCE, SHAPE, SCALE, PERIOD = range(4)

# Which pairs of points a matrix holds. DIAGONAL is a single row: each point with itself.
RECTANGLE, UPPER_TRIANGLE, DIAGONAL = range(3)

# The scratch rows of a node: its values, slopes, squared distances and weights.
VALUE, SLOPE, DISTANCE, WEIGHT, ROWS_PER_NODE = range(5)

#: Farther than this every stationary kernel has long vanished; the cap keeps 0 * inf out.
_LARGEST_R2 = 1e280


@compiled
def fill(operands: Operands, part: int, out: Array) -> None:
    """``out[i, j] = k(left_i, right_j)``"""
    nodes, _, _, right, scratch = operands
    root = (len(nodes) - 1) * ROWS_PER_NODE
    for i in range(len(out)):
        first = i if part == UPPER_TRIANGLE else 0
        start = first - first % WIDTH
        _forward(operands, -1 if part == DIAGONAL else i, start)
        for j in _offsets(start, right):
            store_between(out[i], j, first, out.shape[1], load(scratch[root + VALUE], j))


@compiled
def contract(operands: Operands, part: int, weights: Array, gradient: Array) -> None:
    """``gradient[i, slot] += Σ_j weights[i, j] dk(left_i, right_j) / d log slot``

    Either array may have a single row, which then serves every i. An upper triangle counts its diagonal by
    half, which gives half the sum over the symmetric matrix.
    """
    nodes, _, _, right, scratch = operands
    root = (len(nodes) - 1) * ROWS_PER_NODE
    for i in range(max(len(weights), len(gradient))):
        row, sums = min(i, len(weights) - 1), gradient[min(i, len(gradient) - 1)]
        first = i if part == UPPER_TRIANGLE else 0
        start = first - first % WIDTH
        for j in _offsets(start, right):
            store(scratch[root + WEIGHT], j, load_between(weights[row], j, first, weights.shape[1]))
        if part == UPPER_TRIANGLE:
            scratch[root + WEIGHT, i] *= 0.5
        point = -1 if part == DIAGONAL else i
        _forward(operands, point, start)
        _backward(operands, point, start, sums)


@inlined
def _offsets(start: int, right: Array) -> range:
    return range(start, right.shape[1], WIDTH)


@inlined
def _pair(left: Array, right: Array, column: int, i: int, j: int) -> tuple[Vector, Vector]:
    """One input of left point i and of the right points from j on; i = -1 pairs each with itself."""
    row = np.uint64(column)  # unsigned, so that Numba does not look for an index from the end
    other = load(right[row], j)
    return other if i < 0 else filled(np.float64, left[row, i]), other


@inlined
def _phase(difference: Vector, period: float) -> Vector:
    """``difference / period``, less the nearest whole number."""
    frequency = 1 / period
    return (difference - vectors.nearest_integer(difference * frequency) * period) * frequency


@internal
def _forward(operands: Operands, i: int, start: int) -> None:
    """Evaluate every node on one row.

    A stationary kernel is a profile of r² = Σ_j u_j², where u_j = Δ_j / lengthscale_j for the difference Δ.
    The periodic kernel is the RBF's profile, with u_j = 2 sin(π Δ_j / period_j) / lengthscale_j.
    """
    nodes, slots, left, right, scratch = operands
    for node in range(len(nodes)):
        operation, own, variance = nodes[node, OPERATION], node * ROWS_PER_NODE, slots[node, VARIANCE, 0]
        if operation <= PRODUCT:
            first, second = nodes[node, FIRST] * ROWS_PER_NODE, nodes[node, SECOND] * ROWS_PER_NODE
            for j in _offsets(start, right):
                a, b = load(scratch[first + VALUE], j), load(scratch[second + VALUE], j)
                store(scratch[own + VALUE], j, a + b if operation == SUM else a * b)
            continue
        if operation == DOT:
            for j in _offsets(start, right):
                dot = filled(np.float64, 0.0)
                for axis in range(nodes[node, N_AXES]):
                    a, b = _pair(left, right, nodes[node, COLUMNS + axis], i, j)
                    dot = dot + a * b
                store(scratch[own + VALUE], j, variance * dot)
            continue

        for j in _offsets(start, right):
            r2 = filled(np.float64, 0.0)
            if operation == PERIODIC:
                for axis in range(nodes[node, N_AXES]):
                    a, b = _pair(left, right, nodes[node, COLUMNS + axis], i, j)
                    u = sin_pi(_phase(a - b, slots[node, PERIOD, axis])) * (2 * slots[node, SCALE, axis])
                    r2 = r2 + u * u
            elif i >= 0:
                for axis in range(nodes[node, N_AXES]):
                    a, b = _pair(left, right, nodes[node, COLUMNS + axis], i, j)
                    u = (a - b) * slots[node, SCALE, axis]
                    r2 = r2 + u * u
            store(scratch[own + DISTANCE], j, vectors.minimum(r2, _LARGEST_R2))
        index, shape = RBF if operation == PERIODIC else operation, slots[node, SHAPE, 0]
        for j in _offsets(start, right):
            value, slope = stationary.profile(index, load(scratch[own + DISTANCE], j), shape)
            store(scratch[own + VALUE], j, variance * value)
            store(scratch[own + SLOPE], j, slope)


@inlined
def _backward(operands: Operands, i: int, start: int, gradient: Array) -> None:
    """Pass one row's weights from the whole kernel down to its leaves, by the sum and product rules."""
    nodes, slots, _, right, scratch = operands
    for node in range(len(nodes) - 1, -1, -1):
        operation, own = nodes[node, OPERATION], node * ROWS_PER_NODE
        if operation <= PRODUCT:
            first, second = nodes[node, FIRST] * ROWS_PER_NODE, nodes[node, SECOND] * ROWS_PER_NODE
            for j in _offsets(start, right):
                weight = load(scratch[own + WEIGHT], j)
                a, b = load(scratch[first + VALUE], j), load(scratch[second + VALUE], j)
                store(scratch[first + WEIGHT], j, weight if operation == SUM else weight * b)
                store(scratch[second + WEIGHT], j, weight if operation == SUM else weight * a)
            continue

        of_variance = of_shape = of_scale = filled(np.float64, 0.0)
        for j in _offsets(start, right):
            weight, r2 = load(scratch[own + WEIGHT], j), load(scratch[own + DISTANCE], j)
            weighted = weight * load(scratch[own + VALUE], j)
            weighted_slope = weight * slots[node, VARIANCE, 0] * load(scratch[own + SLOPE], j)
            store(scratch[own + SLOPE], j, weighted_slope)
            of_variance = of_variance + weighted
            of_scale = of_scale + weighted_slope * r2
            if operation == RATIONAL_QUADRATIC:
                of_shape = of_shape + weighted * stationary.log_derivative_in_shape(r2, slots[node, SHAPE, 0])
        gradient[node, VARIANCE, 0] += vectors.total(of_variance)
        gradient[node, SHAPE, 0] += vectors.total(of_shape)
        if nodes[node, BY_AXIS]:
            _along_axes(operands, node, i, start, gradient)
        else:  # one scale serves every axis, so its first slot takes the whole derivative
            gradient[node, SCALE, 0] += vectors.total(of_scale)


@inlined
def _along_axes(operands: Operands, node: int, i: int, start: int, gradient: Array) -> None:
    """``dk/d log scale = slope u²`` and ``dk/d log period = slope u du/d log period``, for each axis.

    With u = 2 scale sin(π Δ / period), ``du/d log period = -2 scale cos(π Δ / period) π Δ / period``.
    """
    nodes, slots, left, right, scratch = operands
    slopes = node * ROWS_PER_NODE + SLOPE
    for axis in range(nodes[node, N_AXES]):
        column, scale = nodes[node, COLUMNS + axis], slots[node, SCALE, axis]
        of_scale = filled(np.float64, 0.0)
        if nodes[node, OPERATION] == PERIODIC:
            period, of_period = slots[node, PERIOD, axis], filled(np.float64, 0.0)
            for j in _offsets(start, right):
                a, b = _pair(left, right, column, i, j)
                phase = _phase(a - b, period)
                chord = 2 * sin_pi(phase)
                weighted = load(scratch[slopes], j) * chord
                of_scale = of_scale + weighted * chord
                of_period = of_period + weighted * sin_pi(0.5 - vectors.magnitude(phase)) * (a - b)
            gradient[node, PERIOD, axis] -= 2 * np.pi / period * vectors.total(of_period) * scale * scale
        else:
            for j in _offsets(start, right):
                a, b = _pair(left, right, column, i, j)
                of_scale = of_scale + load(scratch[slopes], j) * (a - b) * (a - b)
        gradient[node, SCALE, axis] += vectors.total(of_scale) * scale * scale
