"""A user's own table, in its raw units, under a model scaled to fit it."""

import numpy as np

from kensan.fast.gp.model import GaussianProcess
from kensan.inputs import kernels, means
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array
from kensan.reference.gp.plain import CholeskyGP
from kensan.validation.core.checks import Context
from kensan.validation.core.gaps import judge
from kensan.validation.core.results import Result
from kensan.validation.gp.agreement.formulas import all_gaps
from kensan.validation.gp.agreement.trials import Trial

#: Two float64 matrices of this size take 1.5 GiB.
MAX_ROWS = 10_000
_SLICE_ROWS = 40
_NEW_ROWS = 20
_EXTREME_SCALE = 1e100


def slices(x: Array, y: Array, context: Context) -> Result:
    kinds = (kernels.RBF, kernels.Matern52, kernels.Matern12) * (3 if context.thorough else 1)
    gaps = [gap for kind in kinds for gap in all_gaps(_trial(kind, x, y, _SLICE_ROWS, context))]
    return judge(f"{len(kinds)} slices of the table agree with PyMC", gaps)


def full_size(x: Array, y: Array, context: Context) -> Result:
    """Against the reference's plain GP, in far less memory than PyMC needs."""
    trial = _trial(kernels.Matern52, x, y, MAX_ROWS, context)
    gp, n, level = trial.gp, len(trial.y), trial.gp.parameters["mean.intercept"]
    plain = CholeskyGP(gp.kernel, float(gp.noise_variance), trial.x, trial.y - level)
    value, (mean, covariance) = plain.log_marginal_likelihood(), plain.predict(trial.x_new)
    del plain

    posterior = trial.by_fast()
    gaps = [trial.likelihood_gap(value, posterior.log_marginal_likelihood)]
    predicted = posterior.predict_latent(trial.x_new, True)
    gaps += trial.prediction_gaps("latent", level + mean, covariance, predicted)
    rows = f"all {n} rows" if n == len(y) else f"{n} of the {len(y)} rows, chosen at random"
    return judge(f"The likelihood and predictions agree with the reference on {rows}", gaps)


def _trial(kind: type[kernels.Stationary], x: Array, y: Array, n_rows: int, context: Context) -> Trial:
    rows, new_rows = context.rng.permutation(len(y))[:n_rows], context.rng.integers(len(y), size=_NEW_ROWS)
    variance = float(_spread(y)) ** 2
    kernel = kind(variance, _spread(x) * np.sqrt(2 * x.shape[1]))
    gp = GaussianProcess(kernel, variance / 10, means.Constant(float(np.median(y))))
    return Trial(gp, x[rows], y[rows], x[new_rows])


def _spread(columns: Array) -> Array:
    """The mean distance from the median; for a column that never varies, 1."""
    spread = abs(columns - np.median(columns, axis=0)).mean(axis=0)
    spread = np.where(spread > 0, spread, 1.0)
    if not np.all((spread > 1 / _EXTREME_SCALE) & (spread < _EXTREME_SCALE)):
        raise InputError(
            "A column's spread lies outside 1e-100 to 1e100, so its square may not fit. Rescale it."
        )
    return spread
