"""Joint draws of a Gaussian process beside PyMC's conditional."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
from matplotlib.axes import Axes

from kensan.fast.gp import data
from kensan.fast.gp.model import GaussianProcess
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array
from kensan.reference.gp.formulas import pairwise
from kensan.reference.gp.models import latent_model
from kensan.validation.core.checks import Context
from kensan.validation.core.draws import Accounts, Exact, Sampled, read_draws
from kensan.validation.core.gaps import judge
from kensan.validation.core.model import Comparer
from kensan.validation.core.posteriors import compare_posteriors
from kensan.validation.gp.agreement.trials import Trial
from kensan.validation.gp.conformance.tolerances import EPSILON, SAFETY_FACTOR

#: PyMC holds an n x n array for each input, and each new point is tested on its own.
MAX_ROWS, MAX_NEW_ROWS = 3000, 1000
_MAX_ROUNDING = 0.01


def pymc_model(gp: GaussianProcess, x: Any, y: Any, x_new: Any = None) -> pm.Model:
    """Close points leave K singular in float64, so its diagonal gains as much as rounding could take away."""
    trial = _trial(gp, x, y, x_new)
    points = np.concatenate([trial.x, trial.x_new])
    jitter = SAFETY_FACTOR * EPSILON * pairwise(trial.gp.kernel, points, points).sum()
    return latent_model(trial.specification, trial.x, trial.y, None if x_new is None else trial.x_new, jitter)


def compare(
    gp: GaussianProcess, x: Any, y: Any, x_new: Any = None, *, draws: Any, context: Context
) -> Accounts:
    trial = _trial(gp, x, y, x_new)
    if len(trial.x) > MAX_ROWS or not 0 < len(trial.x_new) <= MAX_NEW_ROWS:
        raise InputError(
            f"compare takes up to {MAX_ROWS:,} observations, and 1 to {MAX_NEW_ROWS:,} new points."
        )
    if trial.rounding > _MAX_ROUNDING:
        raise InputError(
            "The noise variance is so small beside the kernel's that PyMC would lose its digits."
        )
    mean, covariance = trial.by_pymc()
    results = {}
    if draws is None:
        posterior = trial.by_fast()
        f = posterior.draw_latent(trial.x_new, 24_000 if context.thorough else 6000, context.rng)
        given = Sampled("fast", {"f_new": f.reshape(4, -1, len(mean))})
        gaps = trial.prediction_gaps("latent", mean, covariance, posterior.predict_latent(trial.x_new, True))
        results["PyMC's formulas"] = judge("The mean and covariance equal PyMC's conditional", gaps)
    else:
        # In PyMC's latent model, f runs over the observed points too, and f_new over the new ones alone.
        nested = getattr(draws, "children", {}).get("posterior", draws)
        names = ["f_new"] if "f_new" in getattr(nested, "keys", tuple)() else ["f_new", "f"]
        given = read_draws(draws, dict.fromkeys(names, mean.shape))
    ours, exact = jointly(given, "PyMC", mean, covariance, trial)
    results["PyMC"] = compare_posteriors(ours, exact, context.level)
    return Accounts([ours, exact], results, partial(_picture, trial, ours, exact))


COMPARER = Comparer(GaussianProcess, pymc_model, compare)


def jointly(draws: Sampled, name: str, mean: Array, covariance: Any, trial: Trial) -> tuple[Sampled, Exact]:
    """The draws, and the exact account called `name`, of f and of its step from each point to another.

    That is the one most correlated with it, and the step's spread shows their covariance.
    A step that is lost in rounding counts as 0.
    """
    (f,), sd = draws.quantities.values(), np.sqrt(covariance.diagonal().clip(0))
    closeness = abs(covariance) / np.where(sd > 0, sd, np.inf)
    np.fill_diagonal(closeness, -1)
    steps = np.eye(len(sd))[closeness.argmax(axis=1)] - np.eye(len(sd))
    variances = ((steps @ covariance) * steps).sum(axis=1)
    resolved = variances > 1e-9 * trial.prior_variance
    steps *= resolved[:, None]
    sds = {"f_new": sd, "step": np.sqrt(variances * resolved)}
    return (
        replace(draws, quantities={"f_new": f, "step": f @ steps.T}),
        Exact(name, {"f_new": mean, "step": steps @ mean}, sds),
    )


def _trial(gp: GaussianProcess, x: Any, y: Any, x_new: Any) -> Trial:
    x, columns = data.inputs(x)
    data.noise_for(gp.noise_variance, len(x))
    x_new = x if x_new is None else data.inputs_like(x_new, x.shape[1], columns, "x_new")
    gp = replace(gp, kernel=gp.kernel.for_inputs(x.shape[1], columns.names))
    return Trial(gp, x, data.outputs(y, len(x)), x_new)


def _picture(trial: Trial, ours: Sampled, exact: Exact, axes: Axes) -> None:
    """Against the input, if there is one; otherwise against the rank of each point's mean."""
    f, mean, one_input = np.concatenate(ours.quantities["f_new"]), exact.means["f_new"], trial.x.shape[1] == 1
    order = np.argsort(trial.x_new[:, 0] if one_input else mean)
    along = trial.x_new[order, 0] if one_input else np.arange(len(order))
    sd = (exact.sds or {})["f_new"][order]
    axes.fill_between(along, mean[order] - 2 * sd, mean[order] + 2 * sd, alpha=0.2, linewidth=0)
    axes.plot(along, mean[order], label=f"{exact.name}: mean ±2 sd")
    shown = slice(None, None, 1 + len(order) // 50)
    bars = along[shown], f.mean(axis=0)[order][shown], 2 * f.std(axis=0)[order][shown]
    axes.errorbar(*bars, fmt=".", color="C3", capsize=2, linewidth=1, label=f"{ours.name}: mean ±2 sd")
    if one_input:
        axes.plot(trial.x, trial.y, "k.", label="data")
    axes.set(xlabel="x" if one_input else "new points, in order of their means", ylabel="f")
    axes.legend(frameon=False)
