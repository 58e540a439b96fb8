"""The posterior of the hyperparameters, by nutpie's NUTS on the analytic gradient."""

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc
from threadpoolctl import threadpool_limits
from xarray import DataTree

from kensan.fast.gp import data, means
from kensan.fast.gp.description import Layout
from kensan.fast.gp.optimise.search import ConvergenceWarning
from kensan.fast.gp.posterior import Posterior, posterior_of
from kensan.fast.gp.prediction import Prediction
from kensan.fast.gp.problem import Problem
from kensan.fast.gp.solvers.exact import require_exact_fits
from kensan.inputs import hyperpriors
from kensan.inputs.errors import InputError
from kensan.inputs.hyperpriors import Hyperprior
from kensan.inputs.parameters import Array, known_names, whole_number


def log_prior(prior: Hyperprior, u: float) -> tuple[float, float]:
    """The log density of u = log t, up to a constant, and its derivative: ``log p(t) + u``.

    Under a normal prior, which the mean's parameters have, u is t itself.
    """
    match prior:
        case hyperpriors.Normal(mu, sigma) | hyperpriors.LogNormal(mu, sigma):
            return -0.5 * ((u - mu) / sigma) ** 2, (mu - u) / sigma**2
        case hyperpriors.HalfNormal(sigma):
            square = math.exp(2 * u) / sigma**2
            return u - square / 2, 1 - square
        case hyperpriors.Gamma(shape, rate):
            return shape * u - rate * math.exp(u), shape - rate * math.exp(u)
        case hyperpriors.InverseGamma(shape, scale):
            return -shape * u - scale * math.exp(-u), -shape + scale * math.exp(-u)
    assert isinstance(prior, hyperpriors.SquareOf)
    value, slope = log_prior(prior.root, u / 2)
    return value, slope / 2


def _start(prior: Hyperprior) -> tuple[float, float]:
    """Where :func:`log_prior` is greatest, and how far from there a chain may start."""
    match prior:
        case hyperpriors.Normal(mu, sigma):
            return mu, sigma
        case hyperpriors.LogNormal(mu, sigma):
            return mu, min(sigma, 1)
        case hyperpriors.HalfNormal(sigma):
            return math.log(sigma), 1
        case hyperpriors.Gamma(shape, rate):
            return math.log(shape / rate), 1
        case hyperpriors.InverseGamma(shape, scale):
            return math.log(scale / shape), 1
    assert isinstance(prior, hyperpriors.SquareOf)
    return 2 * _start(prior.root)[0], 1


@dataclass(frozen=True, eq=False)
class HyperPosterior:
    """``draws`` of the free parameters, by name and in the user's units, as ArviZ reads them.

    ``jitter`` is the most that any factorisation needed on the way. Predictions are the mean and variance
    of the mixture over draws. Each draw costs a factorisation, and ``thin`` uses only every so many.
    """

    draws: DataTree
    jitter: float
    _problem: Problem = field(repr=False)

    def predict_latent(self, x_new: Any, covariance: bool = False, *, thin: int = 1) -> Prediction:
        return _mixture(posterior.predict_latent(x_new, covariance) for posterior in self.posteriors(thin))

    def predict_observed(
        self, x_new: Any, covariance: bool = False, noise_variance: Any = None, *, thin: int = 1
    ) -> Prediction:
        posteriors = self.posteriors(thin)
        return _mixture(each.predict_observed(x_new, covariance, noise_variance) for each in posteriors)

    def posteriors(self, thin: int = 1) -> Iterator[Posterior]:
        """The posterior of f under each draw, chain after chain."""
        kept = self.draws["posterior"].isel(draw=slice(None, None, whole_number("thin", thin, 1)))
        model = self._problem.model
        values = {name: kept[name].to_numpy() for name in model.free_parameters}
        for index in np.ndindex(kept.sizes["chain"], kept.sizes["draw"]):
            drawn = model.with_parameters({name: value[index] for name, value in values.items()})
            yield posterior_of(self._problem.with_model(drawn))


def _mixture(components: Iterator[Prediction]) -> Prediction:
    """``var = mean of the variances + variance of the means``, the latter by Welford's update."""
    first = next(components)
    mean, spread, joint, n = first.mean, first.variance, first.covariance, 1
    for n, component in enumerate(components, 2):
        step = component.mean - mean
        mean += step / n
        spread += component.variance + (1 - 1 / n) * step**2
        if joint is not None and component.covariance is not None:
            joint += component.covariance + (1 - 1 / n) * np.outer(step, step)
    return Prediction(mean, spread / n, None if joint is None else joint / n)


