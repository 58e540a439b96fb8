"""The tasks that have one right answer: the log joint, the estimates and the update of the priors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.validation.core.checks import Context, Dialogue
from kensan.validation.core.gaps import Gap, widest, widest_gap
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.conformance.fixtures import make_problem
from kensan.validation.jtm.mutants.formulas import FORMULA_MUTANTS
from kensan.validation.jtm.oracle import right_answer
from kensan.validation.protocol.messages import Declined, Request

TASKS = ("jtm.log_joint", "jtm.estimates", "jtm.update_priors")
#: Room for single precision, the usual series for lgamma and digamma, and six printed digits.
RELATIVE_TOLERANCE = 1e-5
#: Lets a prior that falls to 0 stand for one that is held at its lower bound.
ABSOLUTE_TOLERANCE = 1e-9
#: Documents, the longest of them, topics, and the range of the priors. The first can be done by hand.
_SHAPES = (
    (2, 3, 2, (0.3, 2)),
    (3, 4, 3, (0.3, 2)),
    (1, 6, 4, (0.3, 2)),
    (4, 5, 1, (0.3, 2)),
    (9, 7, 4, (0.001, 0.05)),
    (6, 12, 5, (5, 60)),
    (3, 4, 21, (0.05, 1)),
    (30, 15, 6, (0.01, 1)),
    (4, 900, 2, (0.1, 3)),
)


def check_formula(task: str, tags: bool, vectors: bool, context: Context) -> Dialogue:
    requests = formula_requests(task, tags, vectors, context.rng)
    replies = yield requests
    answered = [pair for pair in zip(requests, replies, strict=True) if isinstance(pair[1], dict)]
    reasons = [reply.reason for reply in replies if isinstance(reply, Declined)]
    if not answered:
        return Result(Verdict.DECLINED, reasons[0])
    gaps = [_worst_gap(reply, right_answer(request)) for request, reply in answered]
    wrong = [(request, gap) for (request, _), gap in zip(answered, gaps, strict=True) if gap.excess > 1]
    if not wrong:
        summary = f"Right on {len(answered)} corpora."
        summary += f" Declined {len(reasons)} more: {reasons[0]}" if reasons else ""
        detectable = f"{RELATIVE_TOLERANCE:g} relative"
        return Result(Verdict.PASS, summary, detectable=detectable, **widest(gaps).findings())
    mistakes = tuple(
        mutant.description
        for mutant in FORMULA_MUTANTS
        if all(_worst_gap(reply, mutant.answer(request)).excess <= 1 for request, reply in answered)
    )
    smallest, gap = wrong[0]
    summary = f"Wrong on {len(wrong)} of {len(answered)} corpora."
    return Result(Verdict.FAIL, summary, request=smallest, mistakes=mistakes, **gap.findings())


def formula_requests(task: str, tags: bool, vectors: bool, rng: np.random.Generator) -> list[Request]:
    """Random states, with empty documents, empty topics and unused types among them."""
    requests = []
    for n_documents, longest, n_topics, (low, high) in _SHAPES:
        n_types = (n_topics + 3, n_topics + 1)
        # The first document holds the last type, so that no table is empty and the sizes are as stated.
        words, labels = (
            [[n - 1, *rng.integers(n, size=most - 1).tolist()]]
            + [rng.integers(n, size=rng.integers(most + 1)).tolist() for _ in range(n_documents - 1)]
            for n, most in zip(n_types, (longest, 1 + longest // 3), strict=True)
        )
        sizes = (n_topics, *n_types) if vectors else (None,) * 3
        priors = [
            np.round(np.exp(rng.uniform(np.log(low), np.log(high), size)), 4).tolist() for size in sizes
        ]
        problem = make_problem(words, labels if tags else None, n_topics, tuple(priors))
        word_topics, tag_topics = (
            rng.integers(n_topics, size=len(tokens)).tolist()
            for tokens in (problem.corpus.words, problem.corpus.tags)
        )
        requests.append(problem.request(task, word_topics=word_topics, tag_topics=tag_topics))
    return requests


def tolerance(name: str, right: NDArray[np.float64]) -> NDArray[np.float64]:
    """A log joint near 0 is still a sum of terms of size 1 or more."""
    return RELATIVE_TOLERANCE * np.maximum(abs(right), name == "value") + ABSOLUTE_TOLERANCE


def _worst_gap(reply: Any, right: dict[str, Any]) -> Gap:
    return widest(
        widest_gap("log joint" if name == "value" else name, value, reply[name], tolerance(name, value))
        for name, value in right.items()
    )
