"""Held-out likelihood by document completion: predict part of each document from the rest."""

import math
from dataclasses import dataclass, field

import numpy as np

from kensan.fast.jtm.new_documents.inference import infer
from kensan.fast.jtm.settings import in_range
from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array

_BATCH_ENTRIES = 2**18


@dataclass(frozen=True, eq=False)
class Score:
    """How well the held-out words, or tags, were predicted. Means are NaN if there were none."""

    #: The sum over scored tokens of log sum_k E[theta_dk | the given part] phi_kw.
    log_likelihood: float
    n_tokens: int
    #: Tokens outside the fit's vocabulary, which are neither given nor scored.
    unseen: int
    per_token: float
    #: Of `per_token`, taking the documents as a random sample.
    standard_error: float
    #: exp(-per_token).
    perplexity: float
    by_document: Array = field(repr=False)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The scores of held-out documents."""

    words: Score
    tags: Score


def _score(theta: Array, distributions: Array, held: Tokens, unseen: int) -> Score:
    documents, by_type = held.documents, np.ascontiguousarray(distributions.T)
    probabilities, step = np.empty(len(held)), max(1, _BATCH_ENTRIES // theta.shape[1])
    for start in range(0, len(held), step):
        batch = slice(start, start + step)
        probabilities[batch] = np.einsum("tk,tk->t", theta[documents[batch]], by_type[held.ids[batch]])
    by_document = np.bincount(documents, np.log(probabilities), len(theta)).astype(np.float64)
    total, n_scored = float(by_document.sum()), np.count_nonzero(held.lengths)
    mean, error = total / len(held) if len(held) else math.nan, math.nan
    if n_scored > 1:
        squares = np.sum((by_document - mean * held.lengths) ** 2)
        error = math.sqrt(squares * n_scored / (n_scored - 1)) / len(held)
    return Score(total, len(held), unseen, mean, error, math.exp(-mean), by_document)


def complete(state: State, corpus: Corpus, given: Corpus | None, sweeps: int, seed: int) -> HeldOut:
    held = whole = state.corpus.align(corpus)
    if given is None:
        # At random, since a corpus made from counts has its tokens sorted by type.
        rng = np.random.default_rng(in_range("seed", seed))
        words, tags = (rng.integers(2, size=len(tokens), dtype=bool) for tokens in (whole.words, whole.tags))
        given = Corpus(whole.words.keep(words), whole.tags.keep(tags))
        held = Corpus(whole.words.keep(~words), whole.tags.keep(~tags))
    theta = infer(state, given, sweeps, seed).theta
    if len(theta) != held.n_documents:
        raise InputError(f"There are {held.n_documents} documents to score, but {len(theta)} are given.")
    return HeldOut(
        _score(theta, state.phi, held.words, whole.words.unseen),
        _score(theta, state.psi, held.tags, whole.tags.unseen),
    )
