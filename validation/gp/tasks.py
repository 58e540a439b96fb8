"""The ``gp.*`` tasks, and how a reply to each is read."""

import reprlib
from collections.abc import Mapping

from kensan.inputs import kernels
from kensan.validation.gp.problem import LIKELIHOOD, PREDICT
from kensan.validation.protocol.messages import Fields, Reply, Request, Tasks
from kensan.validation.protocol.replies import (
    MalformedError,
    axes_like,
    describe_fields,
    read_reals,
)


def _prediction(request: Request, reply: Fields) -> Reply:
    points = ("new points", len(request["x_new"]))
    arrays = {name: read_reals(reply, name, [points]) for name in ("mean", "variance")}
    if reply.get("covariance") is not None:
        arrays["covariance"] = read_reals(reply, "covariance", [points, points])
    return arrays


def _likelihood(request: Request, reply: Fields) -> Reply:
    value, gradient = read_reals(reply, "value", []), reply.get("gradient")
    if gradient is None:
        return {"value": value}
    if not isinstance(gradient, Mapping):
        raise MalformedError(f"`gradient` must be an object keyed by name, not {reprlib.repr(gradient)}")
    parameters = kernels.from_json(request["kernel"]).free_parameters
    parameters["noise_variance"] = request["noise_variance"]
    if gradient.keys() != parameters.keys():
        raise MalformedError(f"`gradient` needs the keys {list(parameters)}, but {describe_fields(gradient)}")
    slopes = {name: read_reals(gradient, name, axes_like(size)) for name, size in parameters.items()}
    return {"value": value, "gradient": slopes}


TASKS: Tasks = {PREDICT: _prediction, LIKELIHOOD: _likelihood}
