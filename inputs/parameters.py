"""Checks of the numbers and names that users pass."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.inputs.errors import InputError

type Array = NDArray[Any]

#: One number, or one for each input. Descriptions store a float or a tuple of floats.
type Value = float | Sequence[float] | NDArray[np.float64]


def checked(name: str, value: Any, *, positive: bool = True, many: bool = False) -> Any:
    """Return ``value`` as a float or, where ``many`` are allowed and given, as a tuple of floats."""
    if isinstance(value, float) and 0 < value < math.inf:
        return float(value)
    wanted = f"a {'positive, ' if positive else ''}finite number{' or a list of them' if many else ''}"
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.array(None)
    if (
        array.dtype.kind not in "iuf"
        or array.ndim > many
        or array.size == 0
        or not np.isfinite(array).all()
        or (positive and array.min() <= 0)
    ):
        raise InputError(f"{name} must be {wanted}, not {value!r:.80}.")
    return tuple(array.astype(float).tolist()) if array.ndim else float(array)


def whole_number(name: str, value: object, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"from {least:,} to {most:,}" if most < math.inf else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def known_names(names: Any, known: Collection[str], owner: str) -> tuple[str, ...]:
    """Return ``names`` as a tuple, refusing any that is not a parameter of ``owner``."""
    names = tuple(names) if np.iterable(names) and not isinstance(names, str) else (names,)
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise InputError(f"{owner} has no parameter {name!r}; it has {', '.join(known) or 'none'}.")
    return names
