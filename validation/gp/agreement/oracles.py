"""Ties the oracles to PyMC, and PyMC's marginal model to its latent one, with no sampling."""

from collections.abc import Iterator

import numpy as np
import pytensor

from kensan.fast.gp.prediction import Prediction
from kensan.reference.gp import evaluation, precise, refined
from kensan.reference.gp.models import latent_model
from kensan.validation.core.checks import Context
from kensan.validation.core.results import Result
from kensan.validation.gp import examples
from kensan.validation.gp.agreement.formulas import every_kernel, specification
from kensan.validation.gp.agreement.trials import Gap, Trial, draw_trials, judge


def marginal(context: Context) -> Result:
    claim = "The mpmath and refined oracles give PyMC's log density, gradient and conditional"
    return judge(
        claim, (gap for trial in draw_trials(every_kernel(), context) for gap in _oracle_gaps(trial))
    )


def _oracle_gaps(trial: Trial) -> Iterator[Gap]:
    data = specification(trial.gp), trial.x, trial.y
    value, gradient = evaluation.differentiable(*data)({})
    conditional = evaluation.predict(*data, trial.x_new)
    given = trial.gp.kernel, float(trial.gp.noise_variance), trial.x, trial.y
    for oracle in (precise, refined):
        mean, covariance = oracle.predict(*given, trial.x_new)
        yield from trial.prediction_gaps(
            "latent", *conditional, Prediction(mean, covariance.diagonal(), covariance)
        )
        yield trial.likelihood_gap(value, oracle.log_marginal_likelihood(*given))
        yield from trial.gradient_gaps(gradient, oracle.gradient(*given))


def latent(context: Context) -> Result:
    """The latent model's log density is quadratic in its whitened f, so Laplace's method is exact.

    With the Hessian -H and the peak v, ``log p(y) = log p(v, y) + d/2 log 2π - 1/2 log det H``.
    """
    trial = Trial.of(examples.worked_example(at=[-2.5, 0, 1, 5.5]))
    model = latent_model(specification(trial.gp), trial.x, trial.y, trial.x_new)
    density = model.logp()
    evaluate = evaluation.interpret(
        model, [density, pytensor.grad(density, model.value_vars[0]), model["f_new"]]
    )

    d = len(trial.x) + len(trial.x_new)
    _, slope, _ = evaluate(np.zeros(d))
    _, slopes, f_new = map(np.array, zip(*map(evaluate, np.eye(d)), strict=True))
    hessian = slope - slopes
    peak, _, mean = evaluate(np.linalg.solve(hessian, slope))
    value = float(peak + d / 2 * np.log(2 * np.pi) - np.linalg.slogdet(hessian).logabsdet / 2)
    covariance = f_new.T @ np.linalg.solve(hessian, f_new)

    given = trial.gp.kernel, float(trial.gp.noise_variance), trial.x, trial.y
    exact_mean, exact_covariance = precise.predict(*given, trial.x_new)
    exact = Prediction(exact_mean, exact_covariance.diagonal(), exact_covariance)
    gaps = [
        trial.likelihood_gap(value, precise.log_marginal_likelihood(*given)),
        *trial.prediction_gaps("latent", mean, covariance, exact),
    ]
    return judge("The mpmath oracle gives what PyMC's latent model does with f integrated out", gaps)
