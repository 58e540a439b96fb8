"""What one chain on one fixture shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kensan.reference.jtm.collapsed import Parameters
from kensan.validation.core.batch_means import BATCHES, Means
from kensan.validation.jtm.conformance import quantities
from kensan.validation.jtm.conformance.fixtures import Fixture
from kensan.validation.jtm.conformance.forms import Draws, count_moves, with_psi
from kensan.validation.jtm.conformance.states import StateSpace, state_space

#: Batches count as independent when each is this many times the slowest autocorrelation time.
BATCH_LENGTH = 8
MIN_MOVES = 50
#: The claim on the budget of a statistic that is aimed at a whole class of mistakes, where others have 1.
TARGETED = 40.0


@dataclass(frozen=True, eq=False)
class Chain:
    fixture: Fixture
    #: The quantities that every form of reply gives: the columns of `StateQuantities`.
    states: Means
    #: Those that are common enough for a t-test, then the others that this form of reply allows.
    tested: tuple[Means, ...]
    moves: dict[str, int]
    of_parameters: bool
    #: The share of the draws in each state of the fixture.
    visits: NDArray[np.float64]

    @property
    def stuck(self) -> frozenset[str]:
        return frozenset(name for name, count in self.moves.items() if count == 0)

    def mixes(self, merge: int = 1) -> bool:
        """Whether batches, merged so many to one, are long enough to be independent."""
        return min(self.moves.values()) >= MIN_MOVES and _independent(self.tested[0].merged(merge))

    def usable(self, merge: int = 1) -> list[Means]:
        """Topic labels and parameters may rightly move more slowly than the states, and are then left out."""
        return [merged for means in self.tested if _independent(merged := means.merged(merge))]


def observe(fixture: Fixture, draws: Draws, rng: np.random.Generator) -> Chain:
    space = state_space(fixture.problem)
    exact = quantities.state_quantities(space)
    states = space.locate(draws := with_psi(fixture.problem, draws, rng), rng)
    size = len(states) // BATCHES
    cells = states.reshape(BATCHES, size) + len(space.topics) * np.arange(BATCHES)[:, None]
    visits = np.bincount(cells.ravel(), minlength=BATCHES * len(space.topics)).reshape(BATCHES, -1) / size

    def on_fixture(names: Sequence[str]) -> list[str]:
        return [f"{name}, on the {fixture.name} corpus" for name in names]

    everything = Means(exact.names, exact.mean, exact.sd, visits @ exact.table, size)
    # The mean of a rare event is too skewed for a t-test, and a slow chain meets it on fewer separate
    # occasions. The factor of 100 already leaves room for the slight correlation of a good sampler.
    occasions = len(states) / max(1, np.median(everything.autocorrelation_time) - 3)
    max_skewness = np.sqrt(occasions / 100)
    common = abs(exact.skewness) <= max(max_skewness, abs(exact.skewness).min())
    names = np.array(exact.names)[common].tolist()
    weights = np.where(np.isin(names, list(quantities.SLOPES.values())), TARGETED, 1.0)
    tested = [
        Means(
            on_fixture(names),
            exact.mean[common],
            exact.sd[common],
            everything.batches[:, common],
            size,
            weights,
        )
    ]
    by_form = _parameters(space, draws) if "theta" in draws else _labels(space, draws)
    others = (*_whole_distribution(space, visits, size, max_skewness), *by_form)
    tested += [replace(means, names=on_fixture(means.names)) for means in others]
    moves = count_moves(fixture.problem, draws)
    return Chain(fixture, everything, tuple(tested), moves, "theta" in draws, visits.mean(axis=0))


def _whole_distribution(
    space: StateSpace, visits: NDArray[np.float64], size: int, max_skewness: float
) -> list[Means]:
    """Score each state by how far the chain's first half overshot it, then test that score on the second.

    This looks in every direction, as chi-square does, but stays valid when draws are correlated.
    """
    first, second = np.split(visits, 2)
    exact, one_visit = space.probabilities, 1 / (size * len(first))
    score = np.clip((first.mean(axis=0) - exact) / (exact + 20 * one_visit), -1, 1)[:, None]
    mean = exact @ score
    sd = np.sqrt(exact @ (score - mean) ** 2)
    if not sd > 0 or 2 * (exact @ ((score - mean) / sd) ** 3) ** 2 > max_skewness**2:
        return []
    return [
        Means(["score of the states that are visited too often"], mean, sd, second @ score, size, TARGETED)
    ]


def _labels(space: StateSpace, draws: Draws) -> list[Means]:
    """With a symmetric alpha every topic is equally likely, which no label-free quantity can show."""
    if space.labelled:
        return []
    n_topics, n_tokens = space.problem.n_topics, space.topics.shape[1]
    if "doc_topic" in draws:
        totals = draws["doc_topic"].reshape(BATCHES, -1, n_topics).sum(axis=1)
        size = len(draws["doc_topic"]) // BATCHES
    else:
        topics = np.hstack([draws["word_topics"], draws["tag_topics"]])
        totals = np.array([np.bincount(batch, minlength=n_topics) for batch in topics.reshape(BATCHES, -1)])
        size = len(topics) // BATCHES
    mean = n_tokens / n_topics
    squares = space.probabilities @ (space.counts.doc_topic.sum(axis=1) ** 2).mean(axis=1)
    names = [f"tokens in topic {k}" for k in range(n_topics)]
    return [
        Means(
            names, np.full(n_topics, mean), np.full(n_topics, np.sqrt(squares - mean**2)), totals / size, size
        )
    ]


def _parameters(space: StateSpace, draws: Draws) -> list[Means]:
    values: quantities.Values = {}
    for power in quantities.POWERS:
        values |= quantities.parameter_quantities(
            Parameters(*(draws[name] ** power for name in Parameters._fields)), power
        )
    series = np.column_stack(list(values.values()))
    batches = series.reshape(BATCHES, -1, len(values)).mean(axis=1)
    expected = quantities.expected_parameter_quantities(space)
    return [
        Means(list(values), expected, np.maximum(series.std(axis=0), 1e-3), batches, len(series) // BATCHES)
    ]


def _independent(means: Means) -> bool:
    return BATCH_LENGTH * float(means.autocorrelation_time.max()) <= means.batch_size
