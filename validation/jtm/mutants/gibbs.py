"""One plain collapsed Gibbs sampler, with a switch at each place where people's versions differ."""

from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Request

# When the topics' tables learn of a new assignment.
AT_ONCE, AFTER_DOCUMENT, AFTER_SWEEP, AFTER_OTHER_WORKER, NEVER = range(5)
# Which terms take (N_dk + alpha) / (N_k + V beta) from a cache that no document resets.
NO_CACHE, ALL_TERMS, SEEN_TYPES = range(3)


class Sampler(NamedTuple):
    """Right as it stands. Tokens run document by document; stream 0 is the words and stream 1 the tags."""

    documents: NDArray[np.int64]
    types: NDArray[np.int64]
    streams: NDArray[np.int64]
    redrawn: NDArray[np.bool_]
    alpha: NDArray[np.float64]
    #: beta for each word type, then gamma for each tag type.
    type_prior: NDArray[np.float64]
    #: V beta and S gamma.
    total_prior: NDArray[np.float64]
    n_word_types: int
    #: The weight, for a word and for a tag, of the other stream's counts in the document.
    other_stream: tuple[float, float] = (1.0, 1.0)
    #: Whether the token leaves N_dk, N_kv and N_k while it is redrawn.
    removed: tuple[float, float, float] = (1.0, 1.0, 1.0)
    totals_shrink: bool = True
    published: int = AT_ONCE
    cache: int = NO_CACHE
    unreachable_topics: int = 0
    argmax: bool = False
    #: If not 0, only this many uniforms are drawn, in the run or if refilled in each sweep, and then reused.
    pool_size: int = 0
    pool_refilled: bool = False
    sweep_chance: float = 1.0
    random_scan: bool = False
    length_denominator: bool = False
    priors_in_tables: bool = False

    @classmethod
    def of(cls, problem: Problem) -> Self:
        order = np.argsort(problem.documents, kind="stable")
        beta = np.broadcast_to(problem.priors.beta, problem.corpus.words.n_types)
        gamma = np.broadcast_to(problem.priors.gamma, problem.corpus.tags.n_types)
        return cls(
            problem.documents[order],
            problem.types[order],
            problem.is_tag[order].astype(np.int64),
            np.ones(len(order), np.bool_),
            np.full(problem.n_topics, problem.priors.alpha, np.float64),
            np.concatenate([beta, gamma]),
            np.array([beta.sum(), gamma.sum()]),
            len(beta),
        )

    def sample(self, request: Request) -> dict[str, Any]:
        rng = np.random.default_rng(request["seed"])
        return self.reply(_run(self, rng, request["burn_in"], request["draws"], request["thin"]))

    def reply(self, draws: NDArray[np.int32]) -> dict[str, Any]:
        return {"word_topics": draws[:, self.streams == 0], "tag_topics": draws[:, self.streams == 1]}


