"""Reads a PyMC model: its variables, its data, and the factors of its density."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.custom import CustomDistRV
from pymc.distributions.transforms import _default_transform
from pymc.logprob import transforms
from pymc.logprob.basic import conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.replace import clone_replace
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.tensor.shape import Shape, Shape_i

from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array
from kensan.reference.running import INTERPRETED, interpret
from kensan.validation.model.density import variables
from kensan.validation.model.density.factors import Factor, total
from kensan.validation.model.density.graphs import Graph, Values
from kensan.validation.model.density.variables import Coordinates, Variable

MAX_UNKNOWNS, MAX_DATA = 2_000, 100_000
_BY_TRANSFORM = {
    type(None): variables.PLAIN,
    transforms.LogTransform: variables.POSITIVE,
    transforms.LogOddsTransform: variables.UNIT,
    transforms.SimplexTransform: variables.SIMPLEX,
}


class Statement:
    """All that the checks know of a model. Values are on the model's own scale, never a transformed one."""

    def __init__(self, model: pm.Model) -> None:
        if not model.free_RVs:
            raise InputError("The model cannot be checked: it has no free variable to sample.")
        self.model = model
        try:
            with pytensor.config.change_flags(mode=INTERPRETED), warnings.catch_warnings(action="ignore"):
                self._read()
        except InputError:
            raise
        except Exception as error:  # PyMC has no one type for a model whose density it cannot give
            cause = f"{type(error).__name__}: {str(error).strip().partition('\n')[0]}"
            raise InputError(
                f"The model cannot be checked, since its density has no value. {cause}"
            ) from error

    def _read(self) -> None:
        model = self.model
        start = interpret(model, model.free_RVs)(**model.initial_point(random_seed=0))
        observed = [model.rvs_to_values[rv].eval() for rv in model.observed_RVs]
        #: PyMC's own starting point.
        self.start: Values = _by_name(model.free_RVs, start)
        #: The observed variables, as the file has them.
        self.own: Values = _by_name(model.observed_RVs, observed)
        #: Every ``pm.Data``, as it is sent.
        self.given = {str(each.name): np.asarray(each.eval()).tolist() for each in model.data_vars}
        for what, values, limit in (("unknowns", start, MAX_UNKNOWNS), ("observations", observed, MAX_DATA)):
            if (size := sum(map(np.size, values))) > limit:
                raise InputError(
                    f"The model has {size:,} {what}, and at most {limit:,} can be checked. State it with "
                    "less data: a wrong update shows best in a small model."
                )
        shapes = {name: x.shape[:-1] for name, x in (self.start | self.own).items()}
        self._inputs = {
            rv: pt.tensor(rv.name, dtype=rv.dtype, shape=shapes[rv.name]) for rv in model.basic_RVs
        }
        self.variables = {rv.name: self._variable(rv, shapes[rv.name]) for rv in model.free_RVs}
        graphs = conditional_logp(self._inputs, warn_rvs=False)
        logs = [graphs[value] for value in self._inputs.values()] + self._of_inputs(model.potentials)
        self._read_from = set(_used_for_values(logs))
        labels = [
            f"the {'prior' if rv in model.free_RVs else 'likelihood'} of {rv.name}" for rv in self._inputs
        ]
        labels += [f"the potential {each.name}" for each in model.potentials]
        owners = [rv.name for rv in self._inputs] + [None] * len(model.potentials)
        logs = _tidied(frozen(logs))
        #: Those that a transform adds, such as an order. PyMC's simulation knows nothing of them.
        self.constraints = [self._constraint(rv) for rv in model.free_RVs if self._constrains(rv)]
        self.factors = [*map(_factor, labels, logs, owners), *self.constraints]
        total(self.factors, self.start | self.own)

    @cached_property
    def copies(self) -> dict[str, str | None]:
        """For each ``pm.Data`` that is observed, the observed variable; None if it serves otherwise too."""
        found: dict[str, str | None] = {}
        for rv in self.model.observed_RVs:
            for each in set(_used_for_values([self.model.rvs_to_values[rv]])) & set(self.model.data_vars):
                same = np.array_equal(self.given[each.name], self.own[rv.name][..., 0])
                alone = each not in self._read_from and each.name not in found
                found[each.name] = rv.name if same and alone else None
        return found

    def data(self, observed: Values) -> list[dict[str, Any]]:
        """The field ``data`` of a request, for each state of `observed`."""
        copies = {name: source for name, source in self.copies.items() if source}
        rows = as_fields({name: observed[name] for name in self.own}) or [{}]
        return [self.given | row | {name: row[source] for name, source in copies.items()} for row in rows]

    def as_states(self, draws: Mapping[str, Any]) -> Values:
        """From arrays of shape (chain, draw, ...), with the file's data."""
        found = {name: np.moveaxis(np.concatenate(x), 0, -1) for name, x in draws.items()}
        return {
            name: self.variables[name].cleaned(np.ascontiguousarray(x)) for name, x in found.items()
        } | self.own

    def given_free(self, graphs: Sequence[Any]) -> list[Any]:
        """With the free variables as named inputs."""
        return clone_replace(
            list(graphs), {rv: self._inputs[rv] for rv in self.model.free_RVs}, rebuild_strict=False
        )

    def _of_inputs(self, graphs: Sequence[Any]) -> list[Any]:
        return list(replace_rvs_by_values(graphs, rvs_to_values=self._inputs)) if graphs else []

    def _transform(self, rv: Any) -> Any:
        return self.model.rvs_to_transforms[rv] or _default_transform(rv.owner.op, rv)

    def _mapped(self, rv: Any, method: str, value: Any) -> Any:
        graph = getattr(self._transform(rv), method)(value, *rv.owner.inputs)
        return frozen(self._of_inputs([graph]))[0]

    def _variable(self, rv: Any, shape: tuple[int, ...]) -> Variable:
        op, transform = rv.owner.op, self._transform(rv)
        discrete, custom = np.dtype(rv.dtype).kind != "f", isinstance(op, CustomDistRV)
        fixed_total = discrete and not custom and "multinomial" in type(op).__name__.lower()
        coordinates = _BY_TRANSFORM.get(type(transform)) or self._coordinates(rv)
        return Variable(rv.name, shape, discrete, coordinates, fixed_total, custom)

    def _coordinates(self, rv: Any) -> Coordinates:
        there = self._mapped(rv, "forward", self._inputs[rv])
        moved = there.type(name=f"{rv.name} moved")
        forward = Graph([there])
        backward = Graph([self._mapped(rv, "backward", moved), self._mapped(rv, "log_jac_det", moved).sum()])
        bounded = isinstance(self._transform(rv), transforms.IntervalTransform)
        return Coordinates(
            lambda x, others: forward(others | {rv.name: x})[0],
            lambda u, others: tuple(backward(others | {moved.name: u})),
            variables.INTERVAL_TRUSTED if bounded else variables.PLAIN.trusted,
        )

    def _constrains(self, rv: Any) -> bool:
        transform, usual = self._transform(rv), _default_transform(rv.owner.op, rv)
        return type(transform) is not type(usual) or isinstance(transform, transforms.IntervalTransform)

    def _constraint(self, rv: Any) -> Factor:
        undefined = pt.isnan(self._mapped(rv, "forward", self._inputs[rv])).any()
        return _factor(f"the constraint on {rv.name}", pt.switch(undefined, -np.inf, 0.0), rv.name)


