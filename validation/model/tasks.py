"""Reads the replies to the protocol's ``model.*`` tasks."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from kensan.validation.model.density.variables import Variable
from kensan.validation.protocol.messages import Fields, Reply, Request, Tasks
from kensan.validation.protocol.replies import (
    Axes,
    MalformedError,
    describe_fields,
    read_integers,
    read_reals,
)

SAMPLE, ADVANCE, LOG_DENSITY = "model.sample", "model.advance", "model.log_density"

#: For each free variable, its shape and whether it is discrete. Unlike the variable, this can be pickled.
type _Forms = Mapping[str, tuple[tuple[int, ...], bool]]


def tasks(variables: Mapping[str, Variable]) -> Tasks:
    forms = {name: (variable.shape, variable.discrete) for name, variable in variables.items()}
    readers = {SAMPLE: _read_states, ADVANCE: _read_states, LOG_DENSITY: _read_density}
    return {task: partial(read, forms) for task, read in readers.items()}


def _read_states(forms: _Forms, request: Request, reply: Fields) -> Reply:
    draws = [("draws", request["draws"])] if request["task"] == SAMPLE else []
    found = {
        name: (read_integers if discrete else read_reals)(reply, name, [*draws, *_axes(shape)])
        for name, (shape, discrete) in forms.items()
        if name in reply
    }
    if not found:
        raise MalformedError(f"it holds none of the variables {', '.join(forms)}; {describe_fields(reply)}")
    return found


def _read_density(forms: _Forms, request: Request, reply: Fields) -> Reply:
    slopes: Any = reply.get("gradient") or {}
    if not isinstance(slopes, Mapping):
        raise MalformedError("`gradient` must be an object, with a field for each continuous variable")
    shapes = {name: shape for name, (shape, discrete) in forms.items() if name in slopes and not discrete}
    if slopes and not shapes:
        raise MalformedError(f"`gradient` names no continuous variable; {describe_fields(slopes)}")
    gradient = {name: read_reals(slopes, name, _axes(shape)) for name, shape in shapes.items()}
    return {"value": read_reals(reply, "value", []), "gradient": gradient}


def _axes(shape: tuple[int, ...]) -> Axes:
    return [("components", length) for length in shape]
