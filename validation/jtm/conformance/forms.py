"""The three forms in which a sampler may report its draws."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.reference.jtm.collapsed import Counts, Parameters, counts, log_evidence
from kensan.validation.jtm.problem import Problem

type Draws = dict[str, Any]


class ImpossibleDrawError(Exception):
    """A well-formed reply holds something that no state of the model gives."""


def topics_of(problem: Problem, draws: Draws, rng: np.random.Generator) -> NDArray[np.int64]:
    """Assignments, words then tags, from a reply that holds them or holds the parameters.

    Drawing z given posterior draws of theta, phi and psi gives posterior draws of z. Without psi, that
    holds for the words alone.
    """
    if "word_topics" in draws:
        return np.hstack([draws["word_topics"], draws["tag_topics"]])
    for name, rows in ((name, draws[name]) for name in Parameters._fields if name in draws):
        if rows.size and (rows.min() < 0 or abs(rows.sum(axis=-1) - 1).max() > 1e-2):
            raise ImpossibleDrawError(f"A row of {name} is negative or does not sum to 1.")
    flat = np.ones((*draws["phi"].shape[:2], problem.corpus.tags.n_types))
    emissions = np.concatenate([draws["phi"], draws.get("psi", flat)], axis=-1).swapaxes(1, 2)
    cumulative = np.cumsum(draws["theta"][:, problem.documents] * emissions[:, problem.types], axis=-1)
    return (cumulative < rng.random((*cumulative.shape[:2], 1)) * cumulative[..., -1:]).sum(axis=-1)


def with_psi(problem: Problem, draws: Draws, rng: np.random.Generator) -> Draws:
    """Completes draws that leave psi out: the few tags' topics by enumeration given theta, then psi."""
    if "theta" not in draws or "psi" in draws:
        return draws
    tags, n_topics = problem.corpus.tags, problem.n_topics
    choices = np.array(list(product(range(n_topics), repeat=len(tags)))).reshape(-1, len(tags))
    tables = counts(
        problem.corpus, n_topics, np.zeros((len(choices), len(problem.corpus.words))), choices
    ).topic_tag
    chosen = []
    for theta in np.array_split(draws["theta"], 1 + len(draws["theta"]) * len(choices) // 10**6):
        log_theta = np.log(theta[:, tags.documents].clip(1e-300))
        scores = sum(log_theta[:, m, choices[:, m]] for m in range(len(tags))) + log_evidence(
            tables, problem.priors.gamma
        )
        chosen.append((scores + rng.gumbel(size=scores.shape)).argmax(axis=1))
    masses = rng.standard_gamma(tables[np.concatenate(chosen)] + problem.priors.gamma)
    return draws | {"psi": masses / masses.sum(axis=-1, keepdims=True)}


def counts_of(problem: Problem, draws: Draws, rng: np.random.Generator) -> Counts:
    if "doc_topic" not in draws:
        return problem.counts(topics_of(problem, draws, rng))
    tables = Counts(**draws)
    whole = problem.counts(np.zeros(len(problem.types), np.int64))
    for name, table, totals, topic_axis in zip(Counts._fields, tables, whole, (-1, -2, -2), strict=True):
        if (table < 0).any() or (table.sum(axis=topic_axis) != totals.sum(axis=topic_axis)).any():
            raise ImpossibleDrawError(f"The counts in {name} are negative or do not add up to the corpus.")
    return tables


def token_names(problem: Problem) -> list[str]:
    """Tokens are numbered as in the flat lists of a reply."""
    return [f"{kind} {i}" for kind, n in _sizes(problem) for i in range(n)]


def count_moves(problem: Problem, draws: Draws) -> dict[str, int]:
    """How often each part of the state differs from the draw before. A right sampler moves them all."""
    if "word_topics" in draws:
        moves = [(draws[name][1:] != draws[name][:-1]).sum(axis=0) for name in ("word_topics", "tag_topics")]
        return dict(zip(token_names(problem), np.concatenate(moves).tolist(), strict=True))
    parts: dict[str, int] = {}
    for name, table in draws.items():
        if name in Parameters._fields and table.shape[-1] == 1:
            continue  # A distribution over one type is always 1.
        rows, axis = (table.swapaxes(1, 2), "column") if name.startswith("topic_") else (table, "row")
        changes = (rows[1:] != rows[:-1]).any(axis=-1).sum(axis=0)
        parts |= {f"{axis} {i} of {name}": int(changes[i]) for i in np.flatnonzero(rows[0].any(axis=-1))}
    return parts


def _sizes(problem: Problem) -> list[tuple[str, int]]:
    return [("word", len(problem.corpus.words)), ("tag", len(problem.corpus.tags))]
