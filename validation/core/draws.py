"""Accounts of one posterior: someone's draws, or exact moments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array
from kensan.validation.core.gaps import entry_label
from kensan.validation.core.results import Result


@dataclass(frozen=True, eq=False)
class Sampled:
    """Draws of named quantities, each of shape (chain, draw, ...), from the source called `name`."""

    name: str
    quantities: Mapping[str, Any]
    divergences: int = 0

    def scalars(self) -> dict[str, Array]:
        """Every component under its own label, such as ``mean[0, 2]``, with shape (chain, draw)."""
        return by_label(self.quantities, leading_axes=2)


@dataclass(frozen=True, eq=False)
class Exact:
    """The true means of named quantities. Without their standard deviations, spreads are not compared."""

    name: str
    means: Mapping[str, Any]
    sds: Mapping[str, Any] | None = None

    def scalars(self) -> dict[str, Array]:
        """The mean of every component under its own label."""
        return by_label(self.means)


class Accounts(NamedTuple):
    """What a model gives ``kensan.compare``."""

    #: The draws under test, and then what they were compared with.
    sources: Sequence[Sampled | Exact]
    #: By the name of what each was compared with.
    results: Mapping[str, Result]
    #: Draws on Matplotlib axes, if the model has a better picture than the quantities' histograms.
    picture: Callable[[Any], object] | None = None


def read_draws(draws: Any, shapes: Mapping[str, tuple[int, ...]], name: str = "your sampler") -> Sampled:
    """Those of the variables in `shapes` that `draws` holds, which is a DataTree or a dict of arrays."""
    divergences = 0
    if groups := getattr(draws, "children", None):
        if "posterior" not in groups:
            raise InputError(f"draws has no posterior group, only {', '.join(groups)}.")
        divergences = int(np.sum(groups.get("sample_stats", {}).get("diverging", 0)))
        draws = groups["posterior"]
    if not isinstance(draws, Mapping):
        raise InputError(f"draws must be a DataTree or a dict of arrays, not a {type(draws).__name__}.")
    arrays: dict[str, Array] = {}
    for variable in (variable for variable in shapes if draws.get(variable) is not None):
        values, wanted = draws[variable], ", ".join(map(str, ("chain", "draw", *shapes[variable])))
        try:
            labelled = hasattr(values, "dims")
            array = np.asarray(values.transpose("chain", "draw", ...) if labelled else values, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{variable} must be numbers of shape ({wanted}): {error}") from None
        if array.ndim < 2 or array.shape[2:] != shapes[variable] or 0 in array.shape[:2]:
            raise InputError(f"{variable} must have the shape ({wanted}), not {array.shape}.")
        arrays[variable] = array
    if not arrays:
        raise InputError(f"draws holds none of {', '.join(shapes)}. It has {list(draws)!r:.200}.")
    if len(set((lengths := {variable: array.shape[:2] for variable, array in arrays.items()}).values())) > 1:
        raise InputError(f"The variables differ in their numbers of chains and draws: {lengths}.")
    return Sampled(name, arrays, divergences)


def by_label(quantities: Mapping[str, ArrayLike], leading_axes: int = 0) -> dict[str, Array]:
    arrays = {name: np.asarray(values, dtype=float) for name, values in quantities.items()}
    return {
        entry_label(name, index): values[..., *index]
        for name, values in arrays.items()
        for index in np.ndindex(values.shape[leading_axes:])
    }
