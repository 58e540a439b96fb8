"""A request with its right answers, and the judgement of a reply to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from kensan.inputs.parameters import Array
from kensan.validation.core.relaxations import Relaxations
from kensan.validation.gp.conformance.axes import Axis
from kensan.validation.gp.conformance.forms import Form, pose, spelled
from kensan.validation.gp.conformance.oracle import PREDICTED, Answers, right_answers
from kensan.validation.gp.conformance.tolerances import least_tolerance, tolerances
from kensan.validation.gp.problem import LIKELIHOOD, Problem
from kensan.validation.protocol.messages import Broken, Request

#: Stands for a quantity where the program crashed, or replied with NaN.
BROKE = "broke"
_MOST_POINTS_REFINED = 100


class Expected(NamedTuple):
    """The right value of one quantity, and how far from it any entry may be."""

    value: Array
    tolerance: float

    def excess(self, observed: Array) -> float:
        """The largest error, in tolerances: above 1 is wrong."""
        excess = float(abs(observed - self.value).max()) / float(self.tolerance)
        return excess if excess >= 0 else np.inf  # NaN is as wrong as can be


@dataclass(frozen=True, eq=False)
class Case:
    """A problem posed as one task. Its answers are worked out when a reply first needs them."""

    problem: Problem
    task: str
    #: What the problem is there to try.
    axis: Axis
    level: Any
    form: Form | None
    relaxations: Relaxations
    _known: dict[tuple[frozenset[str], bool], dict[str, Expected]] = field(default_factory=dict, init=False)

    @cached_property
    def request(self) -> Request:
        request, recipe = self.problem.request(self.task), self.axis.recipe(self.level)
        if self.form:
            request["kernel"] = spelled(self.form.shape, iter(self.problem.kernel.leaves))
        if not recipe.covariance and self.task != LIKELIHOOD:
            request["covariance"] = False
        return _with_integers(request) if recipe.integers else request

    def expected(self, names: Iterable[str], roughly: bool = False) -> dict[str, Expected]:
        """`roughly` is far quicker: the plain oracle, with the least tolerance."""
        key, problem, relaxations = (frozenset(names), roughly), self.problem, self.relaxations
        if key not in self._known:
            if roughly or len(problem.x) + len(problem.x_new) <= _MOST_POINTS_REFINED:
                right = right_answers(problem, set(key[0]), relaxations.jitter, refine=not roughly)
            else:
                right = {name: plain.value for name, plain in self.expected(key[0], roughly=True).items()}
            if roughly:
                allowed = {name: least_tolerance(problem, name, right[name], relaxations) for name in right}
            else:
                allowed = tolerances(problem, right, relaxations)
            self._known[key] = {name: Expected(right[name], allowed[name]) for name in right}
        return self._known[key]


# Cases keep their right answers, so checking several programs asks the oracles once.
@lru_cache(maxsize=8192)
def case_at(task: str, form: Form, axis: Axis, level: Any, relaxations: Relaxations) -> Case:
    return Case(pose(form, axis.recipe(level), axis.words), task, axis, level, form, relaxations)


def _with_integers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_integers(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass(frozen=True, eq=False)
class Attempt:
    """What a program answered to a case, which is part of the named check."""

    case: Case
    answers: Answers
    check: str = ""
    broken: Broken | None = None

    @property
    def right(self) -> dict[str, Expected]:
        return self.case.expected(self.answers)

    @cached_property
    def excesses(self) -> dict[str, float]:
        """Each quantity's error in tolerances; or, if even the least tolerance is met, a bound on it."""
        if self.broken:
            return {BROKE: np.inf}
        for roughly in (True, False):
            right = self.case.expected(self.answers, roughly)
            found = {name: right[name].excess(value) for name, value in self.answers.items()}
            if max(found.values()) <= 1:
                break
        return found

    @cached_property
    def wrong(self) -> tuple[str, ...]:
        """The quantities that are, in the order in which they build on each other."""
        return tuple(name for name, excess in self.excesses.items() if excess > 1)

    def under(self, relaxations: Relaxations) -> "Attempt":
        return replace(self, case=replace(self.case, relaxations=relaxations))


def quantities(reply: Mapping[str, Any]) -> Answers:
    """A reply's fields in the order in which they are judged, with each slope of a gradient on its own."""
    reply = {**reply, **reply.get("prediction", {}), **reply.get("likelihood", {})}
    fields = {name: reply[name] for name in (*PREDICTED, "value") if name in reply}
    slopes = {f"gradient.{name}": slope for name, slope in reply.get("gradient", {}).items()}
    return {name: np.asarray(value, float) for name, value in (fields | slopes).items()}


def kind_of(quantity: str) -> str:
    """A quantity's name without the kernel's position: ``gradient.lengthscale``."""
    return f"gradient.{quantity.rpartition('.')[2]}" if "." in quantity else quantity
