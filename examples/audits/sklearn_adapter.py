"""scikit-learn's GaussianProcessRegressor."""

import json
import sys

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

SMOOTHNESS = {"rbf": np.inf, "matern12": 0.5, "matern32": 1.5, "matern52": 2.5}


def answer(request):
    if request["task"] not in ("gp.predict", "gp.log_marginal_likelihood"):
        return {"unsupported": "only exact GPs with a zero mean are audited"}
    given = request["kernel"]
    if given["type"] not in SMOOTHNESS:
        return {"unsupported": "only the RBF and Matern kernels are audited"}
    nu, lengthscale = SMOOTHNESS[given["type"]], given["lengthscale"]
    shape = kernels.RBF(lengthscale) if nu == np.inf else kernels.Matern(lengthscale, nu=nu)
    kernel = kernels.ConstantKernel(given["variance"]) * shape
    x, y = request["x"], request["y"]
    if request["task"] == "gp.predict":
        model = GaussianProcessRegressor(kernel, alpha=request["noise_variance"], optimizer=None).fit(x, y)
        mean, sd = model.predict(request["x_new"], return_std=True)
        reply = {"mean": mean.tolist(), "variance": (sd**2).tolist()}
        if request.get("covariance", True):
            reply["covariance"] = model.predict(request["x_new"], return_cov=True)[1].tolist()
        return reply
    # As a kernel, the noise gets a gradient.
    kernel += kernels.WhiteKernel(request["noise_variance"])
    model = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, y)
    value, slopes = model.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    gradient = {
        "variance": slopes[0],
        "lengthscale": slopes[1:-1].reshape(np.shape(lengthscale)).tolist(),
        "noise_variance": slopes[-1],
    }
    return {"value": value, "gradient": gradient}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