class _Target:
    """The log posterior of the logarithms of the positive parameters, followed by the mean's parameters."""

    def __init__(self, problem: Problem, priors: Mapping[str, Hyperprior]) -> None:
        self.problem, self.jitter = problem, 0.0
        self.free = {**problem.model.free_parameters, **problem.mean.free_parameters}
        _check_priors(priors, self.free)
        self.layout, self.n_positive = Layout(self.free), problem.model.layout.size
        self.priors = [priors[name] for name, value in self.free.items() for _ in range(np.size(value))]
        self.design = means.design(problem.mean, problem.x)
        self.given_mean = self.layout.flatten(self.free)[self.n_positive :]

    def __call__(self, position: Array) -> tuple[float, Array]:
        problem, logs, mean = self.problem, position[: self.n_positive], position[self.n_positive :]
        try:
            values, slopes = zip(*map(log_prior, self.priors, position.tolist()), strict=True)
            with np.errstate(all="raise", under="ignore"):
                residual = problem.residual - self.design @ (mean - self.given_mean)
                solver = problem.solve(np.exp(logs), residual)
                gradient = solver.gradient()
        except (InputError, ArithmeticError):  # NUTS counts this as a divergence
            return -math.inf, np.zeros(len(position))
        self.jitter = max(self.jitter, solver.jitter)
        of_likelihood = np.concatenate((problem.in_log_parameters(gradient), gradient.mean @ self.design))
        return solver.value + sum(values), of_likelihood + slopes

    def start(self, seed: int) -> Array:
        """Near each prior's mode, and apart enough for R-hat to mean something."""
        modes, widths = np.array([_start(prior) for prior in self.priors]).T
        return modes + np.random.default_rng(seed).uniform(-1, 1, len(widths)) * widths

    def expand(self, position: Array) -> dict[str, Array]:
        values = np.concatenate((np.exp(position[: self.n_positive]), position[self.n_positive :]))
        return {name: np.array(value) for name, value in self.layout.name(values).items()}


def _check_priors(priors: Any, free: Mapping[str, Any]) -> None:
    if not free:
        raise InputError("Every parameter is held fixed, so there is nothing to sample.")
    if not isinstance(priors, Mapping):
        raise InputError(f"priors must map each of {', '.join(free)} to a prior.")
    known_names(priors, free, "Leaving aside those held fixed, the model")
    for name in free:
        prior = priors.get(name)
        if not isinstance(prior, Hyperprior):
            raise InputError(f"{name} needs a prior from kensan.hyperpriors, or must be held fixed.")
        if name.startswith("mean.") != isinstance(prior, hyperpriors.Normal):
            wanted = "a Normal prior" if name.startswith("mean.") else "a prior on positive numbers"
            raise InputError(f"{name} needs {wanted}, not {prior!r}.")


def sample(
    problem: Problem, priors: Mapping[str, Hyperprior], draws: int, tune: int, chains: int, seed: Any
) -> HyperPosterior:
    draws, tune = whole_number("draws", draws, 1), whole_number("tune", tune, 1)
    chains = whole_number("chains", chains, 1)
    x, y = data.frozen(problem.x), data.frozen(problem.y)
    problem = Problem(problem.model, x, y, problem.inducing, problem.columns)
    if problem.inducing is None:
        require_exact_fits(len(problem.y), matrices=chains)
    target = _Target(problem, priors)
    if not math.isfinite(target(target.start(0))[0]):
        raise InputError("The likelihood overflows near the priors' modes. Are they in the data's units?")
    shapes = [np.shape(value) for value in target.free.values()]
    compiled = from_pyfunc(
        target.layout.size,
        lambda: target,
        lambda *_: target.expand,
        [np.dtype(float)] * len(shapes),
        shapes,
        list(target.free),
        make_initial_point_fn=target.start,
    )
    with threadpool_limits(1):  # the chains are the threads
        sampler = nutpie.sample(
            compiled,
            draws=draws,
            tune=tune,
            chains=chains,
            seed=int(data.generator(seed).integers(2**63)),
            adaptation="low_rank",  # a variance and its length scale are strongly correlated
            target_accept=0.9,
            save_warmup=False,
            progress_bar=False,
            blocking=False,  # else Ctrl-C would return the draws so far, padded with NaN
        )
        try:
            tree = sampler.wait()
        finally:
            sampler.cancel()
    if divergences := int(tree["sample_stats"]["diverging"].sum()):
        warnings.warn(f"{divergences} draws diverged; the posterior may be biased.", ConvergenceWarning, 3)
    return HyperPosterior(tree, target.jitter, problem)
