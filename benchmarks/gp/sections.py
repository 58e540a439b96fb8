"""Each function measures one claim and prints its table. A peer's answer must match ours."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import libraries
import numpy as np
import nutpie
import pymc as pm
import workloads
from arviz_stats import ess
from libraries import KERNELS, PEERS
from measuring import Measured, in_fresh_process, interleaved, milliseconds, table
from scipy.linalg import lapack
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from kensan import hyperpriors, kernels
from kensan.fast import GaussianProcess

MIB = 2**20
_CELL = ["Kernel", "Inputs", "n"]


def _against_peers(measured: dict[str, Measured]) -> list[str]:
    best = min(measured[name].seconds for name in PEERS if name in measured)
    times = [milliseconds(measured.get(name)) for name in ("Kensan", *PEERS)]
    return [*times, f"{best / measured['Kensan'].seconds:.1f}x"]


def _floor(n: int) -> Callable[[], None]:
    """``dpotrf`` and ``dpotri`` in place. The inverse is positive definite too, so no call needs a copy."""
    matrix = np.asfortranarray(np.eye(n) + 0.5)

    def call() -> None:
        _, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=False)
        assert not failed
        lapack.dpotri(matrix, lower=True, overwrite_c=True)

    return call


def likelihood(sizes: Sequence[int]) -> None:
    memory = []

    def rows() -> Iterator[list[Any]]:
        for kernel, p, n in product(KERNELS, (1, 8), sizes):
            able = libraries.able(kernel, *workloads.synthetic(n, p))
            calls = {"floor": _floor(n)} | {name: library.likelihood() for name, library in able.items()}
            measured = interleaved(calls, rounds=9 if n <= 100 else 3)
            ours = measured["Kensan"]
            for name in able:
                np.testing.assert_allclose(measured[name].result[0], ours.result[0], 1e-5, err_msg=name)
            if n >= 4000:  # smaller arrays come from memory that the process already holds
                extra = {name: f"{measured[name].extra_bytes / (8 * n * n):.2f}" for name in able}
                memory.append([kernel, p, n, *(extra.get(name, "–") for name in ("Kensan", *PEERS))])
            floor = [milliseconds(measured["floor"]), f"{ours.seconds / measured['floor'].seconds:.2f}"]
            yield [kernel, p, n, *_against_peers(measured), *floor]

    header = [*_CELL, "Kensan", *PEERS, "Lead", "Floor", "Kensan / floor"]
    table("Log marginal likelihood and gradient (ms)", header, rows())
    table("Extra memory of that call (n x n matrices)", [*_CELL, "Kensan", *PEERS], memory)


def quasisep(sizes: Sequence[int]) -> None:
    def row(n: int) -> list[Any]:
        x, y = workloads.synthetic(n, 1)
        order = np.argsort(x[:, 0])
        both = {"ours": libraries.Kensan, "theirs": libraries.Quasiseparable}
        calls = {
            name: library("Matern 5/2", x[order], y[order]).likelihood() for name, library in both.items()
        }
        ours, theirs = interleaved(calls, rounds=9 if n <= 100 else 3).values()
        np.testing.assert_allclose(theirs.result[0], ours.result[0], 1e-8)
        np.testing.assert_allclose(theirs.result[1], np.hstack([*ours.result[1].values()]), 1e-6)
        return [n, milliseconds(ours), milliseconds(theirs), f"{ours.seconds / theirs.seconds:.1f}x"]

    header = ["n", "Kensan", "tinygp `quasisep`", "tinygp's lead"]
    table("Likelihood and gradient, Matern 5/2 on one input (ms)", header, map(row, sizes))


def prediction(sizes: Sequence[int]) -> None:
    def rows() -> Iterator[list[Any]]:
        for kernel, p, n in product(KERNELS, (1, 8), sizes):
            able, x_new = (
                libraries.able(kernel, *workloads.synthetic(n, p)),
                workloads.synthetic(500, p, 1)[0],
            )
            calls = {name: library.prediction(x_new) for name, library in able.items()}
            measured = interleaved(calls, rounds=9 if n <= 100 else 3 if n <= 1000 else 1)
            for name in able:
                np.testing.assert_allclose(
                    measured[name].result, measured["Kensan"].result, atol=1e-4, err_msg=name
                )
            yield [kernel, p, n, *_against_peers(measured)]

    table("Mean and variance at 500 new points (ms)", [*_CELL, "Kensan", *PEERS, "Lead"], rows())
    counts = (1_000, 10_000, 100_000)
    extra = (
        [f"{m:,}", f"{in_fresh_process(workloads.prediction_memory, 1000, m) / MIB:.1f}"] for m in counts
    )
    table("Memory of a prediction beyond its output, n = 1000", ["New points", "MiB"], extra)


def fits(_: Sequence[int]) -> None:
    def row(name: str) -> list[Any]:
        x, y = workloads.standardised(name)
        ones = np.ones(x.shape[1])
        ours = GaussianProcess(kernels.RBF(1.0, ones), 1.0)
        theirs = GaussianProcessRegressor(sk.ConstantKernel() * sk.RBF(ones) + sk.WhiteKernel())
        ours.fit(x[:30], y[:30])
        calls = {
            "ours": lambda: ours.fit(x, y).log_marginal_likelihood,
            "theirs": lambda: theirs.fit(x, y).log_marginal_likelihood_value_,
        }
        with warnings.catch_warnings(action="ignore"):
            a, b = interleaved(calls, rounds=3).values()
        times = [f"{a.seconds:.3g}", f"{b.seconds:.3g}", f"{b.seconds / a.seconds:.1f}x"]
        return [name, f"{x.shape[0]:,} x {x.shape[1]}", *times, f"{a.result:.3f}", f"{b.result:.3f}"]

    header = ["Data", "Size", "Kensan (s)", "scikit-learn (s)", "Lead", "Kensan's optimum", "scikit-learn's"]
    table("Whole fits", header, map(row, ("yacht", "energy", "concrete")))


def nuts(_: Sequence[int]) -> None:
    x, y = workloads.synthetic(500, 1)
    settings: dict[str, Any] = {"draws": 300, "tune": 100, "chains": 1, "seed": 0}
    locations = {"variance": 0.0, "lengthscale": 0.0, "noise_variance": -2.0}
    with pm.Model() as model:
        variance, lengthscale, noise = (pm.LogNormal(name, mu, 1.0) for name, mu in locations.items())
        marginal = pm.gp.Marginal(cov_func=variance * pm.gp.cov.ExpQuad(1, lengthscale))
        marginal.marginal_likelihood("y", x, y, sigma=noise**0.5, jitter=0.0)
    compiled = nutpie.compile_pymc_model(model)
    gp, priors = (
        GaussianProcess(kernels.RBF()),
        {k: hyperpriors.LogNormal(mu, 1) for k, mu in locations.items()},
    )
    gp.sample_hyperparameters(x[:10], y[:10], priors, **settings)

    def row(name: str, sample: Callable[[], Any]) -> list[Any]:
        start = time.perf_counter()
        draws = sample()["posterior"]
        seconds = time.perf_counter() - start
        least = min(float(ess(draws[parameter].to_numpy())) for parameter in locations)
        moments = (f"{float(draws[k].mean()):.3g} ± {float(draws[k].std()):.2g}" for k in locations)
        return [name, f"{seconds:.1f}", f"{least:.0f}", f"{least / seconds:.1f}", *moments]

    samplers = {
        "Kensan": lambda: gp.sample_hyperparameters(x, y, priors, **settings).draws,
        "PyMC": lambda: nutpie.sample(
            compiled, adaptation="low_rank", target_accept=0.9, progress_bar=False, **settings
        ),
    }
    header = ["Sampler", "Seconds", "Least bulk ESS", "ESS a second", *(f"`{name}`" for name in locations)]
    table("NUTS at n = 500", header, (row(name, sample) for name, sample in samplers.items()))


def inducing(_: Sequence[int]) -> None:
    def row(n: int) -> list[Any]:
        fit, one, peak, points, noise_sd, converged = in_fresh_process(workloads.inducing_fit, n)
        costs = [f"{fit:.1f}", f"{one:.2f}", f"{one / n * 1e6:.2f}", f"{peak / MIB:.0f}"]
        return [f"{n:,}", *costs, points, f"{noise_sd:.3f}", "yes" if converged else "no"]

    header = ["Rows", "Fit (s)", "Bound and gradient (s)", "The same, µs a row", "Peak MiB"]
    table("Inducing-point fits", [*header, "Points", "Noise sd", "Converged"], map(row, (100_000, 1_000_000)))
