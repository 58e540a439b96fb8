"""The benchmark's data, and the work that is measured in a fresh process."""

import os
import time
from pathlib import Path

import numpy as np
from measuring import once, resident

from kensan import kernels
from kensan.fast import GaussianProcess


def synthetic(n: int, p: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Inputs uniform on [-3, 3]; a smooth function of them, with noise of sd 0.3."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, (n, p))
    return x, np.sin(x * np.linspace(1.5, 0.5, p)).sum(axis=1) / np.sqrt(p) + rng.normal(0, 0.3, n)


def standardised(name: str) -> tuple[np.ndarray, np.ndarray]:
    table = np.loadtxt(
        Path(os.environ["KENSAN_DATA"], "regression", f"{name}.csv"), delimiter=",", skiprows=1
    )
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    return table[:, :-1], table[:, -1]


def prediction_memory(n: int, n_new: int) -> int:
    """The bytes that a prediction takes beyond its two output vectors."""
    posterior = GaussianProcess(kernels.RBF(1, [3.0] * 8), 0.1).condition(*synthetic(n, 8))
    x_new = np.random.default_rng(1).uniform(-3, 3, (n_new, 8))
    posterior.predict_latent(x_new[:1])
    return once(lambda: posterior.predict_latent(x_new)).extra_bytes - 16 * n_new


def inducing_fit(n: int) -> tuple[float, float, int, int, float, bool]:
    """Seconds for the fit and for one gradient; peak bytes; points, noise sd and convergence."""
    x, y = synthetic(n, 2)
    y += np.sin(x[:, 0] * x[:, 1]) * np.exp(-np.square(x).sum(axis=1) / 8)  # enough detail to need 256 points
    gp = GaussianProcess(kernels.RBF(lengthscale=[1.0, 1.0]), mean="constant")
    gp.fit(x[:100], y[:100], inducing=10)
    start = time.perf_counter()
    posterior = gp.fit(x, y, inducing=256)
    fitted = time.perf_counter()
    posterior.model.log_marginal_likelihood(x, y, gradient=True, inducing=posterior.inducing)
    found = len(posterior.inducing), posterior.model.noise_variance**0.5, posterior.optimisation.converged
    return fitted - start, time.perf_counter() - fitted, resident("VmHWM"), *found
