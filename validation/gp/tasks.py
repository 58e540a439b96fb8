"""The ``gp.*`` tasks, and how a reply to each is read."""

import reprlib
from collections.abc import Mapping
from typing import Any

from kensan.inputs import kernels, means
from kensan.validation.gp.problem import INDUCING, LIKELIHOOD, PREDICT, WITH_MEAN
from kensan.validation.protocol.messages import Declined, Fields, Reply, Request, Tasks
from kensan.validation.protocol.replies import (
    MalformedError,
    axes_like,
    describe_fields,
    read_reals,
)


def _prediction(request: Request, reply: Fields) -> dict[str, Any]:
    points = ("new points", len(request["x_new"]))
    arrays = {name: read_reals(reply, name, [points]) for name in ("mean", "variance")}
    if reply.get("covariance") is not None:
        arrays["covariance"] = read_reals(reply, "covariance", [points, points])
    return arrays


def _likelihood(request: Request, reply: Fields) -> dict[str, Any]:
    value, gradient = read_reals(reply, "value", []), _part(reply, "gradient")
    if gradient is None:
        return {"value": value}
    parameters = kernels.from_json(request["kernel"]).free_parameters
    parameters["noise_variance"] = request["noise_variance"]
    if "mean" in request:
        parameters |= means.from_json(request["mean"]).parameters
    if gradient.keys() != parameters.keys():
        raise MalformedError(f"`gradient` needs the keys {list(parameters)}, but {describe_fields(gradient)}")
    slopes = {name: read_reals(gradient, name, axes_like(size)) for name, size in parameters.items()}
    return {"value": value, "gradient": slopes}


def _both(request: Request, reply: Fields) -> Reply:
    prediction, likelihood = _part(reply, "prediction"), _part(reply, "likelihood")
    if prediction is None:
        return Declined(f"the reply to {request['task']} has no `prediction`")
    return _prediction(request, prediction) | ({} if likelihood is None else _likelihood(request, likelihood))


def _part(reply: Fields, name: str) -> Fields | None:
    if not isinstance(part := reply.get(name), Mapping | None):
        raise MalformedError(f"`{name}` must be an object keyed by name, not {reprlib.repr(part)}")
    return part


TASKS: Tasks = {PREDICT: _prediction, LIKELIHOOD: _likelihood, WITH_MEAN: _both, INDUCING: _both}
