"""A request with its right answers, and the judgement of a reply to it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kensan.reference.gp import precise, refined
from kensan.validation.core.gaps import excesses
from kensan.validation.gp.conformance.tolerances import Answers, tolerances
from kensan.validation.gp.problem import PREDICT, Array, Problem
from kensan.validation.protocol.messages import Request

MAX_POINTS_FOR_MPMATH = 8


@dataclass(frozen=True, eq=False)
class Expected:
    """The right value of one quantity, and how far from it any entry may be."""

    value: Array
    tolerance: float

    def excess(self, observed: Array) -> float:
        """The largest error, in tolerances: above 1 is wrong."""
        return float(np.max(excesses(self.value, observed, self.tolerance)))


@dataclass(frozen=True, eq=False)
class Case:
    """A problem posed as one task. Its answers are worked out when a reply first needs them."""

    problem: Problem
    task: str
    #: What the problem is there to try, such as "tiny noise".
    theme: str
    _known: dict[str, Expected] = field(default_factory=dict, repr=False)

    @cached_property
    def request(self) -> Request:
        return self.problem.request(self.task)

    def expected(self, quantity: str) -> Expected:
        if quantity not in self._known:
            right = self._ask_oracle(quantity)
            allowed = tolerances(self.problem, right)
            self._known.update({name: Expected(right[name], allowed[name]) for name in right})
        return self._known[quantity]

    def _ask_oracle(self, quantity: str) -> Answers:
        problem = self.problem
        oracle = precise if max(len(problem.x), len(problem.x_new)) <= MAX_POINTS_FOR_MPMATH else refined
        given = problem.kernel, problem.noise_variance, problem.x, problem.y
        if self.task == PREDICT:
            mean, covariance = oracle.predict(*given, problem.x_new)
            return {"mean": mean, "variance": covariance.diagonal(), "covariance": covariance}
        if quantity == "value":
            return quantities({"value": oracle.log_marginal_likelihood(*given)})
        return quantities({"gradient": oracle.gradient(*given)})


@dataclass(frozen=True, eq=False)
class Attempt:
    """What a program answered to a case."""

    case: Case
    answers: Answers

    @cached_property
    def excesses(self) -> dict[str, float]:
        return {name: self.case.expected(name).excess(value) for name, value in self.answers.items()}

    @cached_property
    def quantity(self) -> str:
        """The first that is wrong, since the later ones build on it; or else the closest to being wrong."""
        wrong = (name for name, excess in self.excesses.items() if excess > 1)
        return next(wrong, max(self.excesses, key=self.excesses.__getitem__))

    @property
    def excess(self) -> float:
        return self.excesses[self.quantity]

    @property
    def failed(self) -> bool:
        return self.excess > 1


def quantities(reply: dict[str, Any]) -> Answers:
    """A reply's fields in the order in which they are judged, with each slope of a gradient on its own."""
    fields = {name: reply[name] for name in ("mean", "variance", "covariance", "value") if name in reply}
    slopes = {f"gradient.{name}": slope for name, slope in reply.get("gradient", {}).items()}
    return {name: np.asarray(value, float) for name, value in (fields | slopes).items()}
