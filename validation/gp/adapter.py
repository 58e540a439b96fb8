"""The fast Gaussian process behind the protocol, through its public interface only."""

from typing import Any

from kensan.fast.gp.model import GaussianProcess
from kensan.inputs import kernels, means
from kensan.validation.gp.problem import LIKELIHOOD, PREDICT
from kensan.validation.gp.tasks import TASKS
from kensan.validation.protocol.messages import Request


def answer(request: Request) -> dict[str, Any]:
    """The reply to one ``gp.*`` request."""
    if request["task"] not in TASKS:
        return {"unsupported": f"{request['task']} is not a task of the Gaussian process"}
    mean = means.from_json(request.get("mean", {"type": "zero"}))
    gp = GaussianProcess(kernels.from_json(request["kernel"]), request["noise_variance"], mean)
    if request["task"] == PREDICT:
        return _prediction(gp, request)
    if request["task"] == LIKELIHOOD:
        return _likelihood(gp, request)
    return {"prediction": _prediction(gp, request), "likelihood": _likelihood(gp, request)}


def _prediction(gp: GaussianProcess, request: Request) -> dict[str, Any]:
    posterior = gp.condition(request["x"], request["y"], inducing=request.get("inducing"))
    latent = posterior.predict_latent(request["x_new"], covariance=request.get("covariance", True))
    return {"mean": latent.mean, "variance": latent.variance, "covariance": latent.covariance}


def _likelihood(gp: GaussianProcess, request: Request) -> dict[str, Any]:
    x, y, inducing = request["x"], request["y"], request.get("inducing")
    value, gradient = gp.log_marginal_likelihood(x, y, gradient=True, inducing=inducing)
    return {"value": value, "gradient": gradient}
