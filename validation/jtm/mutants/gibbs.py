"""One plain collapsed Gibbs sampler, with a switch at each place where people's versions differ."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.jit import jit
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Request

# Sets of count tables, as bits: N_dk + M_dk, N_kv and N_k.
DOCUMENTS, TYPES, TOTALS = 1, 2, 4
ALL_TABLES = DOCUMENTS | TYPES | TOTALS
# When a stale table learns of a new assignment.
AFTER_DOCUMENT, AFTER_SWEEP, AFTER_OTHER_WORKER, NEVER = range(4)
# Which terms take (N_dk + alpha) / (N_k + V beta) from a cache that no document resets.
NO_CACHE, ALL_TERMS, SEEN_TYPES = range(3)

#: The generator, the first topics, the burn-in, the number of draws and the thinning.
type Schedule = tuple[np.random.Generator, NDArray[np.int32], int, int, int]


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
    #: The tables that still count a word, and a tag, while it is redrawn.
    left_in: tuple[int, int] = (0, 0)
    totals_shrink: bool = True
    #: The tables whose counts wrap around at 256.
    in_a_byte: int = 0
    stale: int = 0
    refreshed: int = AFTER_SWEEP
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
        return cls(
            problem.documents[order],
            problem.types[order],
            problem.is_tag[order].astype(np.int64),
            np.ones(len(order), np.bool_),
            np.full(problem.n_topics, problem.priors.alpha, np.float64),
            problem.type_priors,
            problem.total_priors,
            problem.corpus.words.n_types,
        )

    def sample(self, request: Request) -> dict[str, Any]:
        return self.reply(request, _run(self, self.schedule(request)))

    def schedule(self, request: Request) -> Schedule:
        """To sample or to advance."""
        rng = np.random.default_rng(request["seed"])
        start = (rng.random(len(self.types)) * len(self.alpha)).astype(np.int32)
        if request["task"] == "jtm.sample":
            return rng, start, request["burn_in"], request["draws"], request["thin"]
        start[self.streams == 0], start[self.streams == 1] = request["word_topics"], request["tag_topics"]
        return rng, start, 0, 1, request["sweeps"]

    def reply(self, request: Request, draws: NDArray[np.int32]) -> dict[str, Any]:
        draws = draws if request["task"] == "jtm.sample" else draws[0]
        streams = (draws.compress(self.streams == stream, axis=-1) for stream in range(2))
        return dict(zip(("word_topics", "tag_topics"), streams, strict=True))


@jit(cache=True, error_model="numpy")
def _run(s: Sampler, schedule: Schedule) -> NDArray[np.int32]:
    rng, topics, burn_in, n_draws, thin = schedule
    n_tokens, n_topics, n_documents = len(s.types), len(s.alpha), s.documents[-1] + 1
    # The three tables, one below the other. `rows[i]` are token i's, and `counted[i]` its topic in each.
    first_type, first_total = 2 * n_documents, 2 * n_documents + len(s.type_prior)
    counts, lengths = np.zeros((first_total + 2, n_topics)), np.zeros(n_documents)
    rows, counted = np.empty((n_tokens, 3), np.uint64), np.empty((n_tokens, 3), np.uint64)
    for i in range(n_tokens):
        rows[i, 0], rows[i, 1] = 2 * s.documents[i] + s.streams[i], first_type + s.types[i]
        rows[i, 2] = first_total + s.streams[i]
        lengths[s.documents[i]] += 1
        for table in range(3):
            counted[i, table] = topics[i]
            counts[rows[i, table], topics[i]] += 1
    cached, at_start = np.empty((2, n_topics)), topics.copy()
    for k in range(n_topics):
        for stream in range(2):
            cached[stream, k] = s.alpha[k] / (counts[first_total + stream, k] + s.total_prior[stream])
        for v in range(len(s.type_prior) * s.priors_in_tables):
            counts[first_type + v, k] += s.type_prior[v]

    def recount(start: int, end: int, assignments: NDArray[np.int32], tables: int) -> None:
        for j in range(start, end):
            for table in range(3):
                if tables >> table & 1:
                    counts[rows[j, table], counted[j, table]] -= s.totals_shrink | (table < 2)
                    counted[j, table] = assignments[j]
                    counts[rows[j, table], counted[j, table]] += 1

    draws, cumulative = np.empty((n_draws, n_tokens), np.int32), np.empty(n_topics)
    pool, used = np.empty(s.pool_size), 0
    second_worker = np.searchsorted(s.documents, n_documents // 2)
    live = ALL_TABLES if s.refreshed == AFTER_OTHER_WORKER else ALL_TABLES - s.stale
    for sweep in range(-burn_in, n_draws * thin):
        if s.pool_refilled:
            used = 0
        first_in_document, awake = 0, rng.random() < s.sweep_chance
        for step in range(n_tokens * awake):
            i = int(rng.random() * n_tokens) if s.random_scan else step
            if s.refreshed == AFTER_DOCUMENT and s.documents[i] != s.documents[first_in_document]:
                recount(first_in_document, i, topics, s.stale)
                first_in_document = i
            if s.refreshed == AFTER_OTHER_WORKER and i == second_worker:
                recount(0, i, at_start, s.stale)
            if not s.redrawn[i]:
                continue

            stream, in_document, in_type, in_total = s.streams[i], rows[i, 0], rows[i, 1], rows[i, 2]
            other, removed = in_document ^ np.uint64(1), ~s.left_in[s.streams[i]]
            other_weight, total_prior = s.other_stream[stream], s.total_prior[stream]
            prior, mass = 0.0 if s.priors_in_tables else s.type_prior[s.types[i]], 0.0
            for k in range(n_topics - s.unreachable_topics):
                own = removed * (k == topics[i])
                n_dk = counts[in_document, k] + other_weight * counts[other, k]
                n_kv = counts[in_type, k] - (own & TYPES > 0)
                n_k = counts[in_total, k] - (own & TOTALS > 0)
                if s.in_a_byte:
                    n_dk = n_dk % 256 if s.in_a_byte & DOCUMENTS else n_dk
                    n_kv = n_kv % 256 if s.in_a_byte & TYPES else n_kv
                    n_k = n_k % 256 if s.in_a_byte & TOTALS else n_k
                factor = (n_dk - (own & DOCUMENTS > 0) + s.alpha[k]) / (n_k + total_prior)
                weight = factor * (n_kv + prior)
                if s.cache != NO_CACHE:
                    if n_dk > 0:
                        cached[stream, k] = factor
                    weight += (cached[stream, k] - factor) * (n_kv + prior * (s.cache == ALL_TERMS))
                if s.length_denominator:
                    weight /= lengths[s.documents[i]] - 1 + s.alpha.sum()
                mass = cumulative[k] = max(mass, weight) if s.argmax else mass + max(weight, 0.0)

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
            recount(i, i + 1, topics, live)
            if s.cache != NO_CACHE:
                n_dk = counts[in_document, new] + counts[other, new]
                cached[stream, new] = (n_dk + s.alpha[new]) / (counts[in_total, new] + total_prior)
        if s.stale and s.refreshed != NEVER:
            recount(0, n_tokens, topics, s.stale)
            at_start = topics.copy()
        if sweep >= 0 and (sweep + 1) % thin == 0:
            for i in range(n_tokens):
                draws[sweep // thin, i] = topics[i]
    return draws
