"""Fitted parameters against a general optimiser on PyMC's log density."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from kensan.fast.gp.description import Layout
from kensan.fast.gp.model import GaussianProcess
from kensan.fast.gp.optimise.search import NEWTON_ROWS
from kensan.fast.gp.posterior import Posterior
from kensan.inputs import kernels
from kensan.inputs.parameters import Array
from kensan.reference.gp import evaluation
from kensan.validation.core.checks import Context
from kensan.validation.core.gaps import Gap, judge
from kensan.validation.core.results import Result
from kensan.validation.gp import examples
from kensan.validation.gp.agreement.trials import Trial

#: A shortfall of this many nats leaves the parameters within 0.05 posterior sd of the maximum.
_OPTIMISER_TOLERANCE = 1e-3


def fit(context: Context) -> Result:
    # The last has enough rows to be fitted by Newton's method, from a start that a subsample picks.
    trials = [*_in_raw_units(context, 60), _in_raw_units(context, NEWTON_ROWS)[0]]
    fits = ((t, t.gp.fit(t.x, t.y, inducing=t.inducing, seed=context.rng)) for t in trials)
    gaps = [gap for trial, posterior in fits for gap in _gaps(trial, posterior)]
    return judge("No optimiser on PyMC's log density improves on a fit", gaps)


def _in_raw_units(context: Context, n: int) -> list[Trial]:
    """Columns of years and of thousandths, and outputs near a million."""
    unit = context.rng.uniform(-2, 2, (n, 2))
    signal = np.sin(2 * unit[:, 0]) * np.cos(unit[:, 1]) + 0.3 * unit[:, 1]
    x = unit * [10, 1e-3] + [2000, 0]
    y = 1e6 + 500 * (signal + context.rng.normal(0, 0.15, len(unit)))
    smooth = kernels.Matern52(lengthscale=[1, 1])
    wave = kernels.Periodic(period=10 * np.pi, columns=[0], fixed=["variance", "period"])
    waves_and_trend = wave * kernels.RBF(columns=[1]) + kernels.Linear(columns=[1])
    noise = 75**2 * context.rng.uniform(0.5, 2, len(y))
    return [
        Trial(GaussianProcess(smooth, mean="constant"), x, y, x),
        Trial(GaussianProcess(smooth, noise, mean="linear"), x, y, x),
        Trial(GaussianProcess(smooth, mean="constant"), x, y, x, inducing=x[:30]),
        Trial(GaussianProcess(waves_and_trend, mean="constant"), x, y, x),
    ]


def precision_form(context: Context) -> Result:
    trial = Trial.of(examples.precision_example())
    found = trial.gp.fit_precisions(trial.x, trial.y, *context.rng.uniform(0.5, 2, 2))
    # Built from the reported precisions, so that those are what is checked.
    gp = GaussianProcess(kernels.Constant(1 / found.alpha) * trial.gp.kernel.held_fixed(), 1 / found.beta)
    gaps = _gaps(trial, replace(found.posterior, model=gp))
    return judge("The fitted alpha and beta maximise PyMC's density for K / alpha + I / beta", gaps)


def _gaps(start: Trial, posterior: Posterior) -> list[Gap]:
    """The fit's reported likelihood against PyMC's, and against the best that PyMC reaches from there."""
    trial = replace(start, gp=posterior.model)
    density = evaluation.differentiable(trial.specification, trial.x, trial.y, trial.inducing)
    fitted = trial.gp.free_parameters
    layout = Layout(fitted)
    # Steps are in logs, or for the mean in units that move it by about the spread of y.
    units = {"mean.intercept": trial.y.std(), "mean.slopes": trial.y.std() / trial.x.std(axis=0)}

    def loss(flat: Array) -> tuple[float, Array]:
        steps = layout.name(flat)
        moved = {
            name: value + units[name] * steps[name] if name in units else value * np.exp(steps[name])
            for name, value in fitted.items()
        }
        value, gradient = density(moved)
        return -value, -np.hstack([gradient[name] * units.get(name, 1) for name in fitted])

    origin = np.zeros(layout.size)
    best = -minimize(loss, origin, jac=True, method="SLSQP", bounds=[(-1, 1)] * len(origin)).fun
    reached = posterior.log_marginal_likelihood
    return [
        trial.likelihood_gap(-loss(origin)[0], reached),
        Gap("maximum of the log marginal likelihood", best, reached, _OPTIMISER_TOLERANCE),
    ]
