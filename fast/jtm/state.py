"""A topic for every token, and all that follows from it."""

import secrets
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kensan.fast.compiled.memory import read_only
from kensan.fast.jtm.gibbs.blocks import Topics
from kensan.fast.jtm.gibbs.chain import Chain
from kensan.fast.jtm.gibbs.dense import count_by_document, count_by_type
from kensan.fast.jtm.priors.fixed_point import update_prior
from kensan.fast.jtm.settings import MAX_SEED, check_problem, choose_kernel, in_range, stream_key
from kensan.inputs.corpus import Corpus, Tokens, as_indices
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array
from kensan.inputs.priors import Concentration, Priors


def as_topics(name: str, topics: ArrayLike, n_tokens: int, n_topics: int) -> Topics:
    checked = as_indices(name, topics, n_topics)
    if len(checked) != n_tokens:
        raise InputError(f"{name} has {len(checked)} topics for {n_tokens} tokens.")
    return read_only(checked.astype(np.uint16))


def posterior_mean(counts: Array, prior: Concentration) -> Array:
    """(n_rc + a_c) / (n_r + sum a): the mean of each row's Dirichlet posterior, and its predictive."""
    mean = np.add(counts, prior, order="C")
    mean /= mean.sum(axis=1, keepdims=True)
    return read_only(mean)


@dataclass(frozen=True, eq=False)
class Round:
    """Part of a sweep: the block masses are drawn, and then some of the words or tags are redrawn."""

    side: Literal["words", "tags"]
    #: The tokens' positions among the corpus's words or tags, in the order of their turns.
    order: NDArray[np.int64]
    #: pi, as topics x blocks.
    masses: Array
    type_blocks: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Sweep:
    """The state after a sweep, and enough to replay the sweep one token at a time."""

    state: "State"
    rounds: tuple[Round, ...]


@dataclass(frozen=True, eq=False, repr=False)
class State:
    """The topics z of the words and y of the tags, each flat and in the corpus's order."""

    corpus: Corpus
    n_topics: int
    priors: Priors
    word_topics: Any
    tag_topics: Any = ()
    _seed: int | None = field(default=None, kw_only=True)
    _sweeps_done: int = field(default=0, kw_only=True)

    def __post_init__(self) -> None:
        check_problem(self.corpus, self.n_topics, self.priors)
        object.__setattr__(self, "n_topics", int(self.n_topics))
        for name, tokens in (("word_topics", self.corpus.words), ("tag_topics", self.corpus.tags)):
            object.__setattr__(self, name, as_topics(name, getattr(self, name), len(tokens), self.n_topics))

    @property
    def doc_topic(self) -> NDArray[np.int32]:
        """N_dk + M_dk."""
        counts = np.zeros((self.corpus.n_documents, self.n_topics), np.int32)
        count_by_document(read_only(self.corpus.words.offsets), read_only(self.word_topics), counts)
        count_by_document(read_only(self.corpus.tags.offsets), read_only(self.tag_topics), counts)
        return counts

    @property
    def topic_word(self) -> NDArray[np.int32]:
        """N_kv."""
        return self._count(self.corpus.words, self.word_topics)

    @property
    def topic_tag(self) -> NDArray[np.int32]:
        """M_ks."""
        return self._count(self.corpus.tags, self.tag_topics)

    def _count(self, tokens: Tokens, topics: Topics) -> NDArray[np.int32]:
        counts = np.zeros((tokens.n_types, self.n_topics), np.int32)
        starts = np.arange(tokens.n_types) * self.n_topics
        count_by_type(read_only(tokens.ids), read_only(topics), starts, counts)
        return counts.T

    @cached_property
    def theta(self) -> Array:
        """theta_dk = (N_dk + M_dk + alpha_k) / (N_d + M_d + sum alpha)."""
        return posterior_mean(self.doc_topic, self.priors.alpha)

    @cached_property
    def phi(self) -> Array:
        """phi_kv = (N_kv + beta_v) / (N_k + sum beta)."""
        return posterior_mean(self.topic_word, self.priors.beta)

    @cached_property
    def psi(self) -> Array:
        """psi_ks = (M_ks + gamma_s) / (M_k + sum gamma)."""
        return posterior_mean(self.topic_tag, self.priors.gamma)

    def next_word(self, documents: ArrayLike | None = None) -> Array:
        """theta_d phi, for the documents with these numbers or for all."""
        return select_rows(self.theta, documents) @ self.phi

    def next_tag(self, documents: ArrayLike | None = None) -> Array:
        """theta_d psi, for the documents with these numbers or for all."""
        return select_rows(self.theta, documents) @ self.psi

    def log_joint(self, kernel: str = "auto") -> float:
        """log p(W, X, Z, Y), with all constants: see :func:`~kensan.fast.jtm.priors.log_joint.measure`."""
        return float(self._chain(kernel).measure()[0])

    def update_priors(self, kernel: str = "auto") -> Priors:
        """The priors after one step of :func:`~kensan.fast.jtm.priors.fixed_point.update_prior` each."""
        priors = self.priors.alpha, self.priors.beta, self.priors.gamma
        sizes = self.n_topics, self.corpus.words.n_types, self.corpus.tags.n_types
        return Priors(*map(update_prior, priors, sizes, self._chain(kernel).evidence()))

    def sweep(self, seed: int | None = None, kernel: str = "auto", blocks: int = 1) -> Sweep:
        """Redraw every token once, by the code that a fit runs.

        Without a `seed` the random numbers are fresh. The state that results remembers its seed, and if it is
        given the same one it goes on to the next numbers. Either way, sweeps in a loop make a valid chain.
        """
        seed = secrets.randbelow(MAX_SEED) if seed is None else in_range("seed", seed)
        key, sweep = stream_key(seed), self._sweeps_done if seed == self._seed else 0
        chain = self._chain(kernel, in_range("blocks", blocks))
        words, tags = (side._replace(turns=np.empty_like(side.ids)) for side in chain.sides)
        chain.sides = words, tags
        rounds = tuple(_recorded_round(chain, key, sweep, number) for number in range(2 * chain.n_blocks))
        z, y = chain.assignments()
        after = replace(self, word_topics=z, tag_topics=y, _seed=seed, _sweeps_done=sweep + 1)
        return Sweep(after, tuple(played for played in rounds if len(played.order)))

    def _chain(self, kernel: str, blocks: int = 1) -> Chain:
        kernel, topics = choose_kernel(kernel, self.n_topics), (self.word_topics, self.tag_topics)
        return Chain(self.corpus, self.n_topics, self.priors, topics, kernel, blocks)

    def __repr__(self) -> str:
        return f"State({self.n_topics} topics, {self.corpus})"


def select_rows(theta: Array, documents: ArrayLike | None) -> Array:
    return theta if documents is None else theta[as_indices("Document numbers", documents, len(theta))]


def _recorded_round(chain: Chain, key: np.uint64, sweep: int, number: int) -> Round:
    index = number // chain.n_blocks
    side, layout = chain.sides[index], chain.layouts[index]
    side.turns[:] = -1
    chain.run_round(key, sweep, number)
    visited = np.flatnonzero(side.turns >= 0)
    groups = np.searchsorted(layout.offsets[chain.groups], visited, side="right")
    order = visited[np.lexsort((side.turns[visited], groups))]
    if layout.order is not None:
        order = layout.order[order].astype(np.int64)
    type_blocks = layout.type_blocks.astype(np.int64)
    return Round("tags" if index else "words", order, side.masses.T.copy(), type_blocks)
