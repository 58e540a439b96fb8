"""A kernel's description, flattened into arrays that one compiled routine can evaluate.

Each node is a simple kernel, or the sum or product of two earlier nodes; the last is the whole kernel.
A simple kernel reads its numbers from slots, and each slot holds a power of one named parameter.
So the chain rule from slots to parameters is the same line for every kernel.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from kensan.fast.gp.kernels import rows
from kensan.fast.gp.kernels.stationary import PROFILES
from kensan.inputs import kernels


class Tree:
    """The nodes of a kernel whose columns are positions.

    The values of its basis functions follow the inputs as further columns: ``basis_widths`` of them
    for each basis-function kernel.
    """

    def __init__(self, kernel: kernels.Kernel, n_inputs: int, basis_widths: Sequence[int]) -> None:
        self._nodes: list[list[int]] = []
        self._entries: list[tuple[tuple[int, int, int], str, int, float]] = []
        self._prefixes = iter(kernel.prefixes)
        self._basis_widths = iter(basis_widths)
        self._next_column = n_inputs
        self._values = {name: np.array(value, ndmin=1) for name, value in kernel.parameters.items()}
        self._free = kernel.free_parameters
        self._add(kernel)

        width = max(map(len, self._nodes)) + 1
        self.nodes = np.array([row + [0] * (width - len(row)) for row in self._nodes])
        self.slots = np.ones((len(self._nodes), 4, width - rows.COLUMNS))
        for slot, name, element, power in self._entries:
            self.slots[slot] = self._values[name][element] ** power

        # For each slot that holds a free parameter: its flat index, the parameter's, and the power.
        elements = [(name, i) for name in self._free for i in range(len(self._values[name]))]
        position = {element: index for index, element in enumerate(elements)}
        free = [entry for entry in self._entries if entry[1:3] in position]
        flat_index = np.arange(self.slots.size).reshape(self.slots.shape)
        self.n_free = len(elements)
        self.free_slots = np.array([flat_index[entry[0]] for entry in free], int)
        self.sources = np.array([position[entry[1:3]] for entry in free], int)
        self.powers = np.array([entry[3] for entry in free], float)

    def _add(self, kernel: kernels.Kernel) -> int:
        if isinstance(kernel, kernels.Composite):
            operation = rows.SUM if isinstance(kernel, kernels.Sum) else rows.PRODUCT
            return self._join(operation, [self._add(part) for part in kernel.kernels])
        assert isinstance(kernel, kernels.Leaf)
        self._prefix = next(self._prefixes)
        columns = [int(column) for column in kernel.columns or ()]
        amplitude, scale = (rows.VARIANCE, "variance", 1), (rows.SCALE, "lengthscale", -1)
        match kernel:
            case kernels.Constant():
                return self._leaf(rows.RBF, [], amplitude)
            case kernels.Linear():
                return self._leaf(rows.DOT, columns, amplitude)
            case kernels.Basis():
                start, self._next_column = self._next_column, self._next_column + next(self._basis_widths)
                return self._leaf(rows.DOT, range(start, self._next_column), amplitude)
            case kernels.PRML():
                smooth = self._leaf(rows.RBF, columns, (rows.VARIANCE, "t0", 1), (rows.SCALE, "t1", 0.5))
                constant = self._leaf(rows.RBF, [], (rows.VARIANCE, "t2", 1))
                linear = self._leaf(rows.DOT, columns, (rows.VARIANCE, "t3", 1))
                return self._join(rows.SUM, [smooth, constant, linear])
            case kernels.Periodic():
                return self._leaf(rows.PERIODIC, columns, amplitude, scale, (rows.PERIOD, "period", 1))
            case kernels.RationalQuadratic():
                shape = rows.SHAPE, "shape", 1
                return self._leaf(rows.RATIONAL_QUADRATIC, columns, amplitude, scale, shape)
        return self._leaf(PROFILES.index(kernel.type), columns, amplitude, scale)

    def _leaf(self, operation: int, columns: Sequence[int], *slots: tuple[int, str, float]) -> int:
        by_axis = False
        for slot, name, power in slots:
            name = self._prefix + name
            by_axis |= name in self._free and (slot == rows.PERIOD or len(self._values[name]) > 1)
            for axis in range(len(columns) if slot in (rows.SCALE, rows.PERIOD) else 1):
                element = axis % len(self._values[name])  # one value may serve every axis
                self._entries.append(((len(self._nodes), slot, axis), name, element, power))
        return self._append([operation, int(by_axis), len(columns), *columns])

    def _join(self, operation: int, operands: list[int]) -> int:
        return reduce(lambda first, second: self._append([operation, first, second]), operands)

    def _append(self, row: list[int]) -> int:
        self._nodes.append(row)
        return len(self._nodes) - 1
