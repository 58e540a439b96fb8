"""Requests with their right answers, for test suites that have no Python."""

from typing import Any

import numpy as np

from kensan.validation.gp import examples
from kensan.validation.gp.conformance import themes
from kensan.validation.gp.conformance.cases import Case
from kensan.validation.gp.problem import LIKELIHOOD, PREDICT

_MAX_POINTS = 20


def deterministic_cases() -> list[dict[str, Any]]:
    """``tolerance`` has the shape of ``reply``, and holds the largest absolute error that passes."""
    drawn = themes.draw(themes.gentle() | themes.ordinary() | themes.extreme(), np.random.default_rng(0))
    return [
        _exported(Case(problem, task, theme))
        for theme, problem in [("", examples.worked_example(at=[0, 0.47, 5.5])), *drawn]
        if len(problem.x) + len(problem.x_new) <= _MAX_POINTS
        for task in (PREDICT, LIKELIHOOD)
    ]


def _exported(case: Case) -> dict[str, Any]:
    def fields(names: list[str], prefix: str = "") -> tuple[dict[str, Any], dict[str, Any]]:
        right = {name: case.expected(prefix + name) for name in names}
        return (
            {name: one.value.tolist() for name, one in right.items()},
            {name: np.full(one.value.shape, one.tolerance).tolist() for name, one in right.items()},
        )

    reply, tolerance = fields(["mean", "variance", "covariance"] if case.task == PREDICT else ["value"])
    if case.task == LIKELIHOOD:
        names = [*case.problem.kernel.free_parameters, "noise_variance"]
        reply["gradient"], tolerance["gradient"] = fields(names, "gradient.")
    return {"request": case.request, "reply": reply, "tolerance": tolerance}
