"""Sorts a program's failures into faults, by what the failures share and the right answers lack."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from kensan.validation.gp.conformance import axes
from kensan.validation.gp.conformance.axes import Axis
from kensan.validation.gp.conformance.cases import BROKE, Attempt, Case, kind_of
from kensan.validation.gp.conformance.oracle import PREDICTED
from kensan.validation.gp.conformance.plan import BASIC_TASKS

#: A fault is general if it spoils this share of the ordinary problems in its scope.
_GENERAL = 0.7

#: The kinds of quantity that are wrong in each attempt, and that no fault explains yet.
type Unexplained = dict[Attempt, list[str]]


@dataclass(frozen=True)
class Scope:
    """The requests that have one of these types of kernel, if any are given, and all these traits."""

    types: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()

    def holds(self, attempt: Attempt) -> bool:
        types, traits = _features(attempt.case)
        return (not self.types or not types.isdisjoint(self.types)) and all(t in traits for t in self.traits)


@dataclass(eq=False)
class Fault:
    #: The simplest failure, and the kind of quantity that is wrong in it.
    example: Attempt
    kind: str
    scope: Scope = field(default_factory=Scope)
    #: None if the fault shows on ordinary problems.
    axis: Axis | None = None
    #: Every kind of quantity that it spoils, and those that it was seen to leave alone.
    wrong: Sequence[str] = ()
    spared: Sequence[str] = ()
    #: The attempts in its scope that it leaves alone.
    exceptions: Sequence[Attempt] = ()
    failures: list[Attempt] = field(default_factory=list)
    #: The levels of its axis between which the fault sets in.
    last_right: Any = None
    first_wrong: Any = None
    #: The example is right when it is sent alone.
    stateful: bool = False
    mistakes: tuple[str, ...] = ()
    symptom: str | None = None
    hint: str | None = None

    @property
    def quantity(self) -> str:
        return next(name for name in self.example.wrong if kind_of(name) == self.kind)


def unexplained(attempts: Sequence[Attempt]) -> Unexplained:
    return {a: list(dict.fromkeys(map(kind_of, a.wrong))) for a in attempts if a.wrong}


def next_fault(attempts: Sequence[Attempt], left: Unexplained) -> Fault:
    """The fault behind the first failure that is `left`. A wrong number tells more than a crash."""
    part = _part(next(iter(left)))
    first = min(
        (a for a in left if _part(a) == part),
        key=lambda a: a.case.axis is not axes.PLAIN or 0.5 * bool(a.broken),
    )
    kind, task = left[first][0], first.case.task
    rivals = [
        a
        for a in attempts
        if _part(a) == part and (not a.wrong or a in left or kind not in map(kind_of, a.wrong))
    ]
    peers = [a for a in rivals if a.case.task == task and _has(a, kind)]
    failed = {a for a in peers if kind in left.get(a, ())}
    if first.case.axis is axes.PLAIN:
        scope = _scope(first, peers, failed)
        if np.mean([a in failed for a in peers if scope.holds(a)]) >= _GENERAL:
            return _completed(Fault(first, kind, scope), rivals)
    first, scope = _clearest(peers, failed)
    if first.case.axis is axes.PLAIN:
        return _completed(Fault(first, kind, scope), rivals)
    fault = Fault(first, kind, scope, first.case.axis, first_wrong=first.case.level)
    return _completed(
        fault, [a for a in rivals if a.case.axis is fault.axis and a.case.level == first.case.level]
    )


def take(fault: Fault, left: Unexplained) -> None:
    """Move the failures that the fault explains from `left` to its own list."""
    kinds, example = set(fault.wrong), fault.example
    # All else is built on the matrix, which such a fault must have spoilt.
    in_matrix = {"mean", "variance"} <= kinds or ("value" in kinds and len(kinds) > 1)
    reached = {axes.RANDOM, *(attempt.case.axis for attempt in fault.failures)}
    for attempt, wrong in list(left.items()):
        related = attempt.case.task == example.case.task or example.case.task in BASIC_TASKS
        near = fault.axis is None or _part(attempt) == _part(example) or attempt.case.axis in reached
        if fault.stateful or (related and near and fault.scope.holds(attempt)):
            rest = [
                kind
                for kind in wrong
                if not (fault.stateful or kind in kinds or (in_matrix and _follows(kind, kinds)))
            ]
            if rest != wrong:
                fault.failures.append(attempt)
                reached.add(attempt.case.axis)
                left[attempt] = rest
            if not rest:
                del left[attempt]


def _follows(kind: str, kinds: set[str]) -> bool:
    return kind == BROKE or ("mean" if kind in PREDICTED else "value") in kinds


def _part(attempt: Attempt) -> str:
    """The two basic tasks are looked at together."""
    return "random" if attempt.case.axis is axes.RANDOM else attempt.check.rpartition(".")[2]


def _has(attempt: Attempt, kind: str) -> bool:
    return kind == BROKE or kind in map(kind_of, attempt.answers)


def _clearest(peers: list[Attempt], failed: set[Attempt]) -> tuple[Attempt, Scope]:
    """The mildest failure on the axis that brings the fault out most surely, and its scope there."""
    found = []
    for axis in dict.fromkeys(a.case.axis for a in peers if a in failed):
        on_axis = [a for a in peers if a.case.axis is axis]
        mildest = min((a for a in on_axis if a in failed), key=lambda a: axis.remoteness(a.case.level))
        levels = {a.case.level for a in on_axis if a in failed}
        on_axis = [a for a in on_axis if a.case.level in levels]
        scope = _scope(mildest, on_axis, failed)
        within = [a in failed for a in on_axis if scope.holds(a)]
        covered = sum(a in failed for a in peers if scope.holds(a)) / len(failed)
        clarity = sum(within) / (len(within) + 1) * covered - (axis in (axes.PLAIN, axes.RANDOM))
        found.append((clarity, mildest, scope))
    best = max(clarity for clarity, _, _ in found)
    order = [*axes.ORDINARY, *axes.EXTREME, axes.ROWS, axes.NEW_POINTS]
    found.sort(key=lambda each: order.index(each[1].case.axis) if each[1].case.axis in order else len(order))
    return next((mildest, scope) for clarity, mildest, scope in found if clarity >= best - 0.2)


def _scope(example: Attempt, peers: list[Attempt], failed: set[Attempt]) -> Scope:
    """The shortest description of the example that best tells the failures from the rest."""
    own_types, own_traits = _features(example.case)
    simple = [a for a in peers if len(_features(a.case)[0]) == 1]
    kinds = Counter(kind for a in simple if a in failed for kind in _features(a.case)[0])
    tried = Counter(kind for a in simple for kind in _features(a.case)[0])
    shares = {kind: count / tried[kind] for kind, count in kinds.items()}
    spoilt = tuple(kind for kind, share in shares.items() if 2 * share >= max(shares.values()))
    choices = [
        (),
        *((kind,) for kind in sorted(own_types)),
        *([spoilt] * bool(own_types.intersection(spoilt))),
    ]
    gain = np.array([1.0 if a in failed else -1.0 for a in peers])
    by_types = {types: gain * [Scope(types).holds(a) for a in peers] for types in choices}
    by_trait = {trait: np.array([trait in _features(a.case)[1] for a in peers]) for trait in own_traits}
    # Each further word has to earn its place.
    price = 0.3 + 0.04 * len(failed.intersection(peers))

    def merit(scope: Scope) -> float:
        within = np.all([by_trait[trait] for trait in scope.traits], axis=0)
        return (by_types[scope.types] * within).sum() - price * (len(scope.types) ** 0.25 + len(scope.traits))

    subsets = [traits for size in range(3) for traits in combinations(own_traits, size)]
    return max((Scope(types, traits) for traits in subsets for types in choices), key=merit)


def _completed(fault: Fault, attempts: list[Attempt]) -> Fault:
    """With the kinds of quantity that are about as often wrong as its own, and those that never are."""
    tasks = BASIC_TASKS if fault.example.case.task in BASIC_TASKS else [fault.example.case.task]
    within = [a for a in attempts if a.case.task in tasks and fault.scope.holds(a)]
    given = Counter(kind for a in within for kind in dict.fromkeys(map(kind_of, a.answers)))
    wrong = Counter(kind for a in within for kind in set(map(kind_of, a.wrong)))
    least = wrong[fault.kind] / (given[fault.kind] or len(within)) / 2
    often = (kind for kind in given if wrong[kind] / given[kind] > least)
    fault.wrong = list(dict.fromkeys([fault.kind, *often]))
    fault.exceptions = [a for a in within if not a.wrong and _has(a, fault.kind)]
    fault.spared = [kind for kind in given if not wrong[kind]]
    return fault


@lru_cache(maxsize=8192)
def _features(case: Case) -> tuple[frozenset[str], tuple[str, ...]]:
    """The types of its simple kernels, and its traits, each of which completes "wrong with ..."."""
    problem, leaves = case.problem, case.problem.kernel.leaves
    lists = {
        name for leaf in leaves for name, value in vars(leaf).items() if isinstance(value, tuple) and value
    }
    types = [leaf.type for leaf in leaves]
    traits = {
        "several inputs": problem.x.shape[1] > 1,
        "one input": problem.x.shape[1] == 1,
        "a list of length scales": "lengthscale" in lists,
        "a list of periods": "period" in lists,
        "a `covariance` for the weights": "covariance" in lists,
        "a single length scale": any(
            isinstance(getattr(leaf, "lengthscale", None), float) for leaf in leaves
        ),
        "a single period": any(isinstance(getattr(leaf, "period", None), float) for leaf in leaves),
        "`columns`": "columns" in lists,
        "a sum or a product": len(leaves) > 1,
        **dict.fromkeys(_joins(case.request["kernel"]), True),
        "a simple kernel": len(leaves) == 1,
        "a type of kernel that occurs twice": len(set(types)) < len(types),
        "more than ten simple kernels": len(leaves) > 10,
        "a variance other than 1": any(getattr(leaf, "variance", 1) != 1 for leaf in leaves),
        "inputs out of order": bool(np.any(np.diff(problem.x[:, 0]) < 0)),
        "new points out of order": "x_new" in case.request and bool(np.any(np.diff(problem.x_new[:, 0]) < 0)),
        "negative inputs": problem.x.min() < 0,
        f"a {problem.mean and problem.mean.type} mean": problem.mean is not None,
    }
    return frozenset(types), tuple(trait for trait, held in traits.items() if held)


def _joins(kernel: dict[str, Any]) -> Iterator[str]:
    if parts := kernel.get("kernels"):
        join = kernel["type"]
        yield from [f"a {join}", *[f"a {join} of three or more"] * (len(parts) > 2)]
        yield from [f"a {join} of one kernel"] * (len(parts) == 1)
        for part in (part for part in parts if "kernels" in part):
            yield from ("nested sums or products", f"a {part['type']} inside a {join}", *_joins(part))
