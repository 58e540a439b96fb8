"""Inverse-CDF sampling from 16 distributions at once, one in each lane.

A lane's weights are laid out as rows of 16. A kernel adds the rows up, and keeps each running total. Then the
last total picks a column, and the running totals pick a row of that column.
"""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from kensan.fast.compiled.jit import inlined
from kensan.fast.compiled.llvm import FLOATS, INT32, INTEGERS, WIDTH, Code, instruction
from kensan.fast.compiled.memory import gather
from kensan.fast.compiled.vectors import Vector, filled, first_lane, lane_numbers, where

#: Running totals are stored as rows x lanes x columns, so this far from one row to the next.
ROW_STRIDE = WIDTH * WIDTH


@inlined
def add_compensated(total: Vector, carry: Vector, weights: Vector) -> tuple[Vector, Vector]:
    """Kahan's summation: `carry` holds what rounding has dropped from `total`."""
    addend = weights + carry
    new_total = total + addend
    return new_total, addend - (new_total - total)


@instruction(lambda totals, *_: types.Tuple([INTEGERS, FLOATS, FLOATS])(totals, FLOATS, FLOATS))
def choose_columns(code: Code, totals: Any, uniforms: Any, extra: Any) -> Any:
    """Place ``uniform * (sum of the 16 column totals + extra)`` among the columns, in each lane.

    Returns the column, how far into it the target lies, and how far past all columns: negative unless it fell
    in `extra`. The lanes' totals are transposed, added up in a binary tree, and the tree is descended.
    """
    builder, half = code.builder, WIDTH // 2
    vectors = [builder.load(code.vector_address(totals, INT32(i * WIDTH)), align=1) for i in range(WIDTH)]
    zips = [[first + i // 2 + i % 2 * WIDTH for i in range(WIDTH)] for first in (0, half)]
    for _ in range(4):
        vectors = [code.shuffle(vectors[i], vectors[i + half], z) for i in range(half) for z in zips]
    levels = [vectors]
    while len(levels[0]) > 1:
        levels.insert(0, list(map(builder.fadd, levels[0][::2], levels[0][1::2])))

    (total,) = levels[0]
    rest = builder.fmul(uniforms, builder.fadd(total, extra))
    beyond, column, turns = builder.fsub(rest, total), code.repeat(INT32(0)), list[Any]()
    for level in levels[1:]:
        lefts = level[::2]
        for right in turns:
            middle = len(lefts) // 2
            lefts = [builder.select(right, lefts[middle + i], lefts[i]) for i in range(middle)]
        turns.append(right := builder.fcmp_ordered(">=", rest, lefts[0]))
        rest = builder.select(right, builder.fsub(rest, lefts[0]), rest)
        column = builder.select(right, builder.or_(column, code.repeat(INT32(WIDTH // len(level)))), column)
    return code.context.make_tuple(builder, code.returns, (column, rest, beyond))


@inlined
def choose_rows(
    running_totals: NDArray[np.float32], n_rows: Vector, columns: Vector, rests: Vector
) -> Vector:
    """Bisect each lane's column, of `n_rows` weights. Returns the index of the weight: 16 row + column."""
    step = np.int64(1)
    while first_lane(n_rows > step) < WIDTH:
        step *= 2
    rows, origins = filled(np.int32, 0), lane_numbers() * WIDTH + columns
    while step > 1:
        step >>= 1
        further = rows + step
        inside = n_rows > further
        before = gather(running_totals, where(inside, further - 1, 0) * ROW_STRIDE + origins)
        rows = where(inside & (before <= rests), further, rows)
    return rows * WIDTH + columns
