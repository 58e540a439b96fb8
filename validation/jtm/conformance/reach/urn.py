"""The urn test. If a corpus comes from the model and its topics from its posterior, both come from the model.

Read the tokens in any fixed order. Each one's topic then follows the Gibbs weights of the tokens before it
alone, as in Pólya's urn. So the chance of any event is known at every token, with nothing to estimate.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.jit import jit
from kensan.reference.jtm.collapsed import Counts, with_priors
from kensan.validation.jtm.conformance.reach.bets import (
    Bet,
    best_of,
    bet_on_events,
    bet_on_labels,
    bet_on_lags,
)
from kensan.validation.jtm.conformance.reach.designs import Trial, wrapping_point
from kensan.validation.jtm.problem import Problem

#: In the order of the bits in `_read`.
EVENTS = (
    "in the upper half of the topics",
    "in the first topic",
    "in the last topic",
    "in the last sixteenth of the topics",
    "in a topic of odd number",
    "in a topic that their document already has",
    "in a topic that their document has just once",
    "in their document's commonest topic",
    "in a topic that their document has on the other side (words or tags)",
    "in a topic that their type already has",
    "in a topic that their type has just once",
    "in their type's commonest topic",
    "in a topic that both their document and their type have",
    "in a topic new to both their document and their type",
    "in a topic of more than average size",
    "in a topic that is still empty",
    "in the topic of their neighbour",
    "in a topic of the neighbouring document",
    "in their likeliest topic",
    "in a topic under a twentieth as likely as the likeliest",
    "in a topic under a thousandth as likely as the likeliest",
    "in a topic of the document whose number is the same in a narrower integer",
    "in a topic of the type whose id is the same in a narrower integer",
)
_N_EVENTS = len(EVENTS)
_MIN_TOKENS_FOR_LAGS = 2000


def bet_on_topics(trial: Trial, topics: NDArray[np.int64], slack: float, tags: bool = True) -> Bet:
    """Forwards and backwards, since a token is judged only against those that were read before it.

    The words alone come from LDA, so the `tags` can be left out.
    """
    problem, bets = trial.problem, []
    order = trial.reading if tags else trial.reading[~problem.is_tag[trial.reading]]
    corpus, is_tag = problem.corpus, problem.is_tag[order]
    # A tag's id is counted from the end of the words'.
    ids, first = np.concatenate([corpus.words.ids, corpus.tags.ids])[order], is_tag * corpus.words.n_types
    wraps = np.where(is_tag, wrapping_point(corpus.tags.n_types), wrapping_point(corpus.words.n_types))
    twins = np.where(
        ids ^ wraps < np.where(is_tag, corpus.tags.n_types, corpus.words.n_types), first + (ids ^ wraps), -1
    )
    documents = _rows(problem.documents[order], problem.documents[order] ^ wrapping_point(corpus.n_documents))
    tokens = (
        documents,
        _rows(first + ids, twins),
        is_tag.astype(np.int64),
        problem.type_priors[first + ids],
        topics[order],
    )
    strata, alpha = _strata(documents[:, 0], is_tag), np.full(problem.n_topics, problem.priors.alpha)
    for step in (-1, 1):
        chances, happened, by_topic = _read(
            *(each[::step].copy() for each in tokens), alpha, problem.total_priors
        )
        backwards = {name: members[::step] for name, members in strata.items()}
        bets.append(bet_on_events(EVENTS, chances, happened, backwards, slack))
    bets.append(bet_on_labels(by_topic, np.bincount(topics[order], minlength=problem.n_topics), slack))
    residuals = happened[:, 0] - chances[:, 0]
    streams = {"words": residuals[~is_tag]} | ({"tokens": residuals} if is_tag.any() else {})
    bets += [
        bet_on_lags(name, each, slack) for name, each in streams.items() if len(each) >= _MIN_TOKENS_FOR_LAGS
    ]
    return best_of(bets)


def _rows(ids: NDArray[np.integer], twins: NDArray[np.integer]) -> NDArray[np.intp]:
    """Each token's row in a table of the ids in use, and its twin's. Row 0 stays empty."""
    rows = np.zeros(max(ids.max(), twins.max()) + 2, np.intp)
    rows[ids] = 1
    rows *= rows.cumsum()
    return np.column_stack([rows[ids], rows[twins]])


def _strata(documents: NDArray[np.intp], is_tag: NDArray[np.bool_]) -> dict[str, NDArray[np.bool_]]:
    runs, places = 2 * documents + is_tag, np.arange(len(documents))
    lengths = np.bincount(runs)
    position = places - (np.cumsum(lengths) - lengths)[runs]
    return {
        "words": ~is_tag,
        "tags": is_tag,
        "tokens": np.ones_like(is_tag),
        "documents' first tokens": position == 0,
        "tokens in the last quarter of a document": 4 * (position + 1) > 3 * lengths[runs],
        "tokens in the last tenth of the corpus": 10 * places >= 9 * len(places),
    }


@jit(cache=True, error_model="numpy", fastmath={"reassoc"})
def _read(
    documents: NDArray[np.intp],
    types: NDArray[np.intp],
    sides: NDArray[np.int64],
    type_priors: NDArray[np.float64],
    topics: NDArray[np.int64],
    alpha: NDArray[np.float64],
    total_priors: NDArray[np.float64],
) -> tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.float64]]:
    """By token and event, its chance given the earlier tokens and whether it happened; each topic's sum."""
    n_tokens, n_topics = len(topics), len(alpha)
    chances = np.zeros((n_tokens, _N_EVENTS), np.float32)
    happened = np.empty((n_tokens, _N_EVENTS), np.bool_)
    by_document = np.zeros((documents.max() + 1, 2, n_topics), np.int32)
    by_type, totals = np.zeros((types.max() + 1, n_topics), np.int32), np.zeros((2, n_topics), np.int32)
    top_of_document, top_of_type = np.zeros(len(by_document), np.int32), np.zeros(len(by_type), np.int32)
    weights, events, seen = np.empty(n_topics), np.empty(n_topics, np.int32), np.zeros(2, np.int64)
    neighbour = last_document = documents[0, 0]
    by_topic = np.zeros(n_topics)
    for i in range(n_tokens):
        d, twin_document, v, twin_type = documents[i, 0], documents[i, 1], types[i, 0], types[i, 1]
        side, topic, previous = sides[i], topics[i], topics[i - 1] if i else -1
        if d != last_document:
            neighbour, last_document = last_document, d
        prior, total_prior, whole, most = type_priors[i], total_priors[side], 0.0, 0.0
        for k in range(n_topics):
            n_dk = by_document[d, 0, k] + by_document[d, 1, k]
            weights[k] = (n_dk + alpha[k]) * (by_type[v, k] + prior) / (totals[side, k] + total_prior)
            whole += weights[k]
        for k in range(n_topics):
            most = max(most, weights[k])
            by_topic[k] += weights[k] / whole
        document_top, type_top, average = top_of_document[d], top_of_type[v], seen[side] // n_topics
        for k in range(n_topics):
            n_dk, n_kv = by_document[d, 0, k] + by_document[d, 1, k], by_type[v, k]
            events[k] = (
                (2 * k >= n_topics)
                | (k == 0) << 1
                | (k == n_topics - 1) << 2
                | (16 * (k + 1) > 15 * n_topics) << 3
                | (k & 1) << 4
                | (n_dk > 0) << 5
                | (n_dk == 1) << 6
                | (n_dk == document_top) << 7
                | (by_document[d, 1 - side, k] > 0) << 8
                | (n_kv > 0) << 9
                | (n_kv == 1) << 10
                | (n_kv == type_top) << 11
                | (min(n_dk, n_kv) > 0) << 12
                | (n_dk + n_kv == 0) << 13
                | (totals[side, k] > average) << 14
                | (totals[side, k] == 0) << 15
                | (k == previous) << 16
                | (by_document[neighbour, 0, k] > 0) << 17
                | (weights[k] == most) << 18
                | (weights[k] * 20 < most) << 19
                | (weights[k] * 1000 < most) << 20
                | (by_document[twin_document, 0, k] > 0) << 21
                | (by_type[twin_type, k] > 0) << 22
            )
        for event in range(_N_EVENTS):
            mass = 0.0
            for k in range(n_topics):
                mass += weights[k] if events[k] & 1 << event else 0.0
            chances[i, event], happened[i, event] = mass / whole, events[topic] >> event & 1
        by_document[d, side, topic] += 1
        by_type[v, topic] += 1
        totals[side, topic] += 1
        seen[side] += 1
        top_of_document[d] = max(document_top, by_document[d, 0, topic] + by_document[d, 1, topic])
        top_of_type[v] = max(type_top, by_type[v, topic])
    return chances, happened, by_topic


