"""celerite2's GaussianProcess: Matern 1/2, which is exact, or with --matern32 its approximate Matern 3/2."""

import json
import sys

import numpy as np
from celerite2 import GaussianProcess, terms

KERNEL = "matern32" if "--matern32" in sys.argv else "matern12"


def answer(request):
    given, x = request["kernel"], np.array(request["x"], float)
    if given["type"] != KERNEL or x.shape[1] > 1:
        return {"unsupported": f"only {KERNEL} on one input is audited"}
    variance, lengthscale = given["variance"], np.ravel(given["lengthscale"])[0]
    if KERNEL == "matern12":
        process = GaussianProcess(terms.RealTerm(a=variance, c=1 / lengthscale))
    else:
        process = GaussianProcess(terms.Matern32Term(sigma=variance**0.5, rho=lengthscale))
    # It takes times in ascending order only.
    order = x[:, 0].argsort()
    process.compute(x[order, 0], diag=request["noise_variance"])
    y = np.array(request["y"], float)[order]
    if request["task"] == "gp.log_marginal_likelihood":
        return {"value": process.log_likelihood(y)}
    if request["task"] != "gp.predict":
        return {"unsupported": "no means or inducing points"}
    times, back = np.unique(np.array(request["x_new"], float)[:, 0], return_inverse=True)
    mean, variance = process.predict(y, times, return_var=True)
    return {"mean": mean[back].tolist(), "variance": variance[back].tolist()}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
