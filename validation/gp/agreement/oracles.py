"""Ties the oracles to PyMC, and PyMC's marginal model to its latent one, with no sampling."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pytensor

from kensan.fast.gp.prediction import Prediction
from kensan.inputs.parameters import Array
from kensan.reference.gp import evaluation, precise, refined
from kensan.reference.gp import weight_space as regression
from kensan.reference.gp.inducing import InducingGP
from kensan.reference.gp.models import latent_model
from kensan.reference.gp.plain import CholeskyGP
from kensan.reference.running import interpret
from kensan.validation.core.checks import Context
from kensan.validation.core.gaps import Gap, judge
from kensan.validation.core.results import Result
from kensan.validation.gp import examples
from kensan.validation.gp.agreement.formulas import every_kernel
from kensan.validation.gp.agreement.trials import Trial, draw_trials

_WORKED = Trial.of(examples.worked_example(at=[-2.5, 0, 1, 5.5]))


def marginal(context: Context) -> Result:
    claim = "The plain, refined, precise and inducing GPs give PyMC's log density, gradient and conditional"
    trials = [*draw_trials(every_kernel(), context), replace(_WORKED, inducing=_WORKED.x[::2] + 0.1)]
    return judge(claim, (gap for trial in trials for gap in _gaps(trial)))


def _gaps(trial: Trial) -> Iterator[Gap]:
    z, conditional = trial.inducing, trial.by_pymc()
    value, gradient = evaluation.differentiable(trial.specification, trial.x, trial.y, z)({})
    given = trial.gp.kernel, float(trial.gp.noise_variance), trial.x, trial.y
    plain = CholeskyGP(*given) if z is None else InducingGP(*given, z)
    answers = [(plain.predict(trial.x_new), plain.log_marginal_likelihood(), plain.gradient())] + [
        (oracle.predict(*given, trial.x_new), oracle.log_marginal_likelihood(*given), oracle.gradient(*given))
        for oracle in (precise, refined)
        if z is None
    ]
    for moments, its_value, its_gradient in answers:
        yield from trial.prediction_gaps("latent", *conditional, _prediction(*moments))
        yield trial.likelihood_gap(value, its_value)
        yield from trial.gradient_gaps(gradient, its_gradient)


def weight_space(context: Context) -> Result:
    """Mixing the bases by a matrix M changes nothing if the weights have the covariance ``(MᵀM)⁻¹``."""
    trial, centres = _WORKED, np.linspace(-12, 12, 97)
    mixing = np.eye(len(centres)) + context.rng.normal(0, 0.02, (len(centres),) * 2)
    bases, new_bases = (regression.gaussian_bases(x, centres, 1.0) @ mixing for x in (trial.x, trial.x_new))
    covariance, noise = np.linalg.inv(mixing.T @ mixing), float(trial.gp.noise_variance)
    ours = _prediction(*regression.predict(bases, trial.y, new_bases, covariance, noise))
    claim = "Linear regression on Gaussian bases gives PyMC's conditional under the RBF kernel"
    return judge(claim, trial.prediction_gaps("latent", *trial.by_pymc(), ours))


def latent(context: Context) -> Result:
    """The latent model's log density is quadratic in its whitened f, so Laplace's method is exact.

    With the Hessian -H and the peak v, ``log p(y) = log p(v, y) + d/2 log 2π - 1/2 log det H``.
    """
    trial = _WORKED
    model = latent_model(trial.specification, trial.x, trial.y, trial.x_new)
    density = model.logp()
    evaluate = interpret(model, [density, pytensor.grad(density, model.value_vars[0]), model["f_new"]])

    d = len(trial.x) + len(trial.x_new)
    _, slope, _ = evaluate(np.zeros(d))
    _, slopes, f_new = map(np.array, zip(*map(evaluate, np.eye(d)), strict=True))
    hessian = slope - slopes
    peak, _, mean = evaluate(np.linalg.solve(hessian, slope))
    value = float(peak + d / 2 * np.log(2 * np.pi) - np.linalg.slogdet(hessian).logabsdet / 2)
    covariance = f_new.T @ np.linalg.solve(hessian, f_new)

    given = trial.gp.kernel, float(trial.gp.noise_variance), trial.x, trial.y
    gaps = [trial.likelihood_gap(value, precise.log_marginal_likelihood(*given))]
    predicted = _prediction(*precise.predict(*given, trial.x_new))
    gaps += trial.prediction_gaps("latent", mean, covariance, predicted)
    return judge("The mpmath oracle gives what PyMC's latent model does with f integrated out", gaps)


def _prediction(mean: Array, covariance: Array) -> Prediction:
    return Prediction(mean, covariance.diagonal(), covariance)
