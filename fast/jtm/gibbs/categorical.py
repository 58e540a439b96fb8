"""Inverse-CDF sampling from 16 distributions at once, one in each lane.

A lane's weights are laid out as rows of 16. A kernel adds the rows up, and keeps each running total. Then the
last total picks a column, and the running totals pick a row of that column.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from kensan.fast.compiled.jit import inlined
from kensan.fast.compiled.vectors import (
    FLOATS,
    INTEGERS,
    WIDTH,
    filled,
    first_lane,
    gather,
    intrinsic,
    lane_numbers,
    load_vector,
    shuffle,
    where,
)

#: Running totals are stored as rows x lanes x columns, so this far from one row to the next.
ROW_STRIDE = WIDTH * WIDTH


@inlined
def add_compensated(total: Any, carry: Any, weights: Any) -> tuple[Any, Any]:
    """Kahan's summation: `carry` holds what rounding has dropped from `total`."""
    addend = weights + carry
    new_total = total + addend
    return new_total, addend - (new_total - total)


@intrinsic
def choose_columns(_: Any, totals: Any, uniforms: Any, extra: Any) -> Any:
    """Place ``uniform * (sum of the 16 column totals + extra)`` among the columns, in each lane.

    Returns the column, how far into it the target lies, and how far past all columns: negative unless it fell
    in `extra`. The lanes' totals are transposed, added up in a binary tree, and the tree is descended.
    """
    result = types.Tuple([INTEGERS, FLOATS, FLOATS])

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        starts = (builder.gep(arguments[0], [ir.IntType(64)(lane * WIDTH)]) for lane in range(WIDTH))
        vectors, half = [load_vector(builder, start, ir.FloatType()) for start in starts], WIDTH // 2
        zips = [[first + i // 2 + i % 2 * WIDTH for i in range(WIDTH)] for first in (0, half)]
        for _ in range(4):
            vectors = [shuffle(builder, vectors[i], vectors[i + half], z) for i in range(half) for z in zips]
        levels = [vectors]
        while len(levels[0]) > 1:
            levels.insert(0, list(map(builder.fadd, levels[0][::2], levels[0][1::2])))

        (total,) = levels[0]
        rest = builder.fmul(arguments[1], builder.fadd(total, arguments[2]))
        beyond, integers = builder.fsub(rest, total), context.get_value_type(INTEGERS)
        column, turns = integers(None), list[Any]()
        for level in levels[1:]:
            lefts = level[::2]
            for right in turns:
                middle = len(lefts) // 2
                lefts = [
                    builder.select(right, *pair) for pair in zip(lefts[middle:], lefts[:middle], strict=True)
                ]
            turns.append(right := builder.fcmp_ordered(">=", rest, lefts[0]))
            rest = builder.select(right, builder.fsub(rest, lefts[0]), rest)
            column = builder.select(
                right, builder.or_(column, integers([WIDTH // len(level)] * WIDTH)), column
            )
        return context.make_tuple(builder, result, (column, rest, beyond))

    return result(totals, FLOATS, FLOATS), build


@inlined
def choose_rows(running_totals: NDArray[np.float32], n_rows: Any, columns: Any, rests: Any) -> Any:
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
