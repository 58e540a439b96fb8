"""The user's arrays and DataFrames as checked float64 arrays, and the limits on their size."""

from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.inputs.errors import InputError

type Array = NDArray[np.float64]
type Names = tuple[str, ...] | None

#: Squares and products of larger numbers would overflow.
LARGEST = 1e150


def inputs(x: Any, label: str = "x") -> tuple[Array, Names]:
    """``x`` as an n x p matrix, with its column names if it is a DataFrame that has some."""
    names = None
    if hasattr(x, "columns") and len(x.columns):
        if len(set(x.columns)) < len(x.columns):
            raise InputError(f"{label} has two columns of the same name.")
        if all(isinstance(name, str) for name in x.columns):
            names = tuple(x.columns)
        matrix = np.column_stack([_numbers(x[name], f"Column {name!r} of {label}") for name in x.columns])
    else:
        matrix = _numbers(x, label)
    if matrix.ndim < 2:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim > 2 or matrix.shape[1] == 0:
        raise InputError(f"{label} must have shape (n,) or (n, p) with p ≥ 1, not {matrix.shape}.")
    return matrix, names


def inputs_like(x: Any, n_inputs: int, names: Names, label: str) -> Array:
    """Further inputs for a model that has seen some. A DataFrame's columns are matched by name."""
    if names and hasattr(x, "columns"):
        if missing := [name for name in names if name not in x.columns]:
            raise InputError(f"{label} lacks the column(s) {missing}.")
        x = x[list(names)]
    matrix, _ = inputs(x, label)
    if matrix.shape[1] != n_inputs:
        raise InputError(f"{label} must have shape (n, {n_inputs}) like the data, not {np.shape(x)}.")
    return matrix


def outputs(y: Any, n: int) -> Array:
    """``y`` as a vector, one value for each of the n rows of x."""
    vector = _numbers(y, "y")
    if vector.shape not in ((n,), (n, 1)) and not (n == 1 and vector.ndim == 0):
        raise InputError(f"x has {n} row(s), so y must have shape ({n},), not {vector.shape}.")
    if n == 0:
        raise InputError("There are no observations.")
    return vector.reshape(n)


def noise_variance(value: Any) -> float | Array:
    """A positive noise variance, or a read-only vector of them."""
    noise = _numbers(value, "noise_variance")
    if noise.ndim > 1 or noise.size == 0 or noise.min() <= 0:
        raise InputError(
            f"noise_variance must be a positive number, or one for each point, not {value!r:.80}. "
            "For data without noise, give a tiny one."
        )
    return frozen(noise) if noise.ndim else float(noise)


def noise_for(noise: float | Array, n: int) -> float | Array:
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
    import psutil

    needed, available = 8 * n_floats / 2**30, psutil.virtual_memory().available / 2**30
    if needed > available:
        raise InputError(f"{what} needs {needed:,.1f} GiB of memory, and {available:,.1f} are free. {advice}")


def _numbers(values: Any, label: str) -> Array:
    """Finite float64 values. Dates and times become seconds since 1970 (UTC), and durations seconds."""
    try:
        if getattr(getattr(values, "dtype", None), "tz", None):
            values = values.to_numpy("datetime64[us]")
        array = np.asarray(values)
        if array.dtype == object and array.size and all(isinstance(item, date) for item in array.flat):
            import pandas as pd

            array = pd.to_datetime(array.ravel(), utc=True).to_numpy("datetime64[us]").reshape(array.shape)
        if array.dtype.kind in "mM":
            since = array - np.datetime64(0, "s") if array.dtype.kind == "M" else array
            array = since / np.timedelta64(1, "s")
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
    return array
