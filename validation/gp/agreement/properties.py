"""What must hold of any Gaussian process, tried by Hypothesis on `fast`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from kensan.fast.gp.prediction import Prediction
from kensan.inputs import kernels
from kensan.inputs.parameters import Array
from kensan.reference.gp import weight_space
from kensan.reference.gp.formulas import pairwise
from kensan.validation.core.gaps import require, require_closed
from kensan.validation.core.properties import property_check
from kensan.validation.gp.agreement.trials import Trial
from kensan.validation.gp.conformance.tolerances import EPSILON, SAFETY_FACTOR
from kensan.validation.gp.problem import Problem
from kensan.validation.gp.strategies import problems, repeated, with_kernel


def _property(claim: str, cases: SearchStrategy[Problem]) -> Callable[[Callable[[Problem], None]], Any]:
    """Turns a function that raises on a counter-example into one that runs as a check."""
    return lambda holds: property_check(holds.__name__, claim, cases, holds).run


@_property("Every kernel matrix is symmetric and positive semi-definite", problems(n_points=(2, 20)))
def positive_semidefinite(problem: Problem) -> None:
    matrix = Trial.of(problem).gp.prior(problem.x, covariance=True).covariance
    assert matrix is not None
    rounding = SAFETY_FACTOR * EPSILON * matrix.trace()
    np.testing.assert_allclose(matrix, matrix.T, rtol=0, atol=rounding, err_msg="not symmetric")
    _require_at_most(-np.linalg.eigvalsh(matrix)[0], rounding, "minus the least eigenvalue")


@_property(
    "A posterior variance lies between zero and the prior's", problems(noise=(1e-12, 1), arrange=repeated)
)
def variance_within_prior(problem: Problem) -> None:
    variance = Trial.of(problem).by_fast().predict_latent(problem.x_new).variance
    prior = pairwise(problem.kernel, problem.x_new, problem.x_new)
    _require_at_most(np.max(-variance), 0, "minus the variance")
    rounding = SAFETY_FACTOR * EPSILON * prior.max()
    _require_at_most(np.max(variance - prior), rounding, "the variance less the prior's")


@_property("The order of the observations changes nothing", problems())
def order(problem: Problem) -> None:
    trial, x_new = Trial.of(problem), problem.x_new
    forwards, backwards = (trial.gp.condition(problem.x[::step], problem.y[::step]) for step in (1, -1))
    _require_alike(trial, forwards.predict_latent(x_new), backwards.predict_latent(x_new))
    gap = trial.likelihood_gap(forwards.log_marginal_likelihood, backwards.log_marginal_likelihood)
    require_closed([gap])


@_property("Bayesian linear regression equals its GP", with_kernel(["constant"]))
def linear_regression(problem: Problem) -> None:
    def basis(x: Array) -> Array:
        return np.hstack([np.ones((len(x), 1)), x, np.cos(x)])

    weights = 0.3 + np.diag(np.arange(1, 2 * problem.x.shape[1] + 2))
    trial = Trial.of(replace(problem, kernel=kernels.Basis(basis, covariance=weights)))
    right = weight_space.predict(basis(trial.x), trial.y, basis(trial.x_new), weights, problem.noise_variance)
    observed = trial.by_fast().predict_latent(trial.x_new, covariance=True)
    require_closed(trial.prediction_gaps("latent", *right, observed))


@_property("Gaussian bases that fill the line give the RBF kernel", with_kernel(["rbf"], n_inputs=(1, 1)))
def gaussian_bases(problem: Problem) -> None:
    """Centres a quarter of a length scale apart make the sum equal its integral to within e⁻⁷⁸."""
    variance, lengthscale = np.hstack(list(problem.kernel.parameters.values()))
    reach = abs(np.concatenate([problem.x, problem.x_new])).max() + 6 * lengthscale
    centres = np.linspace(-reach, reach, 2 + int(8 * reach / lengthscale))
    trial = Trial.of(problem)
    bases = kernels.Basis(lambda x: weight_space.gaussian_bases(x, centres, lengthscale), variance)
    models = trial.gp, trial.with_model(kernel=bases).gp
    _require_alike(trial, *(gp.condition(trial.x, trial.y).predict_latent(trial.x_new) for gp in models))


@_property("Titsias' bound is a lower bound, and exact when the inducing points are the data", problems())
def inducing_points(problem: Problem) -> None:
    trial, x, y = Trial.of(problem), problem.x, problem.y
    trial = trial.with_model(noise_variance=problem.noise_variance * np.linspace(0.5, 2, len(y)))
    exact, full, few = (trial.gp.condition(x, y, inducing=points) for points in (None, x, x[::2]))
    gap = trial.likelihood_gap(exact.log_marginal_likelihood, full.log_marginal_likelihood)
    require_closed([gap])
    _require_alike(trial, exact.predict_latent(x), full.predict_latent(x))
    excess = few.log_marginal_likelihood - gap.expected
    _require_at_most(excess, gap.tolerance, "the bound less the likelihood")


def _require_at_most(value: float, limit: float, what: str) -> None:
    require(value <= limit, f"{what} is {value:.3g}, above {limit:.3g}")


def _require_alike(trial: Trial, expected: Prediction, observed: Prediction) -> None:
    require_closed(trial.prediction_gaps("latent", expected.mean, np.diag(expected.variance), observed))
