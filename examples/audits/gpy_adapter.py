"""GPy's GPRegression. With --no-jitter, it adds nothing but the noise to the diagonal."""

import json
import sys

import GPy
import numpy as np

KERNELS = {
    "rbf": GPy.kern.RBF,
    "matern12": GPy.kern.Exponential,
    "matern32": GPy.kern.Matern32,
    "matern52": GPy.kern.Matern52,
}


def answer(request):
    if request["task"] not in ("gp.predict", "gp.log_marginal_likelihood"):
        return {"unsupported": "only exact GPs with a zero mean are audited"}
    given = request["kernel"]
    if given["type"] not in KERNELS:
        return {"unsupported": "only the RBF and Matern kernels are audited"}
    x, y = np.array(request["x"], float), np.array(request["y"], float)[:, None]
    per_input = isinstance(given["lengthscale"], list)
    kernel = KERNELS[given["type"]](x.shape[1], given["variance"], given["lengthscale"], ARD=per_input)
    model = GPy.models.GPRegression(x, y, kernel, noise_var=request["noise_variance"])
    if "--no-jitter" in sys.argv:
        model.inference_method.jitter = 0
        model.parameters_changed()
    if request["task"] == "gp.predict":
        mean, variance = model.predict_noiseless(np.array(request["x_new"], float))
        return {"mean": mean.ravel().tolist(), "variance": variance.ravel().tolist()}
    parameters = {
        "variance": kernel.variance,
        "lengthscale": kernel.lengthscale,
        "noise_variance": model.likelihood.variance,
    }
    # GPy's gradient is in the parameter itself, and the protocol's in its logarithm.
    gradient = {name: (each.gradient * each.values).squeeze().tolist() for name, each in parameters.items()}
    return {"value": float(model.log_likelihood()), "gradient": gradient}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
