"""The right answers to a problem."""

from functools import partial
from typing import Any

import numpy as np

from kensan.inputs.parameters import Array
from kensan.reference.gp import refined
from kensan.reference.gp.inducing import InducingGP
from kensan.reference.gp.plain import CholeskyGP
from kensan.validation.gp.problem import Problem

#: Quantities by name: ``mean``, ``variance``, ``covariance``, ``value``, ``gradient.lengthscale`` ...
type Answers = dict[str, Array]

PREDICTED = ("mean", "variance", "covariance")
_NEW_POINTS_AT_ONCE = 300


def right_answers(problem: Problem, wanted: set[str], jitter: float, refine: bool = False) -> Answers:
    """The quantities that are `wanted`. To `refine` them past float64's rounding takes longer."""
    kernel, noise, x, x_new = problem.kernel, problem.noise_variance, problem.x, problem.x_new
    given = kernel, noise + jitter, x, problem.y - problem.trend(x)
    gp: Any
    if problem.inducing is not None:
        gp = InducingGP(kernel, noise, x, given[-1], problem.inducing, jitter)
    else:
        gp = (_Refined if refine else CholeskyGP)(*given)
    answers = {}
    if wanted.intersection(PREDICTED):
        step = len(x_new) if "covariance" in wanted else _NEW_POINTS_AT_ONCE
        means, covariances = zip(
            *(gp.predict(x_new[i : i + step]) for i in range(0, len(x_new), step)), strict=True
        )
        answers["mean"] = np.concatenate(means) + problem.trend(x_new)
        answers["variance"] = np.concatenate([covariance.diagonal() for covariance in covariances])
        answers["covariance"] = covariances[0]
    if "value" in wanted:
        answers["value"] = np.array(gp.log_marginal_likelihood())
    if "gradient.noise_variance" in wanted:
        answers |= {f"gradient.{name}": slope for name, slope in gp.gradient().items()}
        if problem.inducing is None:
            answers["gradient.noise_variance"] = answers["gradient.noise_variance"] * noise / (noise + jitter)
        if problem.mean is not None:
            answers |= slopes_in_mean(x, CholeskyGP(*given).a)
    return {name: answers[name] for name in wanted}


def slopes_in_mean(x: Array, weights: Array) -> Answers:
    """The likelihood's derivative in ``m(x)`` is ``C⁻¹ (y - m(x))``: the `weights`."""
    return {"gradient.mean.intercept": np.array(weights.sum()), "gradient.mean.slopes": weights @ x}


class _Refined:
    """The refined oracle, called as the plain one is."""

    def __init__(self, *given: Any) -> None:
        self.predict = partial(refined.predict, *given)
        self.log_marginal_likelihood = partial(refined.log_marginal_likelihood, *given)
        self.gradient = partial(refined.gradient, *given)