def as_fields(values: Values) -> list[dict[str, Any]]:
    """Each state as plain lists by name."""
    columns = [np.moveaxis(x, -1, 0).tolist() for x in values.values()]
    return [dict(zip(values, row, strict=True)) for row in zip(*columns, strict=True)]


def frozen(graphs: Sequence[Any]) -> list[Any]:
    """With the present value of every ``pm.Data`` written in."""
    shared = [v for v in graph_inputs(graphs) if isinstance(v, SharedVariable) and hasattr(v.type, "dtype")]
    constants: Any = {v: pt.constant(v.get_value()) for v in shared}
    return clone_replace(list(graphs), constants, rebuild_strict=False)


def _tidied(graphs: list[Any]) -> Any:
    """With repeats merged, and forms such as log(1 - p) made accurate."""
    return rewrite_graph(graphs, include=("canonicalize", "stabilize"), clone=True)


def _by_name(rvs: Sequence[Any], arrays: Sequence[Any]) -> Values:
    return {rv.name: np.asarray(x)[..., None] for rv, x in zip(rvs, arrays, strict=True)}


def _used_for_values(graphs: Sequence[Any]) -> Any:
    shapes = [v for v in ancestors(graphs) if v.owner and isinstance(v.owner.op, Shape | Shape_i)]
    return ancestors(graphs, blockers=shapes)


def _factor(label: str, log: Any, owner: str | None) -> Factor:
    graph = Graph([log])
    inputs = {str(each.name): each for each in graph.inputs}

    @cache
    def derivative(name: str) -> Graph:
        slope = pytensor.grad(log.sum(), inputs[name], disconnected_inputs="ignore")
        return Graph(_tidied([slope]))

    def terms(values: Values) -> Array:
        return graph(values)[0].astype(float, copy=False)

    return Factor(label, frozenset(inputs), terms, lambda values, name: derivative(name)(values)[0], owner)
