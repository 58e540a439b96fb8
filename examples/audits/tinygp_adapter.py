"""tinygp's GaussianProcess, in the precision that is its argument."""

import json
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from tinygp import GaussianProcess, kernels, transforms

jax.config.update("jax_enable_x64", sys.argv[1] == "float64")
# Compiling takes far longer than solving, and Kensan starts the program several times.
jax.config.update("jax_compilation_cache_dir", f"{sys.prefix}/jax-cache")
jax.config.update("jax_disable_most_optimizations", True)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
KERNELS = {"rbf": kernels.ExpSquared, "matern32": kernels.Matern32}


def process(kind, parameters, x):
    # The Matern kernels measure the L1 distance by default.
    shape = transforms.Linear(1 / parameters["lengthscale"], KERNELS[kind](distance=kernels.L2Distance()))
    return GaussianProcess(parameters["variance"] * shape, x, diag=parameters["noise_variance"])


@partial(jax.jit, static_argnums=0)
def predict(kind, parameters, x, y, x_new):
    # `predict` would add the square root of the machine's epsilon to each variance.
    latent = process(kind, parameters, x).condition(y, x_new, diag=0.0).gp
    return latent.loc, latent.variance


@partial(jax.jit, static_argnums=0)
def likelihood(kind, parameters, x, y):
    return jax.value_and_grad(lambda given: process(kind, given, x).log_probability(y))(parameters)


def answer(request):
    kind = request["kernel"]["type"]
    if kind not in KERNELS or request["task"] not in ("gp.predict", "gp.log_marginal_likelihood"):
        return {"unsupported": "only exact GPs with the RBF and Matern 3/2 kernels are audited"}
    given = {
        name: np.array(value, jnp.result_type(float))
        for name, value in (request | request["kernel"]).items()
        if name in ("variance", "lengthscale", "noise_variance", "x", "y", "x_new")
    }
    data = [given.pop(name) for name in ("x", "y", "x_new") if name in given]
    if request["task"] == "gp.predict":
        mean, variance = predict(kind, given, *data)
        return {"mean": mean.tolist(), "variance": variance.tolist()}
    value, slopes = likelihood(kind, given, *data)
    gradient = {name: (t * np.array(slopes[name])).tolist() for name, t in given.items()}
    return {"value": value.item(), "gradient": gradient}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
