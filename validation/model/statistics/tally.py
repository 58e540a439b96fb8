"""Adds up scores over many states, and tests that each has a mean of zero."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kensan.inputs.parameters import Array
from kensan.validation.core.batch_means import JointTest, Means
from kensan.validation.model.density.factors import chunk_size
from kensan.validation.model.density.graphs import Values, count, take
from kensan.validation.model.statistics.moves import Whole
from kensan.validation.model.statistics.scores import Coupling, Score, Scorer

#: Every score's variance counts this many more values of the largest size. A rare event that happens not to
#: occur would otherwise leave a mean that is small, but seems certain.
_UNSEEN = 12
_MAX_ROWS = 1_000_000


class Entry(NamedTuple):
    """One tested mean."""

    tested: tuple[str, ...]
    score: Score
    #: The score before it was given its subject, if it is over the whole variable.
    kind: Score | None = None


class Tally(NamedTuple):
    means: Means
    entries: list[Entry]

    def favouring(self, labels: Collection[str], weight: float) -> "Tally":
        """With that much more claim on the false-alarm budget for each of these scores."""
        weights = self.means.weights + weight * np.array([name in labels for name in self.means.names])
        return Tally(replace(self.means, weights=weights), self.entries)


class Evidence(JointTest):
    """A test of several tallies, which knows what each mean says.

    The scores labelled as in `suspects` share half of `level`, so they must have been picked on other states.
    """

    def __init__(self, tallies: Sequence[Tally], level: float, suspects: Collection[str] = ()) -> None:
        if suspects:
            others = sum(np.broadcast_to(each.means.weights, len(each.entries)).sum() for each in tallies)
            tallies = [each.favouring(suspects, others / len(suspects)) for each in tallies]
        super().__init__([each.means for each in tallies], level)
        self.entries = [entry for each in tallies for entry in each.entries]
        #: Each mean in its standard errors.
        self.z = self.observed / np.concatenate([each.means.standard_error for each in tallies])

    def findings(self, index: int | None = None) -> dict[str, Any]:
        return {**super().findings(index), "p_value": self.p_value}

    @property
    def suspects(self) -> list[str]:
        return [self.names[i] for i in self.ranking[:3]]

    def says(self, index: int) -> str:
        score = self.entries[index].score
        return score.high if self.observed[index] > 0 else score.low


def tallied(entries: list[Entry], sums: Array, squares: Array, number: float, weight: Any = 1.0) -> Tally:
    """From each batch's `sums`, and the `squares` of all `number` values."""
    size, sd = number / len(sums), np.sqrt((squares + _UNSEEN) / number)
    labels = [entry.score.label for entry in entries]
    return Tally(Means(labels, np.zeros(len(entries)), sd, sums / size, size, weight), entries)


def tally(
    scorers: Sequence[Scorer],
    states: Values,
    batches: Whole,
    seconds: float,
    rng: np.random.Generator,
    less: Values | None = None,
) -> list[Tally]:
    """Scores as many elements as the time allows. States of different `batches` must be independent.

    With `less`, the scores of those states are taken away, one for one.
    """
    claims = [0.3 if isinstance(scorer, Coupling) else 1.0 for scorer in scorers]
    end, found = time.process_time() + seconds, []
    # The smallest go first, and leave the time that they do not need.
    order = sorted(range(len(scorers)), key=lambda i: scorers[i].size)
    for place, i in enumerate(order):
        share = claims[i] / sum(claims[j] for j in order[place:])
        deadline = time.process_time() + share * (end - time.process_time())
        found += _tally(scorers[i], states, batches, deadline, rng, less)
    return found


def _tally(
    scorer: Scorer,
    states: Values,
    batches: Whole,
    deadline: float,
    rng: np.random.Generator,
    less: Values | None,
) -> list[Tally]:
    sides = [{name: side[name] for name in scorer.names} for side in (states, less) if side]
    number, width = count(states), int(batches.max()) + 1
    strides = -(-number // chunk_size(sides[0]))
    first_element = rng.integers(scorer.size, size=number)
    whole, apart = _Sums(len(scorer.scores), 1, width), _Sums(scorer.by_element, len(scorer.elements), width)
    rows = 0
    for turn in range(strides * scorer.size):
        chosen = np.arange(turn % strides, number, strides)
        elements, seed = (first_element[chosen] + turn // strides) % scorer.size, rng.integers(2**63)
        with np.errstate(all="ignore"):
            found, *other = (
                scorer(take(side, chosen), elements, np.random.default_rng(seed)) for side in sides
            )
        found -= sum(other)
        whole.add(found, 0 * elements, batches[chosen])
        if scorer.elements:
            apart.add(found[: scorer.by_element], elements, batches[chosen])
        rows += len(chosen)
        if rows >= _MAX_ROWS or time.process_time() > deadline:
            break
    entries = [Entry(scorer.tested, score.of(scorer.subject), score) for score in scorer.scores]
    singles = len(entries) - scorer.by_element
    weights = np.array([1.0] * scorer.by_element + [2 / max(singles, 2)] * singles)
    tallies = [tallied(entries, whole.sums, whole.squares, rows, weights)]
    if scorer.elements:
        scores = scorer.scores[: scorer.by_element]
        entries = [Entry(scorer.tested, score.of(each)) for each in scorer.elements for score in scores]
        tallies.append(tallied(entries, apart.sums, apart.squares, rows / scorer.size, 1 / scorer.size))
    return tallies


class _Sums:
    """Of each group's scores by batch, and of their squares."""

    def __init__(self, scores: int, groups: int, batches: int) -> None:
        self.groups = groups
        self.sums, self.squares = np.zeros((batches, groups * scores)), np.zeros(groups * scores)

    def add(self, found: Array, groups: Whole, batches: Whole) -> None:
        by_row = np.ascontiguousarray(found.T)
        cells = _indicator(batches * self.groups + groups, len(self.sums) * self.groups)
        self.sums += (cells @ by_row).reshape(self.sums.shape)
        self.squares += (_indicator(groups, self.groups) @ by_row**2).ravel()


def _indicator(places: Whole, size: int) -> Any:
    return sparse.csc_array((np.ones(len(places)), places, np.arange(len(places) + 1)), (size, len(places)))
