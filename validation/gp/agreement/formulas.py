"""Everything that `fast` computes in closed form, against PyMC."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, cast

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy
from scipy.special import ndtri

from kensan.fast.gp.posterior import InducingPosterior, Posterior
from kensan.inputs import kernels
from kensan.inputs.means import Constant, Linear
from kensan.reference.gp import evaluation
from kensan.validation.core.checks import Context
from kensan.validation.core.gaps import Gap, judge, widest_gap
from kensan.validation.core.results import Result
from kensan.validation.gp import examples, strategies
from kensan.validation.gp.agreement.trials import Trial, draw_trials
from kensan.validation.gp.problem import Problem
from kensan.validation.gp.strategies import SIMPLE, problems, repeated, simple_kernels, with_kernel

MODERATE: dict[str, Any] = {"noise": (0.03, 0.7), "n_points": (5, 7), "n_inputs": (2, 3)}
#: Past the blocks in which `fast` builds, factorises and streams its matrices.
_SEVERAL_BLOCKS: dict[str, Any] = MODERATE | {"n_points": (270, 330), "n_new": (270, 330)}


def every_kernel() -> list[SearchStrategy[Problem]]:
    """Each simple kernel, basis functions given as code, and compositions with and without chosen columns."""
    return [
        *(with_kernel([name], arrange=repeated, **MODERATE) for name in SIMPLE),
        problems(lambda _: st.just(kernels.Basis(lambda x: np.hstack([x, np.sin(x)]), 1.7)), **MODERATE),
        *(problems(partial(strategies.composite_kernels, columns=c), **MODERATE) for c in (False, True)),
    ]


def _one_of_each(p: int) -> SearchStrategy[kernels.Kernel]:
    """A sum of products that holds every simple kernel."""
    leaves = st.tuples(*(simple_kernels(p, [name]) for name in SIMPLE))
    return leaves.map(lambda ks: kernels.Sum([kernels.Product(ks[i::4]) for i in range(4)]))


def conditional(context: Context) -> Result:
    trials = draw_trials(every_kernel(), context)
    return judge("Predictions with every kernel equal PyMC's conditional", _all(prediction_gaps, trials))


def gradient(context: Context) -> Result:
    trials = draw_trials(every_kernel(), context)
    last = trials[-1]
    partly_fixed = last.gp.kernel.with_leaves(replace(k, fixed=k.names[-1:]) for k in last.gp.kernel.leaves)
    trials.append(last.with_model(kernel=partly_fixed, fixed=("noise_variance",)))
    claim = "The log marginal likelihood and its gradient equal PyMC's log density and its autodiff"
    return judge(claim, _all(likelihood_gaps, trials))


def means(context: Context) -> Result:
    trials = []
    for trial in _moderate(context):
        trials += [trial.with_model(mean=Constant(context.rng.normal(0, 3))), _sloped(trial, context)]
    return judge("Constant and linear means agree with PyMC", _all(all_gaps, trials))


def noise_per_point(context: Context) -> Result:
    trials = [_unevenly_noisy(trial, context) for trial in _moderate(context)]
    return judge("A noise variance for each point agrees with PyMC", _all(all_gaps, trials))


def many_points(context: Context) -> Result:
    larger = MODERATE | {"n_points": (540, 600), "n_new": (540, 600)}
    chosen = [with_kernel(["matern52"], True, **larger), problems(_one_of_each, **_SEVERAL_BLOCKS)]
    trials = draw_trials(chosen, replace(context, thorough=False))
    return judge("Problems of several blocks agree with PyMC", _all(all_gaps, trials))


def leave_one_out(context: Context) -> Result:
    def gaps(trial: Trial) -> Iterator[Gap]:
        noise = np.broadcast_to(trial.gp.noise_variance, trial.y.shape)
        mean, variance = np.empty((2, len(trial.y)))
        for i, others in enumerate(~np.eye(len(trial.y), dtype=bool)):
            gp = replace(trial.specification, noise_variance=noise[others])
            at, spread = evaluation.predict(gp, trial.x[others], trial.y[others], trial.x[[i]])
            mean[i], variance[i] = at.item(), spread.item() + noise[i]
        yield from trial.prediction_gaps("left-out", mean, np.diag(variance), trial.by_fast().leave_one_out())

    return judge("Leave-one-out equals PyMC's conditional on the other points", _all(gaps, _varied(context)))


def added_observations(context: Context) -> Result:
    def gaps(trial: Trial) -> Iterator[Gap]:
        noise = trial.gp.noise_variance
        first = trial.with_model(noise_variance=noise if isinstance(noise, float) else noise[:2])
        posterior = first.gp.condition(trial.x[:2], trial.y[:2])
        for rows in (slice(2, 3), slice(3, None)):
            own_noise = None if isinstance(noise, float) else noise[rows]
            posterior = posterior.add_observations(trial.x[rows], trial.y[rows], own_noise)
        yield from prediction_gaps(trial, posterior)
        value = evaluation.log_marginal_likelihood(trial.specification, trial.x, trial.y)
        yield trial.likelihood_gap(value, posterior.log_marginal_likelihood)

    return judge("Adding observations equals conditioning PyMC on them all", _all(gaps, _varied(context)))


def jitter(context: Context) -> Result:
    """Without noise, seeing a point again says nothing new. It does make C singular, so it needs jitter."""
    trial = Trial.of(examples.worked_example()).with_model(kernel=kernels.Matern32(), noise_variance=1e-300)
    gp, x, y = trial.gp, trial.x, trial.y
    mean, covariance = trial.by_pymc()
    right = mean + np.outer([-1, 1], ndtri(0.975) * np.sqrt(covariance.diagonal()))
    twice = gp.condition(np.tile(x, (2, 1)), np.tile(y, 2)), gp.condition(x, y).add_observations(x, y)
    intervals = (posterior.predict_latent(trial.x_new).interval() for posterior in twice)
    gaps = (widest_gap("95% interval", right, interval, 1e-9) for interval in intervals)
    return judge("Repeating observations that have no noise leaves PyMC's conditional as it was", gaps)


def inducing_points(context: Context) -> Result:
    # Rough kernels keep the inducing points' own matrix well conditioned, which PyMC needs without jitter.
    def rough(p: int) -> SearchStrategy[kernels.Kernel]:
        return st.builds(kernels.Kernel.__add__, simple_kernels(p, ["matern12"]), _one_of_each(p))

    chosen = [with_kernel(["matern32"], True, **_SEVERAL_BLOCKS), problems(rough, **MODERATE)]
    trials = [replace(_sloped(t, context), inducing=t.x[:4] + 0.1) for t in draw_trials(chosen, context)]
    # Those that `fast` chooses for itself, too.
    chosen_points = cast(InducingPosterior, trials[0].gp.condition(trials[0].x, trials[0].y, inducing=4))
    trials.append(replace(trials[0], inducing=chosen_points.inducing))
    claim = "Titsias' bound, its gradient and predictions equal MarginalApprox's"
    return judge(claim, _all(all_gaps, trials))


def prediction_gaps(trial: Trial, posterior: Posterior | None = None) -> Iterator[Gap]:
    gp, x_new = trial.gp, trial.x_new
    (mean, covariance), posterior = trial.by_pymc(), posterior or trial.by_fast()
    new_noise = None if isinstance(gp.noise_variance, float) else np.resize(gp.noise_variance, len(x_new))
    with_noise = covariance + np.eye(len(x_new)) * (gp.noise_variance if new_noise is None else new_noise)
    for joint in (False, True):
        yield from trial.prediction_gaps("latent", mean, covariance, posterior.predict_latent(x_new, joint))
        observed = posterior.predict_observed(x_new, joint, new_noise)
        yield from trial.prediction_gaps("observed", mean, with_noise, observed)
    mean_alone = replace(posterior.predict_latent(x_new), mean=posterior.predict_mean(x_new))
    yield next(trial.prediction_gaps("lone", mean, covariance, mean_alone))


def likelihood_gaps(trial: Trial) -> Iterator[Gap]:
    value, slopes = evaluation.differentiable(trial.specification, trial.x, trial.y, trial.inducing)({})
    likelihood: Any = partial(trial.gp.log_marginal_likelihood, trial.x, trial.y, inducing=trial.inducing)
    alone, (with_gradient, gradient) = likelihood(), likelihood(gradient=True)
    yield from (trial.likelihood_gap(value, observed) for observed in (alone, with_gradient))
    yield from trial.gradient_gaps(slopes, gradient)


def all_gaps(trial: Trial) -> Iterator[Gap]:
    yield from prediction_gaps(trial)
    yield from likelihood_gaps(trial)


def _all(gaps: Callable[[Trial], Iterator[Gap]], trials: list[Trial]) -> Iterator[Gap]:
    return chain.from_iterable(map(gaps, trials))


def _moderate(context: Context) -> list[Trial]:
    return draw_trials([problems(**MODERATE)], context)


def _varied(context: Context) -> list[Trial]:
    """Problems as drawn, and with a linear mean and a noise variance for each point."""
    trials = _moderate(context)
    return [*trials, *(_unevenly_noisy(_sloped(trial, context), context) for trial in trials)]


def _sloped(trial: Trial, context: Context) -> Trial:
    intercept, slopes = context.rng.normal(), context.rng.normal(size=trial.x.shape[1])
    return trial.with_model(mean=Linear(intercept, slopes))


def _unevenly_noisy(trial: Trial, context: Context) -> Trial:
    factors = context.rng.uniform(0.3, 3, len(trial.y))
    return trial.with_model(noise_variance=trial.gp.noise_variance * factors)
