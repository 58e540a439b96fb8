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
from kensan.reference.gp import evaluation
from kensan.reference.gp.models import latent_model, marginal_model
from kensan.reference.running import sample
from kensan.validation.core.checks import Context
from kensan.validation.core.gaps import judge
from kensan.validation.core.results import Result
from kensan.validation.gp import examples
from kensan.validation.gp.agreement.formulas import specification
from kensan.validation.gp.agreement.trials import Trial
from kensan.validation.gp.problem import Array
from kensan.validation.posteriors import Draws, Exact, compare_posteriors

#: Between observations, beside one, and beyond them all.
_NEW_POINTS = (-0.4, 0.0, 0.47, 5.0, 5.5)
_PRIORS = {
    "matern32_0.variance": hyperpriors.Gamma(6, 4),
    "matern32_0.lengthscale": hyperpriors.LogNormal(0.2, 0.4),
    "linear_1.variance": hyperpriors.SquareOf(hyperpriors.HalfNormal(0.5)),
    "noise_variance": hyperpriors.InverseGamma(5, 0.6),
    "mean.intercept": hyperpriors.Normal(0.5, 0.8),
}


def latent_model_draws(context: Context) -> Result:
    trial = Trial.of(examples.worked_example(at=_NEW_POINTS))
    model = latent_model(specification(trial.gp), trial.x, trial.y, trial.x_new)
    tree = sample(model, _n_draws(context), _seed(context))
    f = _jointly("f", tree["posterior"]["f_new"].to_numpy())
    predicted = trial.gp.condition(trial.x, trial.y).predict_latent(trial.x_new, covariance=True)
    exact = Exact("fast", *_joint_moments("f", predicted.mean, predicted.covariance))
    return compare_posteriors(Draws("PyMC's latent model", f, _divergences(tree)), exact, context.level)


def joint_draws(context: Context) -> Result:
    trial = Trial.of(examples.worked_example(at=_NEW_POINTS)).with_model(mean=means.Linear(0.7, -0.4))
    gp, n = trial.gp, 4 * _n_draws(context)
    prior = gp.draw_prior(trial.x_new, n, context.rng)
    posterior = gp.condition(trial.x, trial.y).draw_latent(trial.x_new, n, context.rng)
    draws = Draws("fast", _jointly("prior f", prior[None]) | _jointly("posterior f", posterior[None]))

    # An observation too far away to matter leaves PyMC's prior as it is.
    of_prior = _joint_moments(
        "prior f", *evaluation.predict(specification(gp), np.array([[1e3]]), np.zeros(1), trial.x_new)
    )
    of_posterior = _joint_moments(
        "posterior f", *evaluation.predict(specification(gp), trial.x, trial.y, trial.x_new)
    )
    exact = Exact("PyMC's conditional", of_prior[0] | of_posterior[0], of_prior[1] | of_posterior[1])
    return compare_posteriors(draws, exact, context.level)


def hyperparameters(context: Context) -> Result:
    trial = _with_hyperpriors()
    model = marginal_model(replace(specification(trial.gp), priors=_PRIORS), trial.x, trial.y)
    theirs = sample(model, _n_draws(context), _seed(context))
    ours = _sample_hyperparameters(trial, context, draws=_n_draws(context))
    return compare_posteriors(_on_the_line("fast", ours.draws), _on_the_line("PyMC", theirs), context.level)


def mixed_predictive(context: Context) -> Result:
    """Any draws will do, converged or not: the mixture over them is a matter of arithmetic."""
    trial = _with_hyperpriors()
    fit = _sample_hyperparameters(trial, context, draws=4, tune=50, chains=2)
    drawn = {name: fit.draws["posterior"][name].to_numpy().ravel() for name in _PRIORS}
    models = [
        trial.gp.with_parameters(dict(zip(drawn, values, strict=True)))
        for values in zip(*drawn.values(), strict=True)
    ]
    conditionals = [evaluation.predict(specification(gp), trial.x, trial.y, trial.x_new) for gp in models]
    centres, covariances = map(np.array, zip(*conditionals, strict=True))
    mean, covariance = centres.mean(axis=0), covariances.mean(axis=0) + np.cov(centres.T, bias=True)
    noise = drawn["noise_variance"].mean() * np.eye(len(mean))
    gaps = [
        *trial.prediction_gaps("latent", mean, covariance, fit.predict_latent(trial.x_new, True)),
        *trial.prediction_gaps("observed", mean, covariance + noise, fit.predict_observed(trial.x_new, True)),
    ]
    return judge("The mixed predictive equals PyMC's conditional averaged over the draws", gaps)


def _with_hyperpriors() -> Trial:
    problem = examples.worked_example(at=_NEW_POINTS)
    gp = GaussianProcess(kernels.Matern32() + kernels.Linear(), 0.1, "constant")
    return Trial(gp, problem.x, problem.y, problem.x_new)


def _sample_hyperparameters(trial: Trial, context: Context, **lengths: Any) -> HyperPosterior:
    # The verdict speaks of mixing.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return trial.gp.sample_hyperparameters(trial.x, trial.y, _PRIORS, seed=context.rng, **lengths)


def _on_the_line(name: str, tree: DataTree) -> Draws:
    """Positive parameters in logs, where their tails are light enough for a mean and a spread to settle."""
    drawn = {key: tree["posterior"][key].to_numpy() for key in _PRIORS}
    quantities = dict(
        (key, t) if key.startswith("mean.") else (f"log {key}", np.log(t)) for key, t in drawn.items()
    )
    return Draws(name, quantities, _divergences(tree))


def _jointly(name: str, values: Array) -> dict[str, Array]:
    """The values, and the steps between neighbours, whose spread depends on their covariance."""
    return {name: values, f"step in {name}": np.diff(values)}


def _joint_moments(name: str, mean: Array, covariance: Any) -> tuple[dict[str, Array], dict[str, Array]]:
    maps = _jointly(name, np.eye(len(mean)))
    sds = {label: np.sqrt(np.diag(linear.T @ covariance @ linear)) for label, linear in maps.items()}
    return _jointly(name, mean), sds


def _divergences(tree: DataTree) -> int:
    return int(tree["sample_stats"]["diverging"].sum())


def _n_draws(context: Context) -> int:
    return 6000 if context.thorough else 1500


def _seed(context: Context) -> int:
    return int(context.rng.integers(2**63))
