"""The user's arrays and DataFrames as checked float64 arrays, and the limits on their size."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import numpy as np

from kensan.inputs.errors import InputError
from kensan.inputs.memory import available_bytes
from kensan.inputs.parameters import Array

type Names = tuple[str, ...] | None
#: The noise variance: one for all observations, or one for each.
type Noise = float | Array

KINDS = NUMBERS, DATES, DURATIONS = "numbers", "dates", "durations"
#: Squares and products of larger numbers would overflow.
LARGEST = 1e150


@dataclass(frozen=True)
class Columns:
    """What a model remembers of its inputs, to hold new ones against."""

    names: Names = None
    #: One of ``KINDS`` for each column, or None to take any.
    kinds: tuple[str, ...] | None = None
    #: How the columns were read from a file, as JSON. A DataFrame from ``read_table`` brings it along.
    layout: str | None = field(default=None, repr=False)


def inputs(x: Any, label: str = "x") -> tuple[Array, Columns]:
    """``x`` as an n x p matrix, and what its columns were."""
    if labels := _labels(x, label):
        columns = (_converted(x[given], f"Column {given!r} of {label}") for given in labels.values())
        vectors, kinds = zip(*columns, strict=True)
        return np.column_stack(vectors), Columns(tuple(labels), kinds, getattr(x, "attrs", {}).get("kensan"))
    matrix, kind = _converted(x, label)
    if matrix.ndim < 2:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim > 2 or matrix.shape[1] == 0:
        raise InputError(f"{label} must have shape (n,) or (n, p) with p ≥ 1, not {matrix.shape}.")
    return matrix, Columns(None, (kind,) * matrix.shape[1])


def inputs_like(x: Any, n_inputs: int, seen: Columns, label: str) -> Array:
    """Further inputs for a model that has seen some. A DataFrame's columns are matched by their labels."""
    if seen.names and (labels := _labels(x, label)):
        if missing := [name for name in seen.names if name not in labels]:
            raise InputError(f"{label} lacks the column(s) {missing}.")
        x = x[[labels[name] for name in seen.names]]
    matrix, given = inputs(x, label)
    if matrix.shape[1] != n_inputs:
        raise InputError(f"{label} must have shape (n, {n_inputs}) like the data, not {np.shape(x)}.")
    if seen.kinds and given.kinds != seen.kinds and len(matrix):
        for name, old, new in zip(seen.names or range(n_inputs), seen.kinds, given.kinds or (), strict=True):
            if old != new:
                raise InputError(f"Column {name!r} of {label} holds {new}, but the model was given {old}.")
    return matrix


def _labels(x: Any, label: str) -> dict[str, Any]:
    """A DataFrame's column labels, each under its spelling as text."""
    given = getattr(x, "columns", ())
    labels = {str(each): each for each in given}
    if len(labels) < len(given):
        raise InputError(f"{label} has two columns of the same name.")
    return labels


def outputs(y: Any, n: int) -> Array:
    """``y`` as a vector, one value for each of the n rows of x."""
    vector, _ = _converted(y, "y")
    if vector.shape not in ((n,), (n, 1)) and not (n == 1 and vector.ndim == 0):
        raise InputError(f"x has {n} row(s), so y must have shape ({n},), not {vector.shape}.")
    if n == 0:
        raise InputError("There are no observations.")
    return vector.reshape(n)


def noise_variance(value: Any) -> Noise:
    """A positive noise variance, or a read-only vector of them."""
    noise, _ = _converted(value, "noise_variance")
    if noise.ndim > 1 or noise.size == 0 or noise.min() <= 0:
        raise InputError(
            f"noise_variance must be a positive number, or one for each point, not {value!r:.80}. "
            "For data without noise, give a tiny one."
        )
    return frozen(noise) if noise.ndim else float(noise)


def noise_for(noise: Noise, n: int) -> Noise:
    if not isinstance(noise, float) and len(noise) != n:
        raise InputError(f"noise_variance has {len(noise)} values for {n} point(s).")
    return noise


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InputError(f"seed must be a whole number of at least 0, not {seed!r}.") from error


def spread(x: Array) -> Array:
    """The standard deviation of each column, or 1 where it is constant."""
    return np.where(np.ptp(x, axis=0), x.std(axis=0), 1.0)


def frozen(array: Array) -> Array:
    """A read-only copy, so that the caller's later changes reach no model."""
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy


def require_memory(n_floats: float, what: str, advice: str) -> None:
    """Refuse, before allocating, a job whose arrays exceed the memory now available."""
    if n_floats < 2**24:  # asking the system costs more than a small job
        return
    needed, available = 8 * n_floats / 2**30, available_bytes() / 2**30
    if needed > available:
        raise InputError(f"{what} needs {needed:,.1f} GiB of memory, and {available:,.1f} are free. {advice}")


def _times(objects: Array) -> Array:
    """An array of dates, or of durations, in NumPy's own type for them. Any other array stays as it is."""
    types = set(map(type, objects.flat))
    dates = {each for each in types if issubclass(each, date | np.datetime64)}
    durations = {each for each in types if issubclass(each, timedelta | np.timedelta64)}
    if not dates | durations:
        return objects
    if types not in (dates, durations):
        raise TypeError("it mixes dates or durations with other values, which only a DataFrame can do")
    import pandas as pd

    if dates:
        return pd.to_datetime(objects.ravel(), utc=True).to_numpy("datetime64[us]").reshape(objects.shape)
    return pd.to_timedelta(objects.ravel()).to_numpy().reshape(objects.shape)


def _converted(values: Any, label: str) -> tuple[Array, str]:
    """Finite floats, and their kind. Dates become seconds since 1970 (UTC), and durations seconds."""
    try:
        if getattr(getattr(values, "dtype", None), "tz", None):
            values = values.to_numpy("datetime64[us]")
        array, kind = np.asarray(values), NUMBERS
        if array.dtype == object:
            array = _times(array)
        if array.dtype.kind in "mM":
            kind = DATES if array.dtype.kind == "M" else DURATIONS
            array = (array - np.datetime64(0, "s") if kind == DATES else array) / np.timedelta64(1, "s")
        if array.dtype.kind not in "biufO":
            raise TypeError("it holds complex numbers" if array.dtype.kind == "c" else "it holds text")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{label} must hold real numbers only: {error}.") from error
    if isinstance(values, np.ma.MaskedArray):
        array = np.where(values.mask, np.nan, array)
    if array.size and not np.maximum.reduce(np.abs(array), None) <= LARGEST:
        first = np.argwhere(~(np.abs(np.atleast_1d(array)) <= LARGEST))[0]
        value = np.atleast_1d(array)[tuple(first)]
        found = "a missing value (NaN)" if np.isnan(value) else f"{value} (the limit is ±{LARGEST:g})"
        raise InputError(f"{label} has {found}" + (f" at row {first[0]}." if array.ndim else "."))
    return array, kind
