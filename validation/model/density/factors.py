"""A log density as a sum of factors, so that a change of one variable costs only the factors that hold it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.inputs.parameters import Array
from kensan.validation.model.density.graphs import Values, count, flat, spread, take

#: The numbers that an array may hold and still stay in the processor's cache, about.
_CACHED = 60_000


@dataclass(frozen=True, eq=False)
class Factor:
    #: What a report calls it: "the prior of mu".
    label: str
    #: The variables that it depends on, observed ones included.
    names: frozenset[str]
    #: The log of each of its terms, before they are summed.
    terms: Callable[[Values], Array]
    #: The derivative of their sum in one variable. A factor that is already an integral has none.
    gradient: Callable[[Values, str], Array] | None = None
    #: The variable whose distribution it is.
    owner: str | None = None


def touching(factors: Iterable[Factor], *names: str) -> list[Factor]:
    return [factor for factor in factors if not factor.names.isdisjoint(names)]


def names_in(factors: Iterable[Factor]) -> frozenset[str]:
    return frozenset().union(*(factor.names for factor in factors))


def total(factors: Sequence[Factor], values: Values) -> Array:
    """Their sum for each state. It is minus infinity wherever it is not defined."""
    with np.errstate(all="ignore"):
        found = sum((flat(factor.terms(values)).sum(axis=0) for factor in factors), np.zeros(count(values)))
    return np.where(np.isnan(found), -np.inf, found)


def chunk_size(values: Mapping[str, NDArray[Any]]) -> int:
    return int(np.clip(_CACHED // max(len(flat(x)) for x in values.values()), 64, 4096))


def totals(factors: Sequence[Factor], values: Values) -> Array:
    """Factors by states, for any number of states."""
    size = chunk_size(values)
    chunks = [take(values, slice(start, start + size)) for start in range(0, count(values), size)]
    return np.array([np.concatenate([total([factor], chunk) for chunk in chunks]) for factor in factors])


def gradient(factors: Sequence[Factor], values: Values, name: str) -> Array:
    parts = [factor.gradient(values, name) for factor in touching(factors, name) if factor.gradient]
    return spread(sum(parts, np.zeros(values[name].shape)), count(values))
