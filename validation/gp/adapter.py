"""The fast Gaussian process behind the protocol, through its public interface only."""

from typing import Any

from kensan.fast.gp.model import GaussianProcess
from kensan.inputs import kernels
from kensan.validation.protocol.messages import Request


def answer(request: Request) -> dict[str, Any]:
    """The reply to one ``gp.predict`` or ``gp.log_marginal_likelihood`` request."""
    if request["task"] not in ("gp.predict", "gp.log_marginal_likelihood"):
        return {"unsupported": f"{request['task']} is not a task of the Gaussian process"}
    gp = GaussianProcess(kernels.from_json(request["kernel"]), request["noise_variance"])
    if request["task"] == "gp.predict":
        latent = gp.condition(request["x"], request["y"]).predict_latent(request["x_new"], covariance=True)
        return {"mean": latent.mean, "variance": latent.variance, "covariance": latent.covariance}
    value, gradient = gp.log_marginal_likelihood(request["x"], request["y"], gradient=True)
    return {"value": value, "gradient": gradient}
