"""The Dirichlet priors of the joint topic model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kensan.inputs.errors import InputError

type Concentration = float | NDArray[np.float64]

PRIOR_NAMES = ("alpha", "beta", "gamma")


def as_concentration(name: str, value: ArrayLike) -> Concentration:
    """A positive float, or a read-only vector of them."""
    try:
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or a list of numbers, not {value!r}.") from None
    if array.ndim > 1:
        raise InputError(f"{name} must be a number or a flat list, not an array of shape {array.shape}.")
    bad = array[~((array > 0) & (array < np.inf))]
    if bad.size:
        raise InputError(f"{name} must be positive and finite, not {bad[0]}.")
    array.flags.writeable = False
    return array if array.ndim else float(array)


@dataclass(frozen=True, eq=False)
class Priors:
    """Per-component concentrations: one number for all, or one for each topic, word type or tag type."""

    alpha: Concentration
    beta: Concentration
    gamma: Concentration

    def __post_init__(self) -> None:
        for name in PRIOR_NAMES:
            object.__setattr__(self, name, as_concentration(name, getattr(self, name)))

    def check_sizes(self, n_topics: int, n_word_types: int, n_tag_types: int) -> None:
        sizes = {"topic": n_topics, "word type": n_word_types, "tag type": n_tag_types}
        for name, (kind, size) in zip(PRIOR_NAMES, sizes.items(), strict=True):
            value = getattr(self, name)
            if not isinstance(value, float) and len(value) != size:
                raise InputError(f"{name} has {len(value)} values, but needs one for each {kind}: {size}.")
