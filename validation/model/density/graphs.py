"""Runs a PyTensor graph on thousands of states at once, in NumPy, with nothing to compile.

Every array has one more axis than the graph says. It comes last and runs over the states; a value that all
states share has length 1 there. An operation that has no rule here is run by PyTensor, state by state.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce, singledispatch
from typing import Any

import numpy as np
import pytensor
from numpy.typing import NDArray
from pymc.distributions.custom import CustomDistRV
from pymc.logprob.utils import CheckParameterValue
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.op import Op
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.raise_op import CheckAndRaise
from pytensor.scan.op import Scan
from pytensor.tensor import basic, elemwise, extra_ops, subtensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.math import Dot
from pytensor.tensor.random.basic import CategoricalRV
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.utils import import_func_from_string
from scipy import special

from kensan.reference.running import INTERPRETED

#: Arrays by name, with the states along the last axis.
type Values = dict[str, NDArray[Any]]
type Rule = Callable[..., Any]


@dataclass
class Chance:
    """Stands for every random generator in a graph, and notes the states that could not be drawn."""

    rng: np.random.Generator
    count: int
    failed: NDArray[np.bool_] = field(init=False)

    def __post_init__(self) -> None:
        self.failed = np.zeros(self.count, bool)


class Graph:
    """A function from the values of the named inputs of `outputs` to theirs."""

    def __init__(self, outputs: Sequence[Variable]) -> None:
        self.outputs = list(outputs)
        self.constants: dict[Variable, Any] = {}
        self.inputs: list[Variable] = []
        for leaf in graph_inputs(outputs):
            if isinstance(leaf, Constant):
                self.constants[leaf] = None if leaf.data is None else np.asarray(leaf.data)[..., None]
            else:
                self.inputs.append(leaf)
        self.steps: list[tuple[Rule, Apply]] = []
        for node in toposort(outputs):
            if all(each in self.constants for each in node.inputs):
                with np.errstate(all="ignore"):
                    _apply(_rule(node.op, node), node, self.constants)
            else:
                self.steps.append((_rule(node.op, node), node))

    def __call__(self, values: Mapping[str, Any]) -> list[Any]:
        return self.run({leaf: values[str(leaf.name)] for leaf in self.inputs})

    def run(self, given: Mapping[Variable, Any]) -> list[Any]:
        known = {**self.constants, **given}
        with np.errstate(all="ignore"):
            for rule, node in self.steps:
                _apply(rule, node, known)
        return [known[output] for output in self.outputs]


def take(values: Mapping[str, NDArray[Any]], states: Any) -> Values:
    """Some of the states, chosen by a slice or by their numbers."""
    return {name: x if x.shape[-1] == 1 else _columns(x, states) for name, x in values.items()}


def _columns(x: NDArray[Any], states: Any) -> NDArray[Any]:
    return x[..., states] if isinstance(states, slice) else np.take(x, states, axis=-1)


def count(values: Mapping[str, NDArray[Any]]) -> int:
    return max(x.shape[-1] for x in values.values())


def flat(x: NDArray[Any]) -> NDArray[Any]:
    """Elements by states."""
    return x.reshape(-1, x.shape[-1])


def spread(x: NDArray[Any], states: int) -> NDArray[Any]:
    return np.broadcast_to(x, (*x.shape[:-1], states))


def _apply(rule: Rule, node: Apply, known: dict[Variable, Any]) -> None:
    found = rule(*[known[each] for each in node.inputs])
    known.update(zip(node.outputs, found if isinstance(found, list) else [found], strict=True))


def _states(*arrays: Any) -> int:
    return max(x.shape[-1] for x in arrays if x is not None)


def _state(x: Any, number: int) -> Any:
    return None if x is None else x[..., min(number, x.shape[-1] - 1)]


def _alike(arrays: Sequence[Any]) -> list[Any]:
    return [spread(x, _states(*arrays)) for x in arrays]


def _first(x: NDArray[Any]) -> NDArray[Any]:
    return np.moveaxis(x, -1, 0)


def _last(x: Any) -> NDArray[Any]:
    return np.ascontiguousarray(np.moveaxis(x, 0, -1))


def _one_by_one(op: Op, node: Apply) -> Rule:
    inputs = [each.type() for each in node.inputs]
    outputs = op.make_node(*inputs).outputs
    function = pytensor.function(inputs, outputs, mode=INTERPRETED, on_unused_input="ignore")

    def rule(*arrays: Any) -> list[Any]:
        typed = [
            x if x is None else x.astype(each.type.dtype) for x, each in zip(arrays, inputs, strict=True)
        ]
        found = [function(*[_state(x, i) for x in typed]) for i in range(_states(*arrays))]
        return [np.stack(each, axis=-1) for each in zip(*found, strict=True)]

    return rule


_rule = singledispatch(_one_by_one)

_ELEMENTWISE: dict[str, Rule] = {
    "Clip": lambda x, low, high: np.where(x < low, low, np.minimum(x, high)),
    "Second": lambda like, x: np.broadcast_arrays(like, x)[1],
    "Identity": lambda x: x,
    "Softplus": lambda x: np.logaddexp(0, x),
    "Log1mexp": lambda x: np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x))),
    "TriGamma": partial(special.polygamma, 1),
}


@_rule.register
def _elementwise(op: elemwise.Elemwise, node: Apply) -> Rule:
    name, spec = type(op.scalar_op).__name__, getattr(op.scalar_op, "nfunc_spec", None)
    dtype = np.dtype(node.outputs[0].type.dtype)
    real = dtype.kind == "f"
    if name == "Cast":
        return lambda x: x.astype(float if real else dtype)
    function = _ELEMENTWISE.get(name) or (spec and import_func_from_string(spec[0]))
    if not function or len(node.outputs) > 1:
        return _one_by_one(op, node)
    if spec and len(node.inputs) != spec[1]:
        function = partial(lambda pair, *arrays: reduce(pair, arrays), function)
    if real and name != "Switch":  # or NumPy would take the log of a small integer in half precision
        return lambda *arrays: function(*[x.astype(float, copy=False) for x in arrays])
    return function


@_rule.register
def _shuffle(op: elemwise.DimShuffle, node: Apply) -> Rule:
    order = (*op.shuffle, *op.drop, node.inputs[0].type.ndim)
    return lambda x: x.transpose(order).reshape(
        [*(1 if axis == "x" else x.shape[axis] for axis in op.new_order), x.shape[-1]]
    )


@_rule.register
def _reduction(op: elemwise.CAReduce, node: Apply) -> Rule:
    names = {"Add": np.sum, "Mul": np.prod, "AND": np.all, "OR": np.any, "Maximum": np.max, "Minimum": np.min}
    function: Any = names.get(type(op.scalar_op).__name__.removeprefix("Scalar"))
    axes = tuple(range(node.inputs[0].type.ndim)) if op.axis is None else tuple(op.axis)
    return partial(function, axis=axes) if function else _one_by_one(op, node)


@_rule.register
def _parameter_check(op: CheckParameterValue, node: Apply) -> Rule:
    def rule(x: Any, *conditions: Any) -> Any:
        valid = reduce(np.logical_and, conditions)
        return x if valid.all() else np.where(valid, x, -np.inf)

    return rule


for _kind in (CheckAndRaise, SpecifyShape, basic.ScalarFromTensor, basic.TensorFromScalar, TypeCastingOp):
    _rule.register(_kind, lambda op, node: lambda x, *rest: x)
_rule.register(Shape, lambda op, node: lambda x: np.array(x.shape[:-1], int)[:, None])
_rule.register(Shape_i, lambda op, node: lambda x: np.array([x.shape[op.i]]))
_rule.register(Reshape, lambda op, node: lambda x, to: x.reshape(*to[:, 0], x.shape[-1]))
_rule.register(
    basic.MakeVector, lambda op, node: lambda *xs: np.stack(_alike(xs)) if xs else np.zeros((0, 1), int)
)
_rule.register(
    basic.Alloc, lambda op, node: lambda x, *to: np.broadcast_to(x, (*(n[0] for n in to), x.shape[-1]))
)
_rule.register(basic.AllocEmpty, lambda op, node: lambda *to: np.zeros((*(n[0] for n in to), 1), op.dtype))
_rule.register(basic.Join, lambda op, node: lambda *xs: np.concatenate(_alike(xs), op.axis))
_rule.register(basic.Split, lambda op, node: lambda x, sizes: np.split(x, np.cumsum(sizes[:-1, 0]), op.axis))
_rule.register(
    basic.ExtractDiag, lambda op, node: lambda x: x.diagonal(op.offset, op.axis1, op.axis2).swapaxes(-1, -2)
)
_rule.register(
    extra_ops.CumOp, lambda op, node: partial(np.cumsum if op.mode == "add" else np.cumprod, axis=op.axis)
)


def _product(a: Any, b: Any) -> Any:
    if b.shape[-1] == 1:
        return np.einsum("...ijs,...jk->...iks", a, b[..., 0], optimize=True)
    if a.shape[-1] == 1:
        return np.einsum("...ij,...jks->...iks", a[..., 0], b, optimize=True)
    return np.einsum("...ijs,...jks->...iks", a, b)


_rule.register(Dot, lambda op, node: _product)


def _cholesky(a: Any) -> Any:
    """NaN where a matrix is not positive definite, which LAPACK would refuse with all the others."""
    lower = np.zeros(a.shape)
    for j in range(a.shape[-2]):
        column = a[..., j:, j, :] - (lower[..., j:, :j, :] * lower[..., j : j + 1, :j, :]).sum(axis=-2)
        lower[..., j:, j, :] = column / np.sqrt(column[..., :1, :])
    return lower


def _substitute(a: Any, b: Any, lower: bool) -> Any:
    """Solves a triangular system for a matrix `b`."""
    size = a.shape[-2]
    x = np.zeros(np.broadcast_shapes(a[..., :1, :].shape, b.shape))
    for i in range(size) if lower else reversed(range(size)):
        known = (a[..., i, :, None, :] * x).sum(axis=-3)
        x[..., i, :, :] = (b[..., i, :, :] - known) / a[..., i, i, None, :]
    return x


@_rule.register
def _blockwise(op: Blockwise, node: Apply) -> Rule:
    core: Any = op.core_op
    name = type(core).__name__
    if name == "Dot":
        return _product
    if name == "Cholesky":
        return _cholesky if core.lower else lambda a: _cholesky(a).swapaxes(-2, -3)
    if name == "SolveTriangular" and not core.unit_diagonal:
        if core.b_ndim == 1:
            return lambda a, b: _substitute(a, b[..., None, :], core.lower)[..., 0, :]
        return partial(_substitute, lower=core.lower)
    if name == "MatrixInverse":
        return lambda a: _last(np.linalg.inv(_first(a)))
    return _one_by_one(op, node)


def _picker(op: Any, indices: Sequence[Any]) -> Callable[[Any], Any] | None:
    """The function that indexes an array as `op` does. None if that must be done state by state."""
    if all(index.shape[-1] == 1 for index in indices):
        shared = subtensor.unflatten_index_variables([index[..., 0][()] for index in indices], op.idx_list)
        return lambda x: x[shared]
    places = [axis for axis, entry in enumerate(op.idx_list) if entry != slice(None)]
    start, stop = places[0], places[-1] + 1
    if any(isinstance(e, slice) for e in op.idx_list[start:stop]) or any(i.dtype == bool for i in indices):
        return None

    def pick(x: Any) -> Any:
        position, outside = 0, np.False_
        for index, length in zip(indices, x.shape[start:stop], strict=True):
            if index.min() < 0 or index.max() >= length:
                outside = outside | (index < -length) | (index >= length)
                index = index % length
            position = position * length + index.astype(np.int64, copy=False)
        position = position * x.shape[-1] + np.arange(x.shape[-1])
        before, after = x.shape[:start], x.shape[stop:-1]
        table = np.moveaxis(x, range(start, stop), range(start - stop - 1, -1)).reshape(*before, *after, -1)
        found = np.take(table, position, axis=-1)
        if x.dtype.kind == "f" and outside.any():
            found = np.where(outside, np.nan, found)
        picked = range(len(before) + len(after), found.ndim - 1)
        return np.moveaxis(found, picked, range(start, start + len(picked)))

    return pick


@_rule.register(subtensor.Subtensor)
@_rule.register(subtensor.AdvancedSubtensor)
def _indexing(op: Any, node: Apply) -> Rule:
    def rule(x: Any, *indices: Any) -> Any:
        pick = _picker(op, indices)
        return pick(x) if pick else _one_by_one(op, node)(x, *indices)

    return rule


@_rule.register(subtensor.IncSubtensor)
@_rule.register(subtensor.AdvancedIncSubtensor)
def _updating(op: Any, node: Apply) -> Rule:
    def rule(x: Any, y: Any, *indices: Any) -> Any:
        if not (pick := _picker(op, indices)):
            return _one_by_one(op, node)(x, y, *indices)
        updated = spread(x, _states(x, y, *indices)).astype(np.result_type(x, y), order="C")
        places = pick(np.arange(updated.size).reshape(updated.shape))
        places, y = places.ravel(), np.broadcast_to(y, places.shape).ravel()
        if op.set_instead_of_inc:
            updated.ravel()[places] = y
        else:
            np.add.at(updated.ravel(), places, y)
        return updated

    return rule


@_rule.register
def _inner_graph(op: OpFromGraph, node: Apply) -> Rule:
    inner = Graph(op.inner_outputs)
    return lambda *arrays: inner.run(dict(zip(op.inner_inputs, arrays, strict=True)))


@_rule.register
def _loop(op: Scan, node: Apply) -> Rule:
    if op.info.as_while or op.info.n_mit_mot:
        return _one_by_one(op, node)
    inner = Graph(op.inner_outputs)
    taps = [*op.info.mit_sot_in_slices, *op.info.sit_sot_in_slices]

    def rule(*arrays: Any) -> list[Any]:
        buffers = [*op.outer_mitsot(arrays), *op.outer_sitsot(arrays)]
        histories = [list(buffer[: -min(lags)]) for buffer, lags in zip(buffers, taps, strict=True)]
        histories += [[] for _ in range(op.info.n_nit_sot)]
        carried = op.outer_untraced_sit_sot(arrays)
        for step in range(arrays[0][0]):
            given = [sequence[step] for sequence in op.outer_seqs(arrays)]
            given += [past[lag] for past, lags in zip(histories, taps, strict=False) for lag in lags]
            given += [*carried, *op.outer_non_seqs(arrays)]
            found = inner.run(dict(zip(op.inner_inputs, given, strict=True)))
            for past, value in zip(histories, found, strict=False):
                past.append(value)
            carried = found[len(histories) :]
        lengths = [*map(len, buffers), *(length[0] for length in op.outer_nitsot(arrays))]
        return [*(np.stack(_alike(past[-n:])) for past, n in zip(histories, lengths, strict=True)), *carried]

    return rule


@_rule.register
def _random(op: RandomVariable, node: Apply) -> Rule:
    def rule(chance: Chance, size: Any, *parameters: Any) -> list[Any]:
        cores = list(zip(parameters, op.ndims_params, strict=True))
        outer = np.broadcast_shapes(*(x.shape[: x.ndim - 1 - core] for x, core in cores))
        outer = outer if size is None else tuple(size[:, 0])
        whole = [
            np.broadcast_to(x, (*outer, *x.shape[x.ndim - 1 - core : -1], chance.count)) for x, core in cores
        ]
        if isinstance(op, CategoricalRV):
            passed = whole[0].cumsum(axis=-2)[..., :-1, :] < chance.rng.random((*outer, 1, chance.count))
            return [chance, passed.sum(axis=-2)]
        if not isinstance(op, CustomDistRV):  # which need not know how to draw many at once
            try:
                return [chance, _last(op.rng_fn(chance.rng, *map(_first, whole), (chance.count, *outer)))]
            except ValueError:  # the parameters of some state are out of NumPy's range
                whole = [np.array(x) for x in whole]
        draws = {}
        for i in range(chance.count):
            try:
                given = [x[..., i] for x in whole]
                draws[i] = np.asarray(op.rng_fn(chance.rng, *given, None if size is None else outer))
            except ValueError:
                if i == chance.count - 1 and not draws:
                    raise
                chance.failed[i] = True
        filler = next(iter(draws.values()))
        return [chance, np.stack([draws.get(i, filler) for i in range(chance.count)], -1).astype(op.dtype)]

    return rule
