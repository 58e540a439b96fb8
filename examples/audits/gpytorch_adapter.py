"""GPyTorch's ExactGP, in the precision that is its argument, and by Cholesky at every size."""

import json
import sys

import gpytorch
import torch

torch.set_default_dtype(getattr(torch, sys.argv[1]))
SMOOTHNESS = {"rbf": None, "matern12": 0.5, "matern32": 1.5, "matern52": 2.5}


class Model(gpytorch.models.ExactGP):
    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x)), self.kernel(x))


def answer(request):
    given = request["kernel"]
    if given["type"] not in SMOOTHNESS or request["task"] not in ("gp.predict", "gp.log_marginal_likelihood"):
        return {"unsupported": "only exact GPs with the RBF and Matern kernels are audited"}
    x, y = (torch.tensor(request[name], dtype=torch.get_default_dtype()) for name in "xy")

    # Raw parameters are then logarithms, and the default floor of 1e-4 on the noise is gone.
    def positive():
        return gpytorch.constraints.Positive(torch.exp, torch.log)

    nu, per_input = SMOOTHNESS[given["type"]], isinstance(given["lengthscale"], list)
    options = {"ard_num_dims": x.shape[1] if per_input else None, "lengthscale_constraint": positive()}
    shape = gpytorch.kernels.MaternKernel(nu, **options) if nu else gpytorch.kernels.RBFKernel(**options)
    model = Model(x, y, gpytorch.likelihoods.GaussianLikelihood(noise_constraint=positive()))
    model.kernel = gpytorch.kernels.ScaleKernel(shape, outputscale_constraint=positive())
    raw = {
        "variance": model.kernel.raw_outputscale,
        "lengthscale": shape.raw_lengthscale,
        "noise_variance": model.likelihood.raw_noise,
    }
    for name, parameter in raw.items():
        parameter.data[...] = torch.tensor((request | given)[name], dtype=torch.float64).log()
    if request["task"] == "gp.predict":
        with torch.no_grad():
            latent = model.eval()(torch.tensor(request["x_new"], dtype=x.dtype))
            return {"mean": latent.mean.tolist(), "variance": latent.variance.tolist()}
    value = model.likelihood(model(x)).log_prob(y)
    value.backward()
    return {"value": value.item(), "gradient": {name: t.grad.squeeze().tolist() for name, t in raw.items()}}


settings = gpytorch.settings
with settings.max_cholesky_size(10**6), settings.min_variance(0, 0), settings.debug(False):
    for line in sys.stdin:
        try:
            reply = answer(json.loads(line))
        except RuntimeError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