@njit(cache=True, error_model="numpy")
def _run(s: Sampler, rng: np.random.Generator, burn_in: int, n_draws: int, thin: int) -> NDArray[np.int32]:
    n_tokens, n_topics = len(s.types), len(s.alpha)
    in_document = np.zeros((2, s.documents[-1] + 1, n_topics))
    in_type, in_total = np.zeros((len(s.type_prior), n_topics)), np.zeros((2, n_topics))
    topics, in_tables = np.empty(n_tokens, np.int32), np.empty(n_tokens, np.int32)
    lengths = np.zeros(s.documents[-1] + 1)
    for i in range(n_tokens):
        k = topics[i] = in_tables[i] = int(rng.random() * n_topics)
        in_document[s.streams[i], s.documents[i], k] += 1
        in_type[s.types[i], k] += 1
        in_total[s.streams[i], k] += 1
        lengths[s.documents[i]] += 1
    cached, at_start = np.empty((2, n_topics)), topics.copy()
    for k in range(n_topics):
        for stream in range(2):
            cached[stream, k] = s.alpha[k] / (in_total[stream, k] + s.total_prior[stream])
        for v in range(len(s.type_prior) * s.priors_in_tables):
            in_type[v, k] += s.type_prior[v]

    tables = in_type, in_total, in_tables
    draws, cumulative = np.empty((n_draws, n_tokens), np.int32), np.empty(n_topics)
    pool, used = np.empty(s.pool_size), 0
    second_worker = np.searchsorted(s.documents, (s.documents[-1] + 1) // 2)
    for sweep in range(-burn_in, n_draws * thin):
        if s.pool_refilled:
            used = 0
        first_in_document, awake = 0, rng.random() < s.sweep_chance
        for step in range(n_tokens * awake):
            i = int(rng.random() * n_tokens) if s.random_scan else step
            d, v, stream, old = s.documents[i], s.types[i], s.streams[i], topics[i]
            if s.published == AFTER_DOCUMENT and d != s.documents[first_in_document]:
                _publish(s, tables, first_in_document, i, topics)
                first_in_document = i
            if s.published == AFTER_OTHER_WORKER and i == second_worker:
                _publish(s, tables, 0, i, at_start)
            if not s.redrawn[i]:
                continue

            prior = 0.0 if s.priors_in_tables else s.type_prior[v]
            mass = 0.0
            for k in range(n_topics - s.unreachable_topics):
                own = k == old
                n_dk = in_document[stream, d, k] + s.other_stream[stream] * in_document[1 - stream, d, k]
                n_kv = in_type[v, k] - own * s.removed[1]
                n_k = in_total[stream, k] - own * s.removed[2]
                factor = (n_dk - own * s.removed[0] + s.alpha[k]) / (n_k + s.total_prior[stream])
                if s.cache == NO_CACHE or n_dk > 0:
                    cached[stream, k] = factor
                weight = (
                    cached[stream, k] * n_kv
                    + (factor if s.cache == SEEN_TYPES else cached[stream, k]) * prior
                )
                if s.length_denominator:
                    weight /= lengths[d] - 1 + s.alpha.sum()
                mass = max(mass, weight) if s.argmax else mass + max(weight, 0.0)
                cumulative[k] = mass

            uniform = rng.random()
            if s.pool_size:
                if used < s.pool_size:
                    pool[used] = uniform
                uniform = pool[used % s.pool_size]
                used += 1
            threshold, new = mass if s.argmax else uniform * mass, 0
            for k in range(n_topics - s.unreachable_topics - 1):
                new += cumulative[k] < threshold

            topics[i] = new
            if s.published != NEVER:
                in_document[stream, d, old] -= 1
                in_document[stream, d, new] += 1
            if s.published in (AT_ONCE, AFTER_OTHER_WORKER):
                _publish(s, tables, i, i + 1, topics)
            if s.cache != NO_CACHE:
                n_dk = in_document[0, d, new] + in_document[1, d, new]
                cached[stream, new] = (n_dk + s.alpha[new]) / (in_total[stream, new] + s.total_prior[stream])
        if AT_ONCE < s.published < NEVER:
            _publish(s, tables, 0, n_tokens, topics)
            at_start = topics.copy()
        if sweep >= 0 and (sweep + 1) % thin == 0:
            for i in range(n_tokens):
                draws[sweep // thin, i] = topics[i]
    return draws


@njit(inline="always")
def _publish(
    s: Sampler, tables: tuple[NDArray, ...], start: int, end: int, topics: NDArray[np.int32]
) -> None:
    """Bring the topics' tables up to date for a range of tokens."""
    in_type, in_total, in_tables = tables
    for i in range(start, end):
        in_type[s.types[i], in_tables[i]] -= 1
        in_total[s.streams[i], in_tables[i]] -= s.totals_shrink
        in_tables[i] = topics[i]
        in_type[s.types[i], topics[i]] += 1
        in_total[s.streams[i], topics[i]] += 1
