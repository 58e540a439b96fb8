"""A Gibbs sampler for mixture_model.py."""

import numpy as np
from serving import serve


def start(data, rng):
    return {"weights": np.full(3, 1 / 3), "means": rng.choice(data["y"], 3), "variance": 1.0}


def sweep(state, data, rng):
    y, variance = data["y"], state["variance"]
    logs = np.log(state["weights"]) - (y[:, None] - state["means"]) ** 2 / (2 * variance)
    z = np.argmax(logs + rng.gumbel(size=logs.shape), axis=1)
    counts = np.bincount(z, minlength=3)
    weights = rng.dirichlet(2 + counts)
    precision = 1 / 3**2 + counts / variance
    means = rng.normal(np.bincount(z, y, minlength=3) / variance / precision, precision**-0.5)
    variance = (2 + ((y - means[z]) ** 2).sum() / 2) / rng.gamma(3 + len(y) / 2)
    return {"weights": weights, "means": means, "variance": variance, "z": z}


if __name__ == "__main__":
    serve(start, sweep)
