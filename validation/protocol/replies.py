"""Verifies the form of a reply: its fields, their shapes, and that they hold finite numbers.

Whether the numbers are right is for the checks to say: a negative variance is well formed.
"""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.validation.protocol.messages import Broken, Declined, Fields, Reply, Request, Tasks

#: What each axis runs over, and its length.
type Axes = list[tuple[str, int]]


class MalformedError(Exception):
    """What a task's reader raises. Its message completes "Malformed reply: ..."."""


class NotFiniteError(MalformedError):
    pass


def verify_reply(tasks: Tasks, request: Request, reply: object) -> Reply:
    """Turn a decoded reply into fresh int64 and float64 arrays, or say why that cannot be done."""
    try:
        if not isinstance(reply, Mapping):
            raise MalformedError(f"it must be an object of named fields, not {reprlib.repr(reply)}")
        if reply.get("unsupported") is not None:
            return Declined(_one_line(reply["unsupported"]))
        if reply.get("error") and isinstance(reply["error"], str):
            return Broken(f"It reported an error: {_one_line(reply['error'])}")
        return tasks[request["task"]](request, reply)
    except MalformedError as fault:
        cause = f"Malformed reply to {request['task']}: {fault}."
        return Broken(cause, not_finite=isinstance(fault, NotFiniteError))


def _one_line(text: object) -> str:
    return " ".join(str(text).split())[:200]


def axes_like(value: Any) -> Axes:
    return [("components", length) for length in np.shape(value)]


def read_reals(reply: Fields, name: str, axes: Axes) -> NDArray[np.float64]:
    """The field `name` as finite numbers. `axes` gives what each axis runs over, and its length."""
    return _numbers(reply, name, axes).astype(np.float64)


def read_integers(reply: Fields, name: str, axes: Axes) -> NDArray[np.int64]:
    array = _numbers(reply, name, axes)
    if array.dtype.kind != "f":
        return array.astype(np.int64)
    # Counts kept with the prior folded in come back a rounding error away from whole.
    array = array.astype(np.float64)
    whole = np.rint(array)
    if (wrong := (abs(array - whole) > 1e-6) | (abs(whole) > 2**53)).any():
        raise MalformedError(f"{first_entry(name, array, wrong)}, which is not a whole number")
    return whole.astype(np.int64)


def _numbers(reply: Fields, name: str, axes: Axes) -> NDArray[Any]:
    shape = tuple(length for _, length in axes)
    if reply.get(name) is None:
        if 0 in shape:
            return np.zeros(shape, np.int64)
        if name in reply:
            raise NotFiniteError(f"`{name}` is null, which may stand for NaN or an infinity")
        raise MalformedError(f"`{name}` is missing; {describe_fields(reply)}")
    wanted = " x ".join(f"{length} {axis}" for axis, length in axes) or "a single number"
    try:
        array = np.asarray(reply[name])
    except (ValueError, MemoryError):
        raise MalformedError(f"`{name}` has the wrong shape: its rows differ. Expected {wanted}") from None
    if not _fits(array.shape, shape):
        found = " x ".join(map(str, array.shape)) or reprlib.repr(reply[name])
        raise MalformedError(f"`{name}` has the wrong shape: expected {wanted}, got {found}")
    if array.dtype.kind not in "iuf":
        array = _unbox(name, np.asarray(reply[name], object))
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise NotFiniteError(f"{first_entry(name, array, ~np.isfinite(array))}, but numbers must be finite")
    return array.reshape(shape)


def _fits(found: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    """Axes of length 1 may be missing, since R and MATLAB write a list of one number as that number."""
    if 0 in wanted:
        return 0 in found
    return len(found) <= len(wanted) and [n for n in found if n != 1] == [n for n in wanted if n != 1]


def _unbox(name: str, objects: NDArray[np.object_]) -> NDArray[np.float64]:
    """Integers past 64 bits, as JavaScript writes 1e20, are numbers. Text, booleans and null are not."""
    for index, item in np.ndenumerate(objects):
        if isinstance(item, bool) or not isinstance(item, int | float) or abs(item) > 1e308:
            found = "null, which may stand for NaN" if item is None else reprlib.repr(item)
            fault = NotFiniteError if item is None else MalformedError
            raise fault(f"{_place(name, index)} is {found}, but must be a finite number")
    return objects.astype(np.float64)


def first_entry(name: str, array: NDArray[Any], wrong: NDArray[np.bool_]) -> str:
    index = np.unravel_index(wrong.argmax(), array.shape)
    return f"{_place(name, index)} is {'NaN' if np.isnan(array[index]) else array[index]}"


def _place(name: str, index: tuple[Any, ...]) -> str:
    return f"`{name}{''.join(f'[{position}]' for position in index)}`"


def describe_fields(fields: Fields) -> str:
    return f"it has {reprlib.Repr(maxlist=12, maxstring=60).repr(list(fields))}"
