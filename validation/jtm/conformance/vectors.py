"""Requests with their right answers, for test suites that have no Python."""

from itertools import product
from typing import Any

import numpy as np

from kensan.validation.jtm.conformance.formulas import TASKS, formula_requests, tolerance
from kensan.validation.jtm.oracle import right_answer


def deterministic_cases(tags: bool) -> list[dict[str, Any]]:
    """``tolerance`` has the shape of ``reply``, and holds the largest absolute error that passes."""
    rng = np.random.default_rng(0)
    cases = []
    for task, vectors in product(TASKS, (False, True)):
        for request in formula_requests(task, tags, vectors, rng):
            reply = {name: np.asarray(value) for name, value in right_answer(request).items()}
            cases.append(
                {
                    "request": request,
                    "reply": {name: value.tolist() for name, value in reply.items()},
                    "tolerance": {
                        name: tolerance(request, name, value).tolist() for name, value in reply.items()
                    },
                }
            )
    return cases
