"""Which cases a program is sent, given the forms that it takes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kensan.inputs.kernels import from_json
from kensan.validation.core.relaxations import Relaxations
from kensan.validation.gp import strategies
from kensan.validation.gp.conformance import axes
from kensan.validation.gp.conformance.axes import Axis
from kensan.validation.gp.conformance.cases import Attempt, Case, case_at
from kensan.validation.gp.conformance.forms import Form, KernelShape, composite_shapes, simple_forms
from kensan.validation.gp.problem import INDUCING, LIKELIHOOD, PREDICT, WITH_MEAN, Problem

BASIC_TASKS = (PREDICT, LIKELIHOOD)
SUCCESSIVE = "gp.successive_requests"
_RANDOM_PROBLEMS = 20
#: An answer that is off by this share of its size leaves nothing more to learn from its kernel.
_GROSS = 1e-3


class Posed(NamedTuple):
    """A case, and the name of the check that it belongs to."""

    check: str
    case: Case


def check_name(task: str, part: str) -> str:
    return f"{task}.{part}" if task in BASIC_TASKS else task


def openers(task: str, after: Sequence[Attempt] | None = None) -> list[Form]:
    """They show what the program declines. `after` its attempts at the first, it is offered plainer ones."""
    served = {
        _family(a.case.form) for a in after or () if a.case.task == task and a.case.form and not _hopeless(a)
    }
    return [
        replace(form, mean=mean, inducing=task == INDUCING)
        for form in simple_forms()
        for mean in (("linear", "constant") if task == WITH_MEAN else (None,))
        if (form.unit_variance or form.ascending) == (after is not None) and _family(form) not in served
    ]


def _family(form: Form) -> tuple[KernelShape, bool]:
    return form.shape, form.several_inputs


@dataclass(frozen=True)
class Plan:
    """The cases of one task."""

    task: str
    #: The forms of the first kernel that the program gets right, which meet every level of every axis.
    main: list[Form]
    #: For each other kernel, the most general form that it takes with one input, and that with several.
    others: list[Form]
    relaxations: Relaxations
    thorough: bool

    @classmethod
    def after(cls, opening: Sequence[Attempt], thorough: bool) -> "Plan":
        """From the program's attempts at the openers that it did not decline."""
        sound = [attempt for attempt in opening if not _hopeless(attempt)] or opening[:1]
        first, chosen = next((a for a in sound if not a.wrong), sound[0]).case, dict[Any, Form]()
        shape = first.problem.kernel.type
        for form in (attempt.case.form for attempt in sound if attempt.case.form):
            detail = (bool(form.lists) and form.several_inputs, form.mean) if form.shape == shape else None
            chosen.setdefault((_family(form), detail), form)
        main = [form for form in chosen.values() if form.shape == shape]
        return cls(
            first.task, main, [f for f in chosen.values() if f not in main], first.relaxations, thorough
        )

    @property
    def types(self) -> list[str]:
        return list(
            dict.fromkeys(form.shape for form in self.main + self.others if isinstance(form.shape, str))
        )

    @property
    def bases(self) -> list[Form]:
        """The main kernel's most general forms with one input and with several."""
        return sorted({f.several_inputs: f for f in reversed(self.main)}.values(), key=self.main.index)

    def along(self, part: str, axis: Axis, forms: Sequence[Form], levels: Sequence[Any]) -> list[Posed]:
        return [
            Posed(check_name(self.task, part), case_at(self.task, form, axis, level, self.relaxations))
            for level in levels
            for form in forms
            if axis.suits(form)
        ]

    def composites(self) -> list[Posed]:
        shapes = list(dict.fromkeys(composite_shapes(self.types)))
        if self.task not in BASIC_TASKS:
            shapes = shapes[:3] + shapes[3::4]
        forms = [replace(base, shape=shape) for shape in shapes for base in self.bases]
        if self.task == PREDICT:
            forms += [replace(self.main[0], shape=(join, self.types[0])) for join in ("sum", "product")]
        # Kernels that are alike but for their place tempt a program to compute just one.
        twins = [replace(self.bases[-1], shape=shape) for shape in shapes[3 * len(self.types) :]]
        plain = self.along("ordinary", axes.PLAIN, forms, [None])
        return plain + self.along("ordinary", axes.EQUAL, twins, [None])

    def with_composites(self, attempts: Sequence[Attempt]) -> "Plan":
        """A sum, a product and chosen columns join the other kernels, if the program has got them right."""
        forms = (a.case.form for a in attempts if a.case.task == self.task and not _hopeless(a))
        joins = {form.shape[0] for form in forms if form and not isinstance(form.shape, str)}
        first, second = (self.types * 2)[:2]
        shapes = [("sum", first, second), ("product", "linear" if "linear" in self.types else second, first)]
        joined = [replace(base, shape=shape) for shape in shapes for base in self.bases]
        joined.append(replace(self.bases[-1], shape=("columns", first)))
        return replace(self, others=self.others + [form for form in joined if form.shape[0] in joins])

    def main_along_every_axis(self) -> Iterator[Posed]:
        for turn, (part, axis, levels) in enumerate(self._axes()):
            if self.task in BASIC_TASKS or not axis.suits(replace(self.bases[-1], mean=None, inducing=False)):
                for step, level in enumerate(levels[:-1]):
                    yield from self.along(part, axis, self._in_turn(self.main, axis, turn + step), [level])
                yield from self.along(part, axis, self.main, levels[-1:])
            else:
                yield from self.along(part, axis, self._in_turn(self.main, axis, turn), levels[-1:])

    def others_along_every_axis(self) -> Iterator[Posed]:
        for turn, (part, axis, levels) in enumerate(self._axes()):
            if self.task in BASIC_TASKS or self.thorough or (axis.both_ways and axis.usual):
                for step, level in enumerate(levels if self.thorough else levels[::-1][: axis.crossed]):
                    forms = self.others if axis.both_ways else self._in_turn(self.others, axis, turn + step)
                    yield from self.along(part, axis, [f for f in forms if f.shape != "constant"], [level])

    def _axes(self) -> Iterator[tuple[str, Axis, list[Any]]]:
        # The usual formulas for inducing points lose half their digits, so the added tasks stay as mild.
        mild = self.relaxations.single or self.task not in BASIC_TASKS
        for part, group in (("ordinary", axes.ORDINARY), ("extreme", axes.EXTREME)):
            for axis in group:
                yield part, axis, [level for level in axis.levels if not mild or axis.bearable(level)]

    def _in_turn(self, forms: list[Form], axis: Axis, turn: int) -> list[Form]:
        """One form of each kernel, and for the likelihood another than for predictions."""
        by_shape = defaultdict(list)
        for form in filter(axis.suits, forms):
            by_shape[form.shape].append(form)
        turns = enumerate(by_shape.values(), turn + (self.task == LIKELIHOOD))
        return forms if self.thorough else [own[each % len(own)] for each, own in turns]

    def large(self, axis: Axis, level: int, kernels: str) -> list[Posed]:
        """With "one" form, with the "main" kernel's, or with the "others"."""
        others = self._in_turn([form for form in self.others if form.shape != "constant"], axis, level // 100)
        forms = {"one": self.bases[:1], "main": self.bases, "others": others}[kernels]
        return self.along(
            "large", axis, forms, [level] if axis.bearable(level) or not self.relaxations.single else []
        )

    def from_hypothesis(self, rng: np.random.Generator) -> Iterator[Posed]:
        lists = None if any(form.lists for form in self.main) else False
        choices: list[strategies.Kernels] = [
            partial(strategies.simple_kernels, types=self.types, per_input=lists)
        ]
        if any(not isinstance(form.shape, str) for form in self.others):
            choices.append(partial(strategies.composite_kernels, types=self.types))
        inputs = (1, 6 if self.bases[-1].several_inputs else 1)
        noise = (1e-2 if self.relaxations.single else 1e-6, 10)
        chosen = [strategies.problems(kernel, inputs, (1, 30), (1, 12), noise) for kernel in choices]
        count = _RANDOM_PROBLEMS * (10 if self.thorough else 1) // len(chosen)
        for problem in strategies.one_from_each(chosen * count, rng):
            case = Case(problem, self.task, axes.RANDOM, None, None, self.relaxations)
            yield Posed(check_name(self.task, "ordinary"), case)

    def in_a_row(self, other_task: str | None) -> Iterator[Posed]:
        """A request, then in turn one that differs from it in one thing and the first again."""
        others = {form.shape: form for form in self.others if self.task in BASIC_TASKS}
        for form in (self.bases[-1], *others.values()):
            first = case_at(self.task, form, axes.SUCCESSIVE, "a request that came before", self.relaxations)
            changes = [(self.task, *change) for change in _changes(first.problem, form in self.main)]
            if form in self.main:
                changes = [(self.task, "nothing", first.problem), *changes]
                changes += [(other_task, "the task", first.problem)] if other_task else []
            yield Posed(SUCCESSIVE, first)
            for task, what, problem in changes:
                level = f"a request that differs from the one before it in {what}"
                yield Posed(SUCCESSIVE, Case(problem, task, axes.SUCCESSIVE, level, None, self.relaxations))
                yield Posed(SUCCESSIVE, first)


def ladders(plans: list[Plan], covariances: bool | None) -> list[tuple[str, float, list[Posed]]]:
    """The large cases, the most telling first, with their ladder and their share of the time that is left.

    `covariances` is whether the program sends them unasked, which for 5,003 new points would pass the limit
    on a reply. While that is not known, these are just the lowest rungs, which also show its speed.
    """
    basic = [plan for plan in plans if plan.task in BASIC_TASKS] or plans
    added = [plan for plan in plans if plan not in basic]
    predicting = [plan for plan in basic if plan.task != LIKELIHOOD]

    def rows(kernels: str, *levels: int, of: list[Plan] = basic, axis: Axis = axes.ROWS) -> list[Posed]:
        return [posed for level in levels for plan in of for posed in plan.large(axis, level, kernels)]

    new = partial(rows, of=predicting, axis=axes.NEW_POINTS)
    if covariances is None:
        return [("rows", 1, rows("one", 135, 271)), ("new points", 1, new("one", 135, 271, 523))]
    mixed = {
        n: [posed for axis in axes.LARGE_MIXTURES for posed in rows("one", n, axis=axis)] for n in (271, 1031)
    }
    top = (2063, 4111) if any(plan.thorough for plan in plans) else (2063,)
    wide = rows("one", 100, 128, 256) + rows("others", 135) + rows("main", 271, of=plans)
    wide += mixed[271] + rows("others", 271)
    return [
        ("new points", 0.3, new("one", 100, 128, 256, 1031, *(() if covariances else (2063, 5003)))),
        ("rows", 0.15, wide),
        ("rows", 1, rows("one", 523, 1031)),
        ("rows", 1, rows("one", *top)),
        ("rows", 1, wide + rows("main", 1031)),
        ("new points", 1, new("others", 135) + new("one", 271, of=added) + new("one", 1031, 2063)),
        ("rows", 1, rows("one", 1031, of=added) + rows("others", 1031) + mixed[1031] + rows("others", 523)),
        ("new points", 1, new("others", 1031) + new("one", 1031, of=added)),
    ]


def _hopeless(attempt: Attempt) -> bool:
    return bool(attempt.broken) or all(
        name in attempt.wrong and np.any(abs(answer - attempt.right[name].value) > _GROSS * abs(answer).max())
        for name, answer in attempt.answers.items()
    )


def _changes(problem: Problem, all_fields: bool) -> Iterator[tuple[str, Problem]]:
    def changed(values: Any, index: Any, factor: float) -> Any:
        values = np.array(values)
        values[index] *= factor
        return values

    kernel, x, y = problem.kernel, problem.x, problem.y
    for factor, how in ((1.5, ""), (1 + 1e-7, ", by 1e-7"))[: 1 + all_fields]:
        for name, value in kernel.parameters.items():
            last = changed(value, (-1,) * np.ndim(value), factor)
            yield f"the {name}{how}", replace(problem, kernel=kernel.with_parameters({name: last}))
        if all_fields:
            yield f"the noise variance{how}", replace(problem, noise_variance=factor * problem.noise_variance)
            for name in ("x", "y", "x_new", "inducing")[: 3 + (problem.inducing is not None)]:
                values = getattr(problem, name)
                one = changed(values, (len(values) // 2, -1)[: values.ndim], factor)
                yield f"one number of {name}{how}", replace(problem, **{name: one})
    if all_fields:
        if problem.mean:
            yield "the mean", replace(problem, mean=problem.mean.with_parameters({"mean.intercept": 0.25}))
        if kernel.type in (kinds := strategies.STATIONARY[:4]):
            other = from_json(kernel.to_json() | {"type": kinds[kinds.index(kernel.type) - 1]})
            yield "the kernel's type", replace(problem, kernel=other)
        yield "the order of x", replace(problem, x=x[::-1])
        yield "the order of y", replace(problem, y=y[::-1])
        yield "one row fewer", replace(problem, x=x[:-1], y=y[:-1])
        yield "one row more", replace(problem, x=np.r_[x, problem.x_new[:1]], y=np.r_[y, y[:1]])
        yield "one row more, and other y", replace(problem, x=np.r_[x, problem.x_new[:1]], y=np.r_[y[:1], y])
