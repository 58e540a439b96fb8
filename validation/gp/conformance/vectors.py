"""Requests with their right answers, for test suites that have no Python."""

from typing import Any

import numpy as np

from kensan.validation.core.relaxations import Relaxations
from kensan.validation.gp import examples
from kensan.validation.gp.conformance import axes
from kensan.validation.gp.conformance.cases import Case, case_at
from kensan.validation.gp.conformance.forms import Form, composite_shapes, simple_forms
from kensan.validation.gp.conformance.oracle import PREDICTED
from kensan.validation.gp.problem import LIKELIHOOD, PREDICT

_MAX_POINTS = 20


def deterministic_cases() -> list[dict[str, Any]]:
    """``tolerance`` has the shape of ``reply``, and holds the largest absolute error that passes."""
    forms = [form for form in simple_forms() if not (form.unit_variance or form.ascending)]
    forms += [Form(shape, True) for shape in composite_shapes(["rbf", "matern32", "linear"])]
    places = [(form, axes.PLAIN, None) for form in forms] + [
        (form, axis, axis.levels[-1])
        for axis in (*axes.ORDINARY, *axes.EXTREME)
        if axis.recipe(axis.levels[-1]).covariance
        for form in [form for form in forms if axis.suits(form)][:1]
    ]
    example = examples.worked_example(at=[0, 0.47, 5.5])
    cases = [Case(example, task, axes.PLAIN, None, None, Relaxations()) for task in (PREDICT, LIKELIHOOD)]
    cases += [case_at(task, *place, Relaxations()) for place in places for task in (PREDICT, LIKELIHOOD)]
    return [_exported(case) for case in cases if len(case.problem.x) + len(case.problem.x_new) <= _MAX_POINTS]


def _exported(case: Case) -> dict[str, Any]:
    slopes = [f"gradient.{name}" for name in (*case.problem.kernel.free_parameters, "noise_variance")]
    names = PREDICTED if case.task == PREDICT else ("value", *slopes)
    right = case.expected(names)

    def nested(flat: dict[str, Any]) -> dict[str, Any]:
        gradient = {name.removeprefix("gradient."): flat.pop(name) for name in slopes if name in flat}
        return flat | {"gradient": gradient} if gradient else flat

    return {
        "request": case.request,
        "reply": nested({name: right[name].value.tolist() for name in names}),
        "tolerance": nested(
            {name: np.full(right[name].value.shape, right[name].tolerance).tolist() for name in names}
        ),
    }
