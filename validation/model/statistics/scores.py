"""Scores that have a mean of zero over draws of the posterior, and say what is wrong when they do not."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from kensan.inputs.parameters import Array
from kensan.validation.model.density import variables
from kensan.validation.model.density.factors import names_in, total
from kensan.validation.model.density.graphs import Values, count, take
from kensan.validation.model.statistics.moves import FEW, Mover, Point, Whole

#: A move that gains this much log density comes from far out in a tail.
_TAIL = 5.0
_MAX_TERMS, _MAX_PAIRS = 96, 256
_SELF_CONTAINED = (variables.PLAIN, variables.POSITIVE, variables.UNIT, variables.SIMPLEX)


class Score(NamedTuple):
    """In each text, ``{}`` stands for the variable, or for one element of it."""

    label: str
    #: What a mean above zero says, and one below.
    high: str
    low: str

    def of(self, subject: str) -> "Score":
        return Score(*(text.replace("{}", subject) for text in self))


SHIFT = Score("shift of {}", "{} is shifted up", "{} is shifted down")
WIDTH = Score("width of {}", "{} is too wide", "{} is too narrow")
_TAILS = Score("tails of {}", "{} is too wide in its tails", "{} is too narrow in its tails")
_IMPOSSIBLE = Score(
    "support of {}", "{} takes values that the model rules out", "{} is too seldom impossible"
)
_AGREEMENTS = [
    Score(
        f"agreement of {{}} with {whom}",
        f"{{}} is wrongly coupled to {whom}: they agree too often",
        f"{{}} is wrongly coupled to {whom}: they agree too seldom",
    )
    for whom in ("its other elements", "the element before")
]


def _weight_of(what: str) -> Score:
    return Score(
        f"weight of {what} in {{}}",
        f"{{}} gives too little weight to {what}",
        f"{{}} gives too much weight to {what}",
    )


class Scorer(Protocol):
    """Scores one of its `elements` in each state. A score lies between -1 and 1, or nearly."""

    #: The variables that it tests, and all those that it reads.
    tested: tuple[str, ...]
    names: frozenset[str]
    subject: str
    #: How many there are to choose from, and their labels if each is to be tested on its own.
    size: int
    elements: list[str]
    scores: list[Score]
    #: This many of the scores, from the first, are also tested for each element.
    by_element: int

    def __call__(self, values: Values, elements: Whole, rng: np.random.Generator) -> Array: ...


class Conditional:
    """Holds each element of a variable against its distribution given everything else."""

    def __init__(self, mover: Mover, examples: Values) -> None:
        self.mover, self.names, self.size = mover, mover.names, mover.size
        self.tested: tuple[str, ...] = (mover.name,)
        self.subject = mover.name
        self.elements = mover.labels if mover.size > 1 else []
        choices = mover.choices or range(0)
        few = 0 < len(choices) <= FEW
        self.values = list(choices) if few else [*choices[:1], *choices[-1:]]
        self.agreements = few and mover.size > 1
        self.scores = [SHIFT, WIDTH, _TAILS, _IMPOSSIBLE, *_AGREEMENTS * self.agreements]
        self.scores += [
            Score(f"share of {k} in {{}}", f"{{}} is {k} too often", f"{{}} is {k} too seldom")
            for k in self.values
        ]
        self.by_element = len(self.scores) + len(mover.factors)
        self.scores += [_weight_of(factor.label) for factor in mover.factors]
        self._calibrate(examples)

    def __call__(self, values: Values, elements: Whole, rng: np.random.Generator) -> Array:
        here, moves = self.mover.around(values, elements, rng)
        parts, rows = self._parts(here), np.arange(len(elements))
        x = self.mover.coordinates(values)
        present, before = x[elements, rows], x[elements - 1, rows]
        found = np.zeros((len(self.scores), len(elements)))
        found[3] = here.level == -np.inf
        plain = len(self.scores) - len(parts)
        for weight, distance, end in moves:
            gain, after = np.where(weight > 0, end.level - here.level, 0), present + distance
            found[0] -= weight * np.sign(np.where(weight > 0, distance, 0))
            found[1] += weight * _squashed(gain)
            found[2] += weight * np.sign(gain) * (abs(gain) > _TAIL)
            if self.agreements:
                found[4] += weight * _squashed(
                    ((x == present).sum(0) - 1 - (x == after).sum(0)) / self.size * 6
                )
                found[5] += weight * (1.0 * (before == present) - (before == after))
            for row, value in enumerate(self.values, start=plain - len(self.values)):
                found[row] += weight * (1.0 * (present == value) - (after == value))
            # Unlike clip, these turn the NaN of a move with no weight into a number.
            found[plain:] += weight * np.fmin(np.fmax((self._parts(end) - parts) / self.scales, -1), 1)
        return found

    def _parts(self, point: Point) -> Array:
        """Each factor, and then single terms of them: a loop that stops short shows best in its last term."""
        sums = [terms.sum(axis=0, keepdims=True) for terms in point.terms]
        return np.concatenate(
            [*sums, *(t[chosen] for t, chosen in zip(point.terms, self.terms, strict=True))]
        )

    def _calibrate(self, examples: Values) -> None:
        """Finds the terms that a move changes, and by how much it usually does."""
        rng, rows = np.random.default_rng(0), 768
        values = take(self.mover.needed(examples), np.linspace(0, count(examples) - 1, rows).astype(int))
        with np.errstate(all="ignore"):
            here, moves = self.mover.around(values, np.arange(rows) % self.size, rng)
            self.terms: list[Any] = []
            for number, (factor, terms) in enumerate(zip(self.mover.factors, here.terms, strict=True)):
                changes = sum(abs(end.terms[number] - terms) * weight > 1e-9 for weight, _, end in moves)
                changed = (
                    np.flatnonzero(np.any(changes, axis=-1)) if moves and len(terms) > 1 else np.arange(0)
                )
                half = _MAX_TERMS // 2
                self.terms.append(np.union1d(changed[:half], changed[-half:]))
                self.scores += [_weight_of(f"term {i} of {factor.label}") for i in self.terms[-1]]
            parts = self._parts(here)
            squares, weights = np.zeros((2, len(parts)))
            for weight, _, end in moves:
                change = np.clip(np.nan_to_num(self._parts(end) - parts), -10, 10)
                squares, weights = squares + change**2 @ weight, weights + (abs(change) > 1e-9) @ weight
        self.scales = np.maximum(2 * np.sqrt(squares / (weights + 1e-9)), 1e-4)[:, None]


class Coupling:
    """Moves two continuous elements at once, along a diagonal and across it."""

    by_element = 1

    def __init__(self, first: Mover, second: Mover) -> None:
        self.movers = first, second
        self.factors = list(dict.fromkeys([*first.factors, *second.factors]))
        self.tested: tuple[str, ...] = (first.name, second.name)
        self.names = names_in(self.factors)
        pairs = np.indices((first.size, second.size)).reshape(2, -1)
        self.pairs = pairs[:, pairs[0] < pairs[1]] if first is second else pairs
        self.size = self.pairs.shape[1]
        self.subject = (
            f"the elements of {first.name}" if first is second else f"{first.name} and {second.name}"
        )
        few = 1 < self.size <= _MAX_PAIRS
        self.elements = [f"{first.labels[i]} and {second.labels[j]}" for i, j in self.pairs.T] if few else []
        wrong = "{} are wrongly coupled: their correlation is too "
        self.scores = [Score("coupling of {}", wrong + "high", wrong + "low")]

    def __call__(self, values: Values, elements: Whole, rng: np.random.Generator) -> Array:
        chosen, rows = self.pairs[:, elements], np.arange(len(elements))
        origins = {mover: mover.coordinates(values) for mover in self.movers}

        def level(*signs: int) -> Array:
            moved, trusted, there, volume = dict(origins), np.ones(len(rows), bool), values, 0.0
            for mover, element, sign in zip(self.movers, chosen, signs, strict=True):
                moved[mover] = mover.moved(moved[mover], element, sign * mover.step[element])
                trusted &= mover.trusts(moved[mover][element, rows])
            for mover, coordinates in moved.items():
                there, own_volume = mover.place(there, coordinates)
                volume = volume + own_volume
            return np.where(trusted, total(self.factors, there) + volume, np.nan)

        here, found = level(0, 0), np.zeros(len(elements))
        for signs in product((-1, 1), repeat=2):
            gain = level(*signs) - here
            found += np.where(np.isfinite(gain), np.prod(signs) * expit(gain) * _squashed(gain), 0)
        return found[None]


def couplings(movers: Sequence[Mover]) -> list[Coupling]:
    free = [m for m in movers if not m.choices and m.variable.coordinates in _SELF_CONTAINED]
    pairs = (Coupling(a, b) for a, b in combinations_with_replacement(free, 2) if b.name in a.names)
    return [coupling for coupling in pairs if coupling.size]


def _squashed(gain: Array) -> Array:
    return np.clip(gain / 3, -1, 1)
