"""Albert and Chib's data augmentation (1993), for probit_model.py."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp
from serving import serve


def start(data, rng):
    return {"beta": np.zeros(data["x"].shape[1])}


def sweep(state, data, rng):
    x, sign = data["x"], 2 * data["y"] - 1
    mean = x @ state["beta"]
    # A normal, cut off at zero on the side that y rules out.
    latent = mean - sign * ndtri_exp(np.log(rng.random(len(x))) + log_ndtr(sign * mean))
    covariance = np.linalg.inv(x.T @ x + np.eye(x.shape[1]) / 0.8**2)
    noise = np.linalg.cholesky(covariance) @ rng.normal(size=x.shape[1])
    return {"beta": covariance @ (x.T @ latent) + noise}


if __name__ == "__main__":
    serve(start, sweep)
