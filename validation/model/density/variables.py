"""A free variable, and the coordinates in which it can be moved without leaving its support."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, logit

from kensan.inputs.parameters import Array
from kensan.validation.core.gaps import entry_label
from kensan.validation.model.density.graphs import Values, flat

_TINY, _NEARLY_ONE = np.finfo(float).tiny, np.nextafter(1.0, 0.0)
#: Further out, a program in single precision rounds a value to the edge of its support.
_FAR, _NEAR_AN_EDGE = 80.0, 12.0


class Coordinates(NamedTuple):
    """A map to unbounded numbers. Both directions are also given the other variables, for their bounds."""

    forward: Callable[[Any, Values], Array]
    #: Returns the value, and the log of the volume that a unit of these coordinates has there.
    backward: Callable[[Array, Values], tuple[Any, Any]]
    #: The coordinates that rounding leaves alone.
    trusted: tuple[float, float] = (-np.inf, np.inf)
    #: Brings back a value that rounding has put on the edge of the support.
    inside: Callable[[Array], Array] = lambda x: x


def _from_logs(logs: Array, _: Values) -> tuple[Array, Array]:
    weights = np.exp(logs - logs.max(axis=-2, keepdims=True))
    shares = weights / weights.sum(axis=-2, keepdims=True)
    return shares, flat(np.log(shares)).sum(axis=0)


def _off_zero(x: Array) -> Array:
    return np.where(x == 0, _TINY, x)


def _normalised(x: Array) -> Array:
    totals = x.sum(axis=-2, keepdims=True)
    return np.minimum(_off_zero(x) / np.where(abs(totals - 1) < 1e-4, totals, 1), np.maximum(x, _NEARLY_ONE))


PLAIN = Coordinates(lambda x, _: x, lambda u, _: (u, 0.0))
POSITIVE = Coordinates(
    lambda x, _: np.log(x), lambda u, _: (np.exp(u), flat(u).sum(axis=0)), (-_FAR, _FAR), _off_zero
)
UNIT = Coordinates(
    lambda x, _: logit(x),
    lambda u, _: (expit(u), flat(log_expit(u) + log_expit(-u)).sum(axis=0)),
    (-_FAR, _NEAR_AN_EDGE),
    lambda x: np.where(x == 1, _NEARLY_ONE, _off_zero(x)),
)
#: A step scales one component against all the others, so that each has a coordinate of its own.
SIMPLEX = Coordinates(lambda x, _: np.log(x), _from_logs, (-_FAR, _FAR), _normalised)
INTERVAL_TRUSTED = (-_NEAR_AN_EDGE, _NEAR_AN_EDGE)


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    shape: tuple[int, ...]
    discrete: bool
    coordinates: Coordinates = PLAIN
    #: The last axis holds counts with a fixed total, so no element can change alone.
    fixed_total: bool = False
    #: Its density was written by hand, and may be finite where the variable cannot be.
    custom: bool = False

    @property
    def size(self) -> int:
        return prod(self.shape)

    def labels(self, shape: tuple[int, ...] | None = None) -> list[str]:
        """Of its elements or, where they have another `shape`, of its coordinates."""
        if shape is None or shape == self.shape:
            return [entry_label(self.name, index) for index in np.ndindex(self.shape)]
        return [f"{self.name} (coordinate {number})" for number in range(prod(shape))]

    def cleaned(self, x: NDArray[Any]) -> NDArray[Any]:
        return x.astype(np.int64) if self.discrete else self.coordinates.inside(x.astype(float))
