"""Whatever is random, on either side, compared within Monte Carlo error."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from xarray import DataTree

from kensan.fast.gp.model import GaussianProcess
from kensan.fast.gp.optimise.search import ConvergenceWarning
from kensan.fast.gp.sampling import HyperPosterior
from kensan.inputs import hyperpriors, kernels, means
from kensan.reference.gp.models import marginal_model
from kensan.reference.running import sample
from kensan.validation.core.checks import Context
from kensan.validation.core.draws import Sampled, read_draws
from kensan.validation.core.gaps import judge
from kensan.validation.core.posteriors import compare_posteriors
from kensan.validation.core.results import Result
from kensan.validation.gp import examples
from kensan.validation.gp.agreement.comparing import compare, jointly, pymc_model
from kensan.validation.gp.agreement.trials import Trial

#: The new points lie between observations, beside one, and beyond them all.
_EXAMPLE = Trial.of(examples.worked_example(at=(-0.4, 0.0, 0.47, 5.0, 5.5)))
_SLOPED = _EXAMPLE.with_model(mean=means.Linear(0.7, -0.4))
_UNCERTAIN = replace(_EXAMPLE, gp=GaussianProcess(kernels.Matern32() + kernels.Linear(), 0.1, "constant"))
_PRIORS = {
    "matern32_0.variance": hyperpriors.Gamma(6, 4),
    "matern32_0.lengthscale": hyperpriors.LogNormal(0.2, 0.4),
    "linear_1.variance": hyperpriors.SquareOf(hyperpriors.HalfNormal(0.5)),
    "noise_variance": hyperpriors.InverseGamma(5, 0.6),
    "mean.intercept": hyperpriors.Normal(0.5, 0.8),
}


def latent_model(context: Context) -> Result:
    trial = _EXAMPLE
    tree = _nuts(pymc_model(trial.gp, trial.x, trial.y, trial.x_new), context)
    theirs = read_draws(tree, {"f_new": (len(trial.x_new),)}, "PyMC's latent model")
    ours = trial.by_fast().predict_latent(trial.x_new, covariance=True)
    return compare_posteriors(*jointly(theirs, "fast", ours.mean, ours.covariance, trial), context.level)


def draws(context: Context) -> Result:
    trial = _SLOPED
    return compare(trial.gp, trial.x, trial.y, trial.x_new, draws=None, context=context).results["PyMC"]


def prior_draws(context: Context) -> Result:
    """An observation too far away to matter leaves PyMC's prior as it is."""
    trial = _SLOPED
    given = {"f_new": [trial.gp.draw_prior(trial.x_new, 4 * _n_draws(context), context.rng)]}
    return compare(trial.gp, [1e3], [0], trial.x_new, draws=given, context=context).results["PyMC"]


def hyperparameters(context: Context) -> Result:
    trial = _UNCERTAIN
    model = marginal_model(replace(trial.specification, priors=_PRIORS), trial.x, trial.y)
    theirs = _nuts(model, context)
    ours = _sample_hyperparameters(trial, context, draws=_n_draws(context))
    return compare_posteriors(_on_the_line("fast", ours.draws), _on_the_line("PyMC", theirs), context.level)


def mixed_predictive(context: Context) -> Result:
    """Any draws will do, converged or not: the mixture over them is a matter of arithmetic."""
    trial = _UNCERTAIN
    fit = _sample_hyperparameters(trial, context, draws=4, tune=50, chains=2)
    drawn = {name: fit.draws["posterior"][name].to_numpy().ravel() for name in _PRIORS}
    points = (dict(zip(drawn, values, strict=True)) for values in zip(*drawn.values(), strict=True))
    conditionals = [replace(trial, gp=trial.gp.with_parameters(point)).by_pymc() for point in points]
    centres, covariances = map(np.array, zip(*conditionals, strict=True))
    mean, covariance = centres.mean(axis=0), covariances.mean(axis=0) + np.cov(centres.T, bias=True)
    noise = drawn["noise_variance"].mean() * np.eye(len(mean))
    gaps = [
        *trial.prediction_gaps("latent", mean, covariance, fit.predict_latent(trial.x_new, True)),
        *trial.prediction_gaps("observed", mean, covariance + noise, fit.predict_observed(trial.x_new, True)),
    ]
    return judge("The mixed predictive equals PyMC's conditional averaged over the draws", gaps)


def _sample_hyperparameters(trial: Trial, context: Context, **lengths: Any) -> HyperPosterior:
    # The verdict speaks of mixing.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return trial.gp.sample_hyperparameters(trial.x, trial.y, _PRIORS, seed=context.rng, **lengths)


def _on_the_line(name: str, tree: DataTree) -> Sampled:
    """Positive parameters in logs, where their tails are light enough for a mean and a spread to settle."""
    drawn = read_draws(tree, dict.fromkeys(_PRIORS, ()), name)
    logs = {f"log {key}": np.log(t) for key, t in drawn.quantities.items() if key != "mean.intercept"}
    return replace(drawn, quantities=logs | {"mean.intercept": drawn.quantities["mean.intercept"]})


def _nuts(model: Any, context: Context) -> DataTree:
    return sample(model, _n_draws(context), int(context.rng.integers(2**63)))


def _n_draws(context: Context) -> int:
    return 6000 if context.thorough else 1500
