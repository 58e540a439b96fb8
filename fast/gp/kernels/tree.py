"""A kernel's description, flattened into arrays that one compiled routine can evaluate.

Each node is a simple kernel, or the sum or product of two earlier nodes; the last is the whole kernel.
A simple kernel reads its numbers from slots, and each slot holds a power of one named parameter.
So the chain rule from slots to parameters is the same line for every kernel.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from kensan.fast.gp.kernels.stationary import PROFILES
from kensan.inputs import kernels

# Operations. One that is not negative is a stationary kernel, by its index in PROFILES.
SUM, PRODUCT, DOT, PERIODIC = -4, -3, -2, -1
RBF, RATIONAL_QUADRATIC = PROFILES.index("rbf"), PROFILES.index("rational_quadratic")

# A node is a row: its operation, then the two operands of a sum or product. A simple kernel has instead
# whether its gradient is needed axis by axis, its number of axes, and their columns.
OPERATION, FIRST, SECOND = range(3)
BY_AXIS, N_AXES, COLUMNS = range(1, 4)

# The slots of a node. SCALE multiplies a difference; it and PERIOD have an entry for each axis.
VARIANCE, SHAPE, SCALE, PERIOD = range(4)


class Tape:
    """The nodes of a kernel whose columns are positions.

    The values of its basis functions follow the inputs as further columns: ``basis_widths`` of them
    for each basis-function kernel.
    """

    def __init__(self, kernel: kernels.Kernel, n_inputs: int, basis_widths: Sequence[int]) -> None:
        self._rows: list[list[int]] = []
        self._entries: list[tuple[tuple[int, int, int], str, int, float]] = []
        self._prefixes = iter(kernel.prefixes)
        self._basis_widths = iter(basis_widths)
        self._next_column = n_inputs
        self._values = {name: np.array(value, ndmin=1) for name, value in kernel.parameters.items()}
        self._free = kernel.free_parameters
        self._add(kernel)

        width = max(map(len, self._rows)) + 1
        self.nodes = np.array([row + [0] * (width - len(row)) for row in self._rows])
        self.slots = np.ones((len(self._rows), 4, width - COLUMNS))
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
            operation = SUM if isinstance(kernel, kernels.Sum) else PRODUCT
            return self._join(operation, [self._add(part) for part in kernel.kernels])
        assert isinstance(kernel, kernels.Leaf)
        self._prefix = next(self._prefixes)
        columns = [int(column) for column in kernel.columns or ()]
        amplitude, scale = (VARIANCE, "variance", 1), (SCALE, "lengthscale", -1)
        match kernel:
            case kernels.Constant():
                return self._leaf(RBF, [], amplitude)
            case kernels.Linear():
                return self._leaf(DOT, columns, amplitude)
            case kernels.Basis():
                start, self._next_column = self._next_column, self._next_column + next(self._basis_widths)
                return self._leaf(DOT, range(start, self._next_column), amplitude)
            case kernels.PRML():
                smooth = self._leaf(RBF, columns, (VARIANCE, "t0", 1), (SCALE, "t1", 0.5))
                constant = self._leaf(RBF, [], (VARIANCE, "t2", 1))
                return self._join(SUM, [smooth, constant, self._leaf(DOT, columns, (VARIANCE, "t3", 1))])
            case kernels.Periodic():
                return self._leaf(PERIODIC, columns, amplitude, scale, (PERIOD, "period", 1))
            case kernels.RationalQuadratic():
                return self._leaf(RATIONAL_QUADRATIC, columns, amplitude, scale, (SHAPE, "shape", 1))
        return self._leaf(PROFILES.index(kernel.type), columns, amplitude, scale)

    def _leaf(self, operation: int, columns: Sequence[int], *slots: tuple[int, str, float]) -> int:
        by_axis = False
        for slot, name, power in slots:
            name = self._prefix + name
            by_axis |= name in self._free and (slot == PERIOD or len(self._values[name]) > 1)
            for axis in range(len(columns) if slot in (SCALE, PERIOD) else 1):
                element = axis % len(self._values[name])  # one value may serve every axis
                self._entries.append(((len(self._rows), slot, axis), name, element, power))
        return self._append([operation, int(by_axis), len(columns), *columns])

    def _join(self, operation: int, operands: list[int]) -> int:
        return reduce(lambda first, second: self._append([operation, first, second]), operands)

    def _append(self, row: list[int]) -> int:
        self._rows.append(row)
        return len(self._rows) - 1
