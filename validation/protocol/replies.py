"""Verifies the form of a reply: its fields, their shapes, and that they hold finite numbers.

Whether the numbers are right is for the checks to say: a negative variance is well formed.
"""

import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.inputs import kernels
from kensan.validation.protocol.messages import Declined, ProgramError, Reply, Request

type Fields = Mapping[str, Any]
#: What each axis runs over, and its length.
type Axes = list[tuple[str, int]]


class _MalformedError(Exception):
    pass


def verify_reply(request: Request, reply: object) -> Reply:
    """Turn a decoded reply into fresh int64 and float64 arrays, or raise ``ProgramError``.

    Tag fields that were rightly left out are filled in. Fields that the task does not know are dropped.
    """
    try:
        if not isinstance(reply, Mapping):
            raise _MalformedError(f"it must be an object of named fields, not {reprlib.repr(reply)}")
        if reply.get("unsupported") is not None:
            return Declined(" ".join(str(reply["unsupported"]).split())[:200])
        return TASKS[request["task"]](request, reply)
    except _MalformedError as fault:
        raise ProgramError(f"Malformed reply to {request['task']}: {fault}.", request) from None


def _sample(request: Request, reply: Fields) -> Reply:
    forms: dict[tuple[str, ...], Callable[[Request, Fields, Axes], Reply]] = {
        ("word_topics", "tag_topics"): _assignments,
        ("doc_topic", "topic_word", "topic_tag"): _counts,
        ("theta", "phi", "psi"): _parameters,
    }
    given = [form for form in forms if any(reply.get(name) is not None for name in form)]
    if len(given) != 1:
        choices = "; or ".join(", ".join(form) for form in forms)
        raise _MalformedError(f"it must take exactly one form ({choices}), but {_describe(reply)}")
    return forms[given[0]](request, reply, [("draws", request["draws"])])


def _assignments(request: Request, reply: Fields, draws: Axes) -> Reply:
    n_topics = request["n_topics"]
    arrays = {
        name: _integers(reply, name, [*draws, (tokens, sum(map(len, request[tokens])))])
        for name, tokens in (("word_topics", "words"), ("tag_topics", "tags"))
    }
    for name, topics in arrays.items():
        if topics.size and not 0 <= topics.min() <= topics.max() < n_topics:
            if topics.min() >= 1 and topics.max() == n_topics:
                raise _MalformedError(
                    f"the topics in `{name}` look 1-based: they reach {n_topics} and are never 0. "
                    f"Indices start at 0, so they must run from 0 to {n_topics - 1}"
                )
            culprit = _first(name, topics, (topics < 0) | (topics >= n_topics))
            raise _MalformedError(f"{culprit}, but topics run from 0 to {n_topics - 1}")
    return arrays


def _counts(request: Request, reply: Fields, draws: Axes) -> Reply:
    by_document, by_word, by_tag = _table_axes(request, draws)
    if reply.get("topic_tag") is None and not any(request["tags"]):
        reply = {**reply, "topic_tag": np.zeros([length for _, length in by_tag], np.int64)}
    return {
        "doc_topic": _integers(reply, "doc_topic", by_document),
        "topic_word": _integers(reply, "topic_word", by_word),
        "topic_tag": _integers(reply, "topic_tag", by_tag),
    }


def _parameters(request: Request, reply: Fields, draws: Axes) -> Reply:
    axes = zip(("theta", "phi", "psi"), _table_axes(request, draws), strict=True)
    return {name: _reals(reply, name, table) for name, table in axes}


def _table_axes(request: Request, draws: Axes) -> tuple[Axes, Axes, Axes]:
    topics = ("topics", request["n_topics"])
    return (
        [*draws, ("documents", len(request["words"])), topics],
        [*draws, topics, ("word types", request["n_word_types"])],
        [*draws, topics, ("tag types", request["n_tag_types"])],
    )


def _priors(request: Request, reply: Fields) -> Reply:
    if not request["n_tag_types"] or (reply.get("gamma") is None and not any(request["tags"])):
        reply = {**reply, "gamma": request["gamma"]}
    return {name: _reals(reply, name, _axes_like(request[name])) for name in ("alpha", "beta", "gamma")}