def bet_on_counts(problem: Problem, tables: Counts, slack: float, rng: np.random.Generator) -> Bet:
    """Counts do not say which token has which topic, but each row of each table is an urn of its own."""
    return best_of(list(_row_bets(problem, tables, slack, rng)))


def _row_bets(problem: Problem, tables: Counts, slack: float, rng: np.random.Generator) -> Iterator[Bet]:
    words = (("tokens", "document", "topic"), ("words", "topic", "type"), ("tags", "topic", "type"))
    for (table, prior), (tokens, row, column) in zip(with_priors(tables, problem.priors), words, strict=True):
        if not table.any():
            continue
        cells = rng.permutation(np.repeat(np.arange(table.size), table.ravel()))
        cells = cells[np.argsort(cells // table.shape[1], kind="stable")]
        (rows, columns), a = np.divmod(cells, table.shape[1]), np.broadcast_to(prior, table.shape[1])
        first = rows.searchsorted(rows)

        def before(values: NDArray[np.generic], first: NDArray[np.intp] = first) -> NDArray[np.float64]:
            """The sum over the row's earlier tokens."""
            running = np.cumsum(values, dtype=float) - values
            return running - running[first]

        by_cell = np.argsort(cells, kind="stable")
        repeats = np.empty(len(cells))
        repeats[by_cell] = np.arange(len(cells)) - cells[by_cell].searchsorted(cells[by_cell])
        read, upper = before(np.ones(len(cells))), 2 * np.arange(len(a)) >= len(a)
        events = {
            f"of a {column} that their {row} already has": (
                read + before(a[columns] * (repeats == 0)),
                repeats > 0,
            ),
            f"of the same {column} as another of their {row}": (
                np.roll(repeats + 1 + a[columns], 1) * (read > 0),
                (np.roll(cells, 1) == cells) & (read > 0),
            ),
        }
        if column == "topic":
            events[EVENTS[0]] = before(upper[columns]) + a[upper].sum(), upper[columns]
        masses, happened = (np.column_stack(each) for each in zip(*events.values(), strict=True))
        chances = (masses / (read + a.sum())[:, None]).astype(np.float32)
        yield bet_on_events(list(events), chances, happened, {tokens: np.ones(len(cells), bool)}, slack)
