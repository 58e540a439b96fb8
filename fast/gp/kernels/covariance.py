"""Kernel matrices and their derivatives, for any kernel description."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from kensan.fast.compiled.memory import padded
from kensan.fast.compiled.vectors import WIDTH
from kensan.fast.gp import data
from kensan.fast.gp.kernels import rows
from kensan.fast.gp.kernels.tree import Tree
from kensan.inputs import kernels
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array

#: Points that are handled at once. Not a power of two, at which rows would compete for the same cache lines.
BLOCK = 33 * WIDTH


def blocks(n: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK) for start in range(0, n, BLOCK))


class Points(NamedTuple):
    """n points as compiled code reads them: a row for each input and basis function, padded with zeros."""

    columns: Array
    n: int


class Covariance:
    """A kernel, ready to evaluate on inputs with the same columns as ``x``."""

    def __init__(self, kernel: kernels.Kernel, x: Array, names: data.Names = None) -> None:
        kernel = kernel.for_inputs(x.shape[1], names)
        self._bases = [_BasisFunctions(leaf, x) for leaf in kernel.leaves if isinstance(leaf, kernels.Basis)]
        self._tree = Tree(kernel, x.shape[1], [basis.width for basis in self._bases])
        self._slots = self._tree.slots

    def at(self, free_parameters: Array) -> Self:
        """The same kernel with its free parameters, in order and flattened, set to these values."""
        tree, moved = self._tree, copy(self)
        moved._slots = self._slots.copy()
        moved._slots.put(tree.free_slots, free_parameters[tree.sources] ** tree.powers)
        return moved

    def points(self, x: Array) -> Points:
        if self._bases:
            x = np.hstack([x, *(basis(x) for basis in self._bases)])
        n = len(x)
        columns = np.zeros((x.shape[1], padded(n)))
        columns[:, :n] = x.T
        return Points(columns, n)

    def between(self, left: Points, right: Points) -> Array:
        """``K[i, j] = k(left_i, right_j)``"""
        return self._fill(left, right, rows.RECTANGLE, np.empty((left.n, right.n)))

    def upper_triangle(self, points: Points, out: Array) -> Array:
        """Write ``K[i, j]`` for j ≥ i into ``out``, and leave the rest alone."""
        return self._fill(points, points, rows.UPPER_TRIANGLE, out)

    def diagonal(self, points: Points) -> Array:
        """``k(x_i, x_i)``"""
        return self._fill(points, points, rows.DIAGONAL, np.empty((1, points.n)))[0]

    def gradient_between(self, left: Points, right: Points, weights: Array) -> Array:
        """``Σ_ij W_ij dK_ij / d log t`` for each free parameter t."""
        return self._contract(left, right, rows.RECTANGLE, weights)[0]

    def gradient_of_half_trace(self, points: Points, weights: Array) -> Array:
        """``1/2 tr(W dK / d log t)`` for a symmetric W, of which only the upper triangle is read."""
        return self._contract(points, points, rows.UPPER_TRIANGLE, weights)[0]

    def gradient_of_diagonal(self, points: Points, weights: Array) -> Array:
        """``Σ_i w_i dK_ii / d log t``"""
        return self._contract(points, points, rows.DIAGONAL, weights[None])[0]

    def derivatives_times(self, points: Points, vector: Array) -> Array:
        """``(dK / d log t) v``, in a column for each free parameter t."""
        return self._contract(points, points, rows.RECTANGLE, vector[None], points.n)

    def _operands(self, left: Points, right: Points) -> rows.Operands:
        scratch = np.zeros((len(self._slots) * rows.ROWS_PER_NODE, right.columns.shape[1]))
        return self._tree.nodes, self._slots, left.columns, right.columns, scratch

    def _fill(self, left: Points, right: Points, part: int, out: Array) -> Array:
        rows.fill(self._operands(left, right), part, out)
        return out

    def _contract(self, left: Points, right: Points, part: int, weights: Array, n_rows: int = 1) -> Array:
        tree, by_slot = self._tree, np.zeros((n_rows, *self._slots.shape))
        rows.contract(self._operands(left, right), part, np.ascontiguousarray(weights), by_slot)
        by_parameter = np.zeros((tree.n_free, n_rows))
        shares = by_slot.reshape(n_rows, -1).take(tree.free_slots, 1) * tree.powers
        np.add.at(by_parameter, tree.sources, shares.T)
        return by_parameter.T


class _BasisFunctions:
    """``b(x)ᵀ R`` with Σ = R Rᵀ, so that ``b(x)ᵀ Σ b(x')`` is a plain dot product."""

    def __init__(self, kernel: kernels.Basis, x: Array) -> None:
        self._kernel = kernel
        self.width = self._values(x[:1] if len(x) else np.zeros((1, x.shape[1]))).shape[1]
        self._root = None
        if kernel.covariance is not None:
            eigenvalues, eigenvectors = np.linalg.eigh(np.array(kernel.covariance))
            self._root = eigenvectors * np.sqrt(eigenvalues.clip(0))
            if len(eigenvalues) != self.width:
                raise InputError(
                    f"Basis has {self.width} functions, but a covariance for {len(eigenvalues)}."
                )

    def __call__(self, x: Array) -> Array:
        values = self._values(x) if len(x) else np.empty((0, self.width))
        if values.shape != (len(x), self.width):
            raise InputError(f"Basis's functions gave shape {values.shape}, not {(len(x), self.width)}.")
        return values if self._root is None else values @ self._root

    def _values(self, x: Array) -> Array:
        chosen, given = x[:, np.array(self._kernel.columns)], self._kernel.functions
        return chosen if given is None else data.inputs(given(chosen), "The basis functions' value")[0]