def _prediction(request: Request, reply: Fields) -> Reply:
    points = ("new points", len(request["x_new"]))
    arrays = {name: _reals(reply, name, [points]) for name in ("mean", "variance")}
    if reply.get("covariance") is not None:
        arrays["covariance"] = _reals(reply, "covariance", [points, points])
    return arrays


def _likelihood(request: Request, reply: Fields) -> Reply:
    value, gradient = _reals(reply, "value", []), reply.get("gradient")
    if gradient is None:
        return {"value": value}
    if not isinstance(gradient, Mapping):
        raise _MalformedError(f"`gradient` must be an object keyed by name, not {reprlib.repr(gradient)}")
    parameters = kernels.from_json(request["kernel"]).free_parameters
    parameters["noise_variance"] = request["noise_variance"]
    if gradient.keys() != parameters.keys():
        raise _MalformedError(f"`gradient` needs the keys {list(parameters)}, but {_describe(gradient)}")
    slopes = {name: _reals(gradient, name, _axes_like(size)) for name, size in parameters.items()}
    return {"value": value, "gradient": slopes}


TASKS: dict[str, Callable[[Request, Fields], Reply]] = {
    "jtm.sample": _sample,
    "jtm.log_joint": lambda request, reply: {"value": _reals(reply, "value", [])},
    "jtm.estimates": lambda request, reply: _parameters(request, reply, []),
    "jtm.update_priors": _priors,
    "gp.predict": _prediction,
    "gp.log_marginal_likelihood": _likelihood,
}


def _axes_like(value: Any) -> Axes:
    return [("components", length) for length in np.shape(value)]


def _reals(reply: Fields, name: str, axes: Axes) -> NDArray[np.float64]:
    return _numbers(reply, name, axes).astype(np.float64)


def _integers(reply: Fields, name: str, axes: Axes) -> NDArray[np.int64]:
    array = _numbers(reply, name, axes)
    if array.dtype.kind != "f":
        return array.astype(np.int64)
    # Counts kept with the prior folded in come back a rounding error away from whole.
    array = array.astype(np.float64)
    whole = np.rint(array)
    if (wrong := (abs(array - whole) > 1e-6) | (abs(whole) > 2**53)).any():
        raise _MalformedError(f"{_first(name, array, wrong)}, which is no topic or count")
    return whole.astype(np.int64)


def _numbers(reply: Fields, name: str, axes: Axes) -> NDArray[Any]:
    shape = tuple(length for _, length in axes)
    if reply.get(name) is None:
        if 0 in shape:
            return np.zeros(shape, np.int64)
        if name in reply:
            raise _MalformedError(f"`{name}` is null, which may stand for NaN or an infinity")
        raise _MalformedError(f"`{name}` is missing; {_describe(reply)}")
    wanted = " x ".join(f"{length} {axis}" for axis, length in axes) or "a single number"
    try:
        array = np.asarray(reply[name])
    except (ValueError, MemoryError):
        raise _MalformedError(f"`{name}` has the wrong shape: its rows differ. Expected {wanted}") from None
    if not _fits(array.shape, shape):
        found = " x ".join(map(str, array.shape)) or reprlib.repr(reply[name])
        raise _MalformedError(f"`{name}` has the wrong shape: expected {wanted}, got {found}")
    if array.dtype.kind not in "iuf":
        array = _unbox(name, np.asarray(reply[name], object))
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise _MalformedError(f"{_first(name, array, ~np.isfinite(array))}, but numbers must be finite")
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
            raise _MalformedError(f"{_place(name, index)} is {found}, but must be a finite number")
    return objects.astype(np.float64)


def _first(name: str, array: NDArray[Any], wrong: NDArray[np.bool_]) -> str:
    index = np.unravel_index(wrong.argmax(), array.shape)
    return f"{_place(name, index)} is {'NaN' if np.isnan(array[index]) else array[index]}"


def _place(name: str, index: tuple[Any, ...]) -> str:
    return f"`{name}{''.join(f'[{position}]' for position in index)}`"


def _describe(fields: Fields) -> str:
    return f"it has {reprlib.Repr(maxlist=12, maxstring=60).repr(list(fields))}"
