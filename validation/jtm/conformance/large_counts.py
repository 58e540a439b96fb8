"""A long chain on counts in the hundreds, whose variance a single draw cannot show.

Each type lies in one document, and its tokens form a *cell*. Given all other tokens, the number of a cell's
tokens in the first of two topics has a distribution that can be written down, and a posterior draw falls at
a uniform quantile of it.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from kensan.validation.core.batch_means import JointTest, Means
from kensan.validation.core.checks import Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.conformance.fixtures import make_problem
from kensan.validation.jtm.conformance.forms import ImpossibleDrawError, counts_of
from kensan.validation.jtm.conformance.subject import Subject
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Declined, Request

N_CELLS, CELL_SIZE = 6, 150
#: So strong that the posterior has one mode, and a chain crosses it in a few sweeps.
PRIORS = (170.0, 160.0, 180.0)
BURN_IN, DRAWS, THIN, BATCHES = 60, 480, 2, 24
#: Above this correlation between the counts of successive draws, the chain is too slow to be judged.
MAX_CORRELATION = 0.8
_TOO_SLOW = f"this check needs most tokens to be redrawn in {THIN} sweeps"


def check_large_counts(subject: Subject, context: Context) -> Dialogue:
    """Counts of 100 or so and then, for a quick program, ten times those."""
    yield from subject.meet(context.rng)
    result = yield from _at_scale(1, *_pose(1, subject, context), context)
    # Parameters that stand still on counts of 100 come from steps of a size that suits only tiny corpora.
    subject.slow |= result.summary == _TOO_SLOW and subject.abilities.form == "theta"
    problem, request = _pose(10, subject, context)
    if result.verdict is not Verdict.PASS:
        return result
    if subject.pace.seconds_for([request], context.rounds) > subject.pace.budget / 8:
        return replace(result, unreached=("the variance of counts over 1,000: too slow for this run.",))
    larger = yield from _at_scale(10, problem, request, context)
    return larger if larger.verdict is Verdict.FAIL else result


def _pose(scale: int, subject: Subject, context: Context) -> tuple[Problem, Request]:
    cells = [[cell] * scale * CELL_SIZE for cell in range(N_CELLS)]
    tags = cells[:2] + [[]] * (N_CELLS - 2) if subject.abilities.empty_documents else cells
    priors = subject.abilities.tied(*(scale * prior for prior in PRIORS))
    problem = make_problem(cells, tags if subject.tags else None, 2, priors)
    return problem, problem.sample_request(context.rng, BURN_IN, DRAWS * (4 if context.thorough else 1), THIN)


def _at_scale(scale: int, problem: Problem, request: Request, context: Context) -> Dialogue:
    level = context.level / 2
    (reply,) = yield [request]
    if isinstance(reply, Declined):
        return Result(Verdict.DECLINED, reply.reason)
    if "theta" in reply and "psi" not in reply:
        return Result(Verdict.DECLINED, "this check needs psi")
    try:
        tables = counts_of(problem, reply, context.rng)
    except ImpossibleDrawError as error:
        return Result(Verdict.FAIL, str(error), request=request)
    counts = np.hstack([tables.topic_word[:, 0], tables.topic_tag[:, 0]])
    if _slowest(reply["theta"][..., 0] if "theta" in reply else counts) > MAX_CORRELATION:
        return Result(Verdict.DECLINED, _TOO_SLOW)
    test = JointTest([_spreads(problem, counts, context.rng)], level, context.relaxations.tolerate)
    findings: dict[str, Any] = test.findings() | {"p_value": min(1, 2 * test.p_value)}
    if test.p_value < level:
        how = "much" if findings["effect_size"] > 0 else "little"
        where = f"With counts and priors over {100 * scale:,}, the counts vary too {how} from draw to draw."
        summary = "Large counts do not vary as the posterior's do."
        return Result(Verdict.FAIL, summary, request=request, where=where, hint=test.hint(), **findings)
    return Result(
        Verdict.PASS, "Large counts vary as the posterior's do.", detectable=test.reach(), **findings
    )


def cell_conditional(problem: Problem, counts: NDArray[np.int64], cell: int) -> NDArray[np.float64]:
    """For each draw of the cells' `counts` in topic 0, the chances of 0 to n for one cell, given the others.

    One more token in topic 0 multiplies the joint by its Gibbs weight there over its weight in topic 1, and
    the number of ways to choose the tokens by (n - j) / (j + 1).
    """
    _, first, sizes = np.unique(problem.types, return_index=True, return_counts=True)
    documents, sides, n = problem.documents[first], problem.is_tag[first], sizes[cell]

    def weight(in_topic: NDArray[np.int64], own: NDArray[np.int64]) -> NDArray[np.float64]:
        others = in_topic * (np.arange(len(sizes)) != cell)
        in_document, total = (
            others[:, of == of[cell]].sum(axis=1)[:, None] + own for of in (documents, sides)
        )
        by_type = (own + problem.type_priors[cell]) / (total + problem.total_priors[int(sides[cell])])
        return (in_document + problem.priors.alpha) * by_type

    j = np.arange(n)
    steps = np.log(weight(counts, j) / weight(sizes - counts, n - 1 - j) * (n - j) / (j + 1))
    return softmax(np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0))), axis=1)


def _slowest(series: NDArray[Any]) -> float:
    return float(np.max(1 - (np.diff(series, axis=0) ** 2).mean(axis=0) / (2 * series.var(axis=0) + 1e-12)))


def _spreads(problem: Problem, counts: NDArray[np.int64], rng: np.random.Generator) -> Means:
    """Twice each quantile's distance from the median: uniform too, and free of the topics' labels."""
    draws, spreads = np.arange(len(counts)), []
    for cell, count in enumerate(counts.T):
        chances = cell_conditional(problem, counts, cell)
        quantiles = chances.cumsum(axis=1)[draws, count] - chances[draws, count] * rng.random(len(draws))
        spreads.append(abs(2 * quantiles - 1))
    sides = {"words": spreads[:N_CELLS], "tags": spreads[N_CELLS:]}
    pooled = {f"spread of the {side}' counts": each for side, each in sides.items() if each}
    batches = np.column_stack(
        [np.mean(each, axis=0).reshape(BATCHES, -1).mean(axis=1) for each in pooled.values()]
    )
    half, sd = np.full(len(pooled), 0.5), np.sqrt([1 / (12 * len(each)) for each in pooled.values()])
    return Means(list(pooled), half, sd, batches, len(draws) // BATCHES)
