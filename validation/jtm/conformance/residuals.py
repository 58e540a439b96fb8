"""Larger corpora, where nothing can be enumerated: each token against its exact conditional.

In a posterior draw every token follows its conditional given the rest, so its residual (assignment minus
conditional) has mean zero whatever it is weighted by, and is unrelated to the residuals of distant tokens.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.validation.core.batch_means import BATCHES, JointTest, Means
from kensan.validation.core.checks import Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.conformance.chains import Evidence
from kensan.validation.jtm.conformance.fixtures import scalar_fixtures
from kensan.validation.jtm.mutants.descriptions import REUSED_IN_SWEEP, STALE_FOR_WORKER
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Declined, Reply, Request

#: If tokens keep their topic from draw to draw more than this above chance, burn-in may not have sufficed.
MAX_PERSISTENCE = 0.3
#: Lags are tested only where this many pairs make a sum of products normal, far into its tails.
MIN_PAIRS = 50_000


@dataclass(frozen=True)
class Design:
    """Groups are small, or else their priors strong, so that a chain soon settles."""

    #: The words in each document of a group.
    lengths: tuple[int, ...]
    tokens_per_type: int
    n_topics: int
    priors: Priors
    burn_in: int
    draws: int


MEDIUM = Design((1, 2, 4, 9, 34), 4, 7, Priors(0.6, 0.8, 1.3), burn_in=60, draws=32)
LARGE = Design((8, 16, 24, 32, 40) * 50, 100, 3, Priors(25.0, 35.0, 45.0), burn_in=30, draws=4)

NEEDS_TOPICS = Result(Verdict.DECLINED, "this check needs each token's topic, but replies take another form")


def probe_for_topics(tags: bool, rng: np.random.Generator) -> Generator[list[Request], list[Reply], bool]:
    """False if a tiny request shows that replies take another form, which spares the program a large one."""
    (probe,) = yield [scalar_fixtures(tags)[0].problem.sample_request(rng, 1, 1, 1)]
    return isinstance(probe, Declined) or "word_topics" in probe


def ask_for_topics(request: Request) -> Generator[list[Request], list[Reply], NDArray[np.int64] | Result]:
    """The topics of the words and then the tags, by draw; or else why the check is declined."""
    (reply,) = yield [request]
    if isinstance(reply, Declined):
        return Result(Verdict.DECLINED, reply.reason)
    return np.hstack([reply["word_topics"], reply["tag_topics"]]) if "word_topics" in reply else NEEDS_TOPICS


def check_residuals(design: Design, tags: bool, evidence: Evidence, context: Context) -> Dialogue:
    if not (yield from probe_for_topics(tags, context.rng)):
        return NEEDS_TOPICS
    problem, groups = _grouped_problem(design, tags, context.rng)
    for slowness in (1, 8):
        request = problem.sample_request(context.rng, design.burn_in * slowness, design.draws, 3 * slowness)
        topics = yield from ask_for_topics(request)
        if isinstance(topics, Result):
            return topics
        residuals = _Residuals(problem, topics)
        if residuals.persistence() <= MAX_PERSISTENCE:
            result = _judge(problem, residuals, groups, context.level)
            if result.verdict is Verdict.PASS:
                return result
            evidence.found_wrong = True
            return replace(result, request=request, mistakes=evidence.mistakes or result.mistakes)
    summary = f"Tokens keep their topics for {request['thin']} sweeps and more, so burn-in may be too short."
    return Result(Verdict.INCONCLUSIVE, summary)


class _Residuals:
    """Arrays of draws by tokens by topics."""

    def __init__(self, problem: Problem, topics: NDArray[np.int64]) -> None:
        tables, priors, corpus = problem.counts(topics), problem.priors, problem.corpus
        self.own = topics[..., None] == np.arange(problem.n_topics)
        by_type = np.concatenate([tables.topic_word, tables.topic_tag], axis=-1).swapaxes(1, 2)
        totals = np.stack([tables.topic_word.sum(axis=-1), tables.topic_tag.sum(axis=-1)], axis=1)
        is_tag = problem.is_tag[:, None]
        prior = np.where(is_tag, priors.gamma, priors.beta)
        n_types = np.where(is_tag, corpus.tags.n_types, corpus.words.n_types)
        self.document_factor = tables.doc_topic[:, problem.documents] - self.own + priors.alpha
        self.type_factor = by_type[:, problem.types] - self.own + prior
        weights = self.document_factor * self.type_factor
        weights /= totals[:, problem.is_tag.astype(int)] - self.own + n_types * prior
        self.conditional = weights / weights.sum(axis=-1, keepdims=True)

    def persistence(self) -> float:
        chance = (self.conditional[:-1] * self.own[:-1]).sum(axis=-1).mean()
        return ((self.own[1:] & self.own[:-1]).sum(axis=-1).mean() - chance) / (1 - chance)


def _judge(problem: Problem, residuals: _Residuals, groups: NDArray[np.int64], level: float) -> Result:
    n_tokens = len(problem.types)
    parts = 2 if n_tokens > 2 * MIN_PAIRS else 1
    test = JointTest(list(_weighted_residuals(problem, residuals, groups)), level / parts)
    p_value = min(1.0, parts * test.p_value)
    if parts == 2:
        lag, excess, lag_p_value = _strongest_lag(problem, residuals)
        p_value = min(p_value, parts * lag_p_value)
        if parts * lag_p_value < level:
            summary = f"Tokens {lag:,} apart are not drawn independently."
            quantity = f"correlation of residuals at lag {lag:,}"
            return Result(
                Verdict.FAIL,
                summary,
                quantity,
                0.0,
                excess,
                excess,
                p_value=p_value,
                mistakes=(REUSED_IN_SWEEP,),
            )
    if p_value >= level:
        summary = f"Each of {n_tokens:,} tokens follows its exact conditional."
        return Result(Verdict.PASS, summary, p_value=p_value, detectable=test.reach(), **test.findings())
    # Stale tables hide the tokens of one type from each other, and leave those of one document in view.
    effects = (test.observed - test.expected) / test.sd
    of_type = np.char.endswith(test.names, "type")
    stale = effects[of_type].min() < -max(0.015, 2 * abs(effects[~of_type]).max())
    summary = f"On {n_tokens:,} tokens, the draws do not follow the exact conditionals."
    mistakes = (STALE_FOR_WORKER,) if stale else ()
    return Result(Verdict.FAIL, summary, p_value=p_value, mistakes=mistakes, **test.findings())


def _weighted_residuals(
    problem: Problem, residuals: _Residuals, groups: NDArray[np.int64]
) -> Iterator[Means]:
    """Groups share no document and no type, so their means are independent however slow the chain."""
    for name, factor in (("document", residuals.document_factor), ("type", residuals.type_factor)):
        weight = np.log(factor)
        weight -= (residuals.conditional * weight).sum(axis=-1, keepdims=True)
        pull, variance = (
            (weight * residuals.own).sum(axis=-1),
            (residuals.conditional * weight**2).sum(axis=-1),
        )
        for kind, chosen in (("word", ~problem.is_tag), ("tag", problem.is_tag)):
            if chosen.any():
                sums = np.bincount(groups[problem.documents[chosen]], pull[:, chosen].sum(axis=0), BATCHES)
                size = len(pull) * chosen.sum() / BATCHES
                sd = np.sqrt([variance[:, chosen].mean() + 1e-12])
                label = f"excess pull on a {kind} from the other tokens of its {name}"
                yield Means([label], np.zeros(1), sd, sums[:, None] / size, size)


def _strongest_lag(problem: Problem, residuals: _Residuals) -> tuple[int, float, float]:
    """The lag, its correlation and its corrected p-value, with tags visited last or with their document."""
    last = residuals.own[-1] - residuals.conditional[-1]
    covariance = last.T @ last / len(last)
    lags = np.arange(np.bincount(problem.documents).max(), len(last) - MIN_PAIRS)
    pairs = len(last) - lags
    sums = []
    for order in (np.arange(len(last)), np.argsort(problem.documents, kind="stable")):
        spectrum = np.fft.rfft(last[order], 1 << (2 * len(last)).bit_length(), axis=0)
        sums.append(np.fft.irfft((abs(spectrum) ** 2).sum(axis=1))[lags])
    scores = np.array(sums) / np.sqrt(pairs * (covariance**2).sum())
    order, i = np.unravel_index(abs(scores).argmax(), scores.shape)
    correlation = sums[order][i] / pairs[i] / np.trace(covariance)
    return int(lags[i]), float(correlation), min(1.0, 2 * scores.size * float(ndtr(-abs(scores[order, i]))))


def _grouped_problem(
    design: Design, tags: bool, rng: np.random.Generator
) -> tuple[Problem, NDArray[np.int64]]:
    """A corpus and each document's group. Groups are scattered, so that they straddle a program's workers."""
    groups, places = np.divmod(rng.permutation(BATCHES * len(design.lengths)), len(design.lengths))
    streams = []
    for lengths in (np.array(design.lengths)[places], tags * rng.integers(3, size=len(groups))):
        documents = np.repeat(range(len(groups)), lengths)
        types_per_group = 1 + len(documents) // (design.tokens_per_type * BATCHES)
        types = groups[documents] * types_per_group + rng.integers(types_per_group, size=len(documents))
        used, ids = np.unique(types, return_inverse=True)
        # Sorted within each document, so that a program that takes a count matrix keeps this order.
        in_order, ends = ids[np.lexsort((ids, documents))].tolist(), np.cumsum(lengths).tolist()
        streams.append(([in_order[a:b] for a, b in zip([0, *ends], ends, strict=False)], len(used)))
    (words, n_word_types), (labels, n_tag_types) = streams
    corpus = Corpus.from_ids(words, labels, n_word_types=n_word_types, n_tag_types=n_tag_types)
    return Problem(corpus, design.n_topics, design.priors), groups
