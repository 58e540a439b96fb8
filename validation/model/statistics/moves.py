"""Reversible moves of one element of a variable, with everything else held still.

A move from x to x' has a weight w(x, x') such that p(x) w(x, x') = p(x') w(x', x). Over draws of p, each move
is then as heavy as its reverse, and any score that changes sign with the direction has a mean of zero.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from kensan.inputs.parameters import Array
from kensan.validation.model.density.factors import Factor, names_in, touching
from kensan.validation.model.density.graphs import Values, count, flat, spread, take
from kensan.validation.model.density.variables import SIMPLEX, Variable

type Whole = NDArray[np.int64]

#: Up to this many values, a discrete element is moved to each of them.
FEW = 12
#: The length of a continuous move, in standard deviations of the element's conditional.
_SHORTEST, _LONGEST = 0.8, 2.4


class Point(NamedTuple):
    #: The log density, in the coordinates of the move.
    level: Array
    #: Each factor's terms by states.
    terms: list[Array]


class Move(NamedTuple):
    weight: Array
    distance: Any
    end: Point


class Mover:
    """Moves one variable. Its calls take a state and an element for each row."""

    def __init__(
        self, variable: Variable, factors: Sequence[Factor], choices: range | None, examples: Values
    ) -> None:
        self.variable, self.name, self.choices = variable, variable.name, choices
        self.factors = touching(factors, self.name)
        self.names = names_in(self.factors) | {self.name}
        #: Values for any variable that the states lack, so that such states can still be measured.
        self.stand_ins = take({name: examples[name] for name in self.names}, [0])
        self.shape = self.coordinates(examples, flatten=False).shape[:-1]
        self.labels = variable.labels(self.shape)
        self.size = len(self.labels)
        #: For each element, the usual standard deviation of its conditional; if discrete, of the examples.
        self.step = self._usual_steps(self.needed(examples))

    def needed(self, values: Values) -> Values:
        return {name: values.get(name, stand_in) for name, stand_in in self.stand_ins.items()}

    def coordinates(self, values: Values, flatten: bool = True) -> Any:
        with np.errstate(all="ignore"):
            found = self.variable.coordinates.forward(values[self.name], self.stand_ins | values)
        return flat(found) if flatten else found

    def position(self, values: Values) -> Array:
        """Where each continuous element lies, in its usual steps."""
        if self.variable.coordinates is SIMPLEX:
            return logit(flat(values[self.name])) / self.step[:, None]
        return self.coordinates(values) / self.step[:, None]

    def place(self, values: Values, coordinates: Any) -> tuple[Values, Any]:
        """The states with the variable at these `coordinates`, and the log volume there."""
        x, volume = self.variable.coordinates.backward(coordinates.reshape(*self.shape, -1), values)
        return values | {self.name: x}, volume

    def moved(self, coordinates: Any, elements: Whole, distance: Any) -> Any:
        rows = np.arange(len(elements))
        found = spread(coordinates, len(rows)).copy()
        found[elements, rows] += distance
        if self.variable.fixed_total:
            width = self.shape[-1]
            found[elements - elements % width + (elements + 1) % width, rows] -= distance
        return found

    def trusts(self, coordinate: Any) -> NDArray[np.bool_]:
        low, high = (self.choices[0], self.choices[-1]) if self.choices else self.variable.coordinates.trusted
        return (low <= coordinate) & (coordinate <= high)

    def at(self, values: Values, coordinates: Any, elements: Whole, distance: Any) -> Point:
        there, volume = self.place(values, self.moved(coordinates, elements, distance))
        terms = [flat(factor.terms(there)) for factor in self.factors]
        level = sum(each.sum(axis=0) for each in terms) + volume
        return Point(np.where(np.isnan(level), -np.inf, level), terms)

    def around(self, values: Values, elements: Whole, rng: np.random.Generator) -> tuple[Point, list[Move]]:
        coordinates = self.coordinates(values)
        present = coordinates[elements, np.arange(len(elements))]
        at = partial(self.at, values, coordinates, elements)
        here = at(0)
        if not self.choices:
            moves = self._continuous(at, here, self.step[elements], rng)
        elif len(self.choices) <= FEW:
            moves = self._to_every_value(at, here, present, self.choices)
        else:
            longest = np.maximum(3 * self.step[elements], 3)
            far = (2 * (longest / 2) ** rng.random(len(elements))).astype(np.int64)
            ends = [(distance, at(distance)) for distance in (-1, 1, -far, far)]
            moves = [Move(expit(end.level - here.level) / 2, distance, end) for distance, end in ends]
        sound = np.isfinite(here.level) & self.trusts(present)
        for weight, distance, end in moves:
            weight[~(sound & np.isfinite(end.level) & self.trusts(present + distance) & (weight > 0))] = 0
        return here, moves

    @staticmethod
    def _to_every_value(at: Any, here: Point, present: Whole, choices: range) -> list[Move]:
        """With the weights of a Gibbs update."""
        turns = range(1, len(choices))
        distances = [
            (present - choices.start + turn) % len(choices) + choices.start - present for turn in turns
        ]
        ends = [at(distance) for distance in distances]
        weights = softmax([here.level, *(end.level for end in ends)], axis=0)
        return list(map(Move, weights[1:], distances, ends))

    def widths(self, values: Values, elements: Whole) -> Array:
        """The standard deviation of each row's conditional, by its curvature, in usual steps."""
        if not self.names <= values.keys():
            return np.ones(len(elements))
        at = partial(self.at, values, self.coordinates(values), elements)
        return self._width(at, 0, at(0).level, self.step[elements]) / self.step[elements]

    @staticmethod
    def _width(at: Any, distance: Any, level: Array, usual: Array) -> Array:
        bend = 2 * level - at(distance + usual).level - at(distance - usual).level
        return usual * np.where((bend > 0) & (bend < np.inf), np.clip(bend**-0.5, 1e-4, 30), 1)

    def _continuous(self, at: Any, here: Point, usual: Array, rng: np.random.Generator) -> list[Move]:
        """With Barker's weights. The length suits the curvature, so it must suit the far end as well."""
        stretch = _SHORTEST * (_LONGEST / _SHORTEST) ** rng.random(len(usual))
        length, moves = stretch * self._width(at, 0, here.level, usual), []
        for distance in (-length, length):
            end = at(distance)
            from_there = length / self._width(at, distance, end.level, usual)
            reversible = (from_there >= _SHORTEST) & (from_there <= _LONGEST)
            moves.append(Move(expit(end.level - here.level) * reversible, distance, end))
        return moves

    def _usual_steps(self, examples: Values) -> Array:
        coordinates = self.coordinates(examples)
        if self.choices:
            return coordinates.std(axis=1)
        each = int(np.clip(2048 // self.size, 5, 63))
        values = take(examples, np.linspace(0, count(examples) - 1, each * self.size).astype(int))
        elements, step = np.tile(np.arange(self.size), each), np.ones(self.size)
        coordinates = self.coordinates(values)
        with np.errstate(all="ignore"):
            here = self.at(values, coordinates, elements, 0).level
            for largest in (100, 100, 100, 30, 10, 3, 2, 1.5):
                ends = [self.at(values, coordinates, elements, s * step[elements]).level for s in (-1, 1)]
                bend = np.nan_to_num(abs(2 * here - sum(ends)), nan=1.0, posinf=1e300)
                step *= np.clip(np.median(bend.reshape(each, -1), axis=0) ** -0.5, 1 / largest, largest)
        return step

    def sweep(self, values: Values, boldness: float, rng: np.random.Generator) -> Values:
        """A Metropolis update of every element, with steps of up to `boldness` times the usual."""
        rows = count(values)
        coordinates = spread(self.coordinates(values), rows)
        level = _penalised(self.at(values, coordinates, np.zeros(rows, int), 0))
        for element in range(self.size):
            elements, usual = np.full(rows, element), self.step[element]
            distance = rng.standard_normal(rows) * boldness ** rng.uniform(-0.5, 1, rows)
            if self.choices:
                distance = (np.sign(distance) * np.ceil(abs(distance) * max(usual, 0.5))).astype(np.int64)
            else:
                distance *= 2 * usual
            proposed = _penalised(self.at(values, coordinates, elements, distance))
            better = np.log(rng.random(rows)) <= proposed - level
            better &= self.trusts(coordinates[element] + distance)
            coordinates = self.moved(coordinates, elements, distance * better)
            level = np.where(better, proposed, level)
        return self.place(values, coordinates)[0]


def _penalised(point: Point) -> Array:
    """Finite everywhere, and lower the more terms are impossible, so that a chain can find its way in."""
    impossible = sum((~np.isfinite(terms)).sum(axis=0) for terms in point.terms)
    return np.where(np.isfinite(point.level), point.level, -1e300 * (1 + impossible))
