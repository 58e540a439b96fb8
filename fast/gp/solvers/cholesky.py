"""The Cholesky factor ``C = UᵀU`` (so U = Lᵀ), solves with it, and its inverse, all in place.

Each routine halves its matrix until a block is one vector wide, which leaves nearly all the work to
matrix products. They do the arithmetic of LAPACK's ``dpotrf``, ``dtrsm`` and ``dtrtri`` in another order.
That is level with OpenBLAS at 4,000 rows, but with AVX-512 about twice as fast at 100 to 250, the sizes that
restarts, NUTS and inducing points repeat thousands of times. It also stays within ``LARGEST_SYRK``, as
OpenBLAS' own factorisation does not.

Nothing under the diagonal of U is ever read or written. Arrays are row-major float64, of unchecked shapes.
"""

import math

import numpy as np
from scipy.linalg import lapack

from kensan.fast.compiled import blas
from kensan.fast.compiled.blas import LARGEST_SYRK, LEFT, LOWER, NOT_UNIT, PLAIN, TRANSPOSED
from kensan.fast.compiled.jit import compiled, inlined, internal
from kensan.fast.compiled.memory import load_between, store_between
from kensan.fast.compiled.vectors import WIDTH, filled
from kensan.inputs.parameters import Array


@compiled
def factorise(c: Array) -> float:
    """Replace C's upper triangle by U. Return ``Σ_i log U_ii``, which is finite only on success."""
    # The whole matrix goes in as a block, so that each recursion is compiled for one type.
    return _factorise(c[:, :])


def pivoted(c: Array) -> tuple[Array, Array]:
    """The rows of U up to the rank of a C that may be singular, and the order of C's rows that it is for."""
    with blas.one_thread_if_large(len(c)):
        factor, order, rank, _ = lapack.dpstrf(c)
    return np.triu(factor[:rank]), order - 1


@compiled
def solve(u: Array, b: Array, transposed: bool) -> None:
    """Replace the matrix B by ``U⁻¹ B``, or by ``U⁻ᵀ B``."""
    if b.size and b.shape[1] == 1:  # matrix products would first copy all of U
        solve_vector(u, b[:, 0], transposed)
    elif b.size:
        _solve(u[:, :], b[:, :], transposed)


@compiled
def solve_vector(u: Array, b: Array, transposed: bool) -> None:
    """Replace the vector b by ``U⁻¹ b``, or by ``U⁻ᵀ b``."""
    blas.dtrsv((LOWER, PLAIN if transposed else TRANSPOSED, NOT_UNIT, len(u), u, b))


@compiled
def invert(u: Array) -> None:
    """Replace U by ``U⁻¹``."""
    _invert(u[:, :])


@compiled
def square_less_outer(v: Array, a: Array, panel: int = LARGEST_SYRK) -> None:
    """Replace the upper triangular V by the upper triangle of ``V Vᵀ - a aᵀ``, in panels of columns."""
    for start in range(0, len(v), panel):
        above, corner = v[:start, start : start + panel], v[start : start + panel, start : start + panel]
        add_square(v[:start, :start], 1.0, above, np.bool_(False), panel)
        blas.dtrmm((LEFT, LOWER, TRANSPOSED, NOT_UNIT, len(corner), start, 1.0, corner, above))
        blas.dlauum((LOWER, len(corner), corner, 0))
    blas.dsyr((LOWER, len(v), -1.0, a, v))


@compiled
def add_square(c: Array, sign: float, a: Array, transposed: bool, panel: int = LARGEST_SYRK) -> None:
    """Add ``sign A Aᵀ``, or ``sign AᵀA``, to the upper triangle of C, a panel of rows at a time."""
    first, second, depth = (PLAIN, TRANSPOSED, len(a)) if transposed else (TRANSPOSED, PLAIN, a.shape[1])
    for start in range(0, len(c), panel):
        stop = min(start + panel, len(c))
        rows, own, rest = c[start:stop], a[:, start:stop], a[:, stop:]
        if not transposed:
            own, rest = a[start:stop], a[stop:]
        blas.dsyrk((LOWER, first, len(rows), depth, sign, own, 1.0, rows[:, start:]))
        blas.dgemm((first, second, len(c) - stop, len(rows), depth, sign, rest, own, 1.0, rows[:, stop:]))


