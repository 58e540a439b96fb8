"""Two long documents, whose counts cross 256 and 512: where a fixed buffer or a narrow integer gives way.

The tokens of one type form a *cell*. Given all other tokens, the number of its tokens in the first of two
topics has a distribution that can be written down, and a posterior draw falls at a uniform quantile of it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from kensan.validation.core.batch_means import JointTest, Means
from kensan.validation.core.checks import Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.conformance.chains import Evidence
from kensan.validation.jtm.conformance.fixtures import make_problem
from kensan.validation.jtm.conformance.forms import token_names
from kensan.validation.jtm.conformance.residuals import NEEDS_TOPICS, ask_for_topics, probe_for_topics
from kensan.validation.jtm.mutants.descriptions import COUNT_OVERFLOWS, DOCUMENTS_CUT_SHORT
from kensan.validation.jtm.problem import Problem

WORDS, TAGS = [[0] * 520, [1] * 504], [[], [0] * 70 + [1] * 70]
#: So strong that the posterior has one mode, and a chain crosses it in a few sweeps.
PRIORS = (450.0, 600.0, 200.0)
BURN_IN, DRAWS, THIN, BATCHES = 60, 384, 3, 16
#: A token that is redrawn changes its topic in half of the draws. Below this share, the chain is too slow.
MIN_CHANGES = 0.35


def check_long_documents(tags: bool, evidence: Evidence, context: Context) -> Dialogue:
    if not (yield from probe_for_topics(tags, context.rng)):
        return NEEDS_TOPICS
    problem = make_problem(WORDS, TAGS if tags else None, 2, PRIORS)
    request = problem.sample_request(context.rng, BURN_IN, DRAWS, THIN)
    topics = yield from ask_for_topics(request)
    if isinstance(topics, Result):
        return topics
    changes = (topics[1:] != topics[:-1]).mean(axis=0)

    def blame(mistake: str) -> tuple[str, ...]:
        return evidence.mistakes if evidence.found_wrong else (mistake,)

    # In a part that is merely slow, some tokens would have changed now and then.
    if changes.min() == 0 < changes.max() and changes[changes > 0].min() > MIN_CHANGES / 2:
        token = token_names(problem)[changes.argmin()]
        summary = f"Part of a long document is never redrawn: {token} did not change in {DRAWS} draws."
        mistakes = blame(DOCUMENTS_CUT_SHORT)
        return Result(Verdict.FAIL, summary, f"changes of {token}", request=request, mistakes=mistakes)
    if min(changes[problem.types == cell].mean() for cell in set(problem.types)) < MIN_CHANGES:
        return Result(Verdict.DECLINED, f"this check needs most tokens to be redrawn in {THIN} sweeps")
    test = JointTest([_spreads(problem, topics, context.rng)], context.level)
    findings: dict[str, Any] = test.findings() | {"p_value": test.p_value}
    if test.p_value < context.level:
        summary = "In long documents, the counts do not vary as the posterior's do."
        return Result(Verdict.FAIL, summary, request=request, mistakes=blame(COUNT_OVERFLOWS), **findings)
    summary = "In documents of over 500 words, the counts vary as the posterior's do."
    return Result(Verdict.PASS, summary, detectable=test.reach(), **findings)


def cell_conditional(problem: Problem, topics: NDArray[np.int64], cell: int) -> NDArray[np.float64]:
    """For each draw, the chances that 0 to n of the cell's tokens are in topic 0, given all other tokens.

    One more token in topic 0 multiplies the joint by its Gibbs weight there over its weight in topic 1, and
    the number of ways to choose the tokens by (n - j) / (j + 1).
    """
    inside, priors, corpus = problem.types == cell, problem.priors, problem.corpus
    is_tag, document, n = problem.is_tag[inside][0], problem.documents[inside][0], inside.sum()
    prior, tokens = (priors.gamma, corpus.tags) if is_tag else (priors.beta, corpus.words)

    def weight(topic: int, own: NDArray[np.int64]) -> NDArray[np.float64]:
        others = (topics == topic) & ~inside
        in_document = others[:, problem.documents == document].sum(axis=1, keepdims=True) + own
        total = others[:, problem.is_tag == is_tag].sum(axis=1, keepdims=True) + own
        return (in_document + priors.alpha) * (own + prior) / (total + tokens.n_types * prior)

    j = np.arange(n)
    steps = np.log(weight(0, j) / weight(1, n - 1 - j) * (n - j) / (j + 1))
    return softmax(np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0))), axis=1)


def _spreads(problem: Problem, topics: NDArray[np.int64], rng: np.random.Generator) -> Means:
    """Twice each quantile's distance from the median: uniform too, and free of the topics' labels."""
    n_words, draws, spreads = problem.corpus.words.n_types, np.arange(len(topics)), {}
    for cell in np.unique(problem.types):
        chances = cell_conditional(problem, topics, cell)
        count = (topics[:, problem.types == cell] == 0).sum(axis=1)
        quantiles = chances.cumsum(axis=1)[draws, count] - chances[draws, count] * rng.random(len(draws))
        name = f"word type {cell}" if cell < n_words else f"tag type {cell - n_words}"
        spreads[f"spread of the counts of {name}"] = abs(2 * quantiles - 1)
    batches = np.column_stack(list(spreads.values())).reshape(BATCHES, -1, len(spreads)).mean(axis=1)
    half, sd = np.full(len(spreads), 0.5), np.full(len(spreads), np.sqrt(1 / 12))
    return Means(list(spreads), half, sd, batches, len(draws) // BATCHES)