@inlined
def _half(n: int) -> int:
    return (n // 2 + WIDTH - 1) // WIDTH * WIDTH


@internal
def _factorise(c: Array) -> float:
    """``U12 = U11⁻ᵀ C12``, and U22 is the factor of ``C22 - U12ᵀ U12``."""
    n = len(c)
    if n <= WIDTH:
        log_determinant = 0.0
        for i in range(n):
            row, pivot = load_between(c[i], 0, i, n), c[i, i]
            for k in range(i):
                row = row - c[k, i] * load_between(c[k], 0, i, n)
                pivot -= c[k, i] * c[k, i]
            root = math.sqrt(pivot)
            store_between(c[i], 0, i, n, row / root)
            c[i, i] = root
            log_determinant += math.log(root)
        return log_determinant
    h = _half(n)
    log_determinant = _factorise(c[:h, :h])
    if not math.isfinite(log_determinant):
        return log_determinant
    _solve(c[:h, :h], c[:h, h:], np.bool_(True))  # a literal would be compiled apart
    add_square(c[h:, h:], -1.0, c[:h, h:], np.bool_(True), np.int64(LARGEST_SYRK))
    return log_determinant + _factorise(c[h:, h:])


@internal
def _solve(u: Array, b: Array, transposed: bool | np.bool_) -> None:
    """Substitution: solve for one half of the rows, take it out of the other half, and solve for that."""
    n, m = b.shape
    if n <= WIDTH:
        for step in range(n):
            i = step if transposed else n - 1 - step
            reciprocal = 1 / u[i, i]
            for j in range(0, m, WIDTH):
                row = load_between(b[i], j, 0, m)
                for earlier in range(step):
                    k = earlier if transposed else n - 1 - earlier
                    row = row - (u[k, i] if transposed else u[i, k]) * load_between(b[k], j, 0, m)
                store_between(b[i], j, 0, m, row * reciprocal)
        return
    h = _half(n)
    if transposed:
        _solve(u[:h, :h], b[:h], transposed)
        blas.dgemm((PLAIN, TRANSPOSED, m, n - h, h, -1.0, b[:h], u[:h, h:], 1.0, b[h:]))
        _solve(u[h:, h:], b[h:], transposed)
    else:
        _solve(u[h:, h:], b[h:], transposed)
        blas.dgemm((PLAIN, PLAIN, m, h, n - h, -1.0, b[h:], u[:h, h:], 1.0, b[:h]))
        _solve(u[:h, :h], b[:h], transposed)


@internal
def _invert(u: Array) -> None:
    """``V = U⁻¹`` has the blocks ``U11⁻¹``, ``U22⁻¹`` and ``V12 = -U11⁻¹ (U12 V22)``."""
    n = len(u)
    if n <= WIDTH:
        for i in range(n - 1, -1, -1):
            row = filled(np.float64, 0.0)
            for k in range(n - 1, i, -1):
                row = row - u[i, k] * load_between(u[k], 0, k, n)
            reciprocal = 1 / u[i, i]
            store_between(u[i], 0, i, n, row * reciprocal)
            u[i, i] = reciprocal
        return
    h = _half(n)
    _invert(u[h:, h:])
    blas.dtrmm((LEFT, LOWER, PLAIN, NOT_UNIT, n - h, h, -1.0, u[h:, h:], u[:h, h:]))
    _solve(u[:h, :h], u[:h, h:], np.bool_(False))
    _invert(u[:h, :h])
