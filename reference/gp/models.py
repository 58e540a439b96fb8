"""The Gaussian process as PyMC states it: the root of trust for everything else.

Each function returns a ``pymc.Model``. A parameter named in ``priors`` is a random variable of that name;
the others keep their values. PyMC's jitter is switched off throughout.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from kensan.inputs import hyperpriors, means
from kensan.inputs.errors import InputError
from kensan.inputs.kernels import Kernel
from kensan.inputs.parameters import Array, known_names
from kensan.reference.gp.covariances import covariance_function


@dataclass(frozen=True, eq=False)
class Specification:
    """``f ~ GP(mean, kernel)`` and ``y_i ~ Normal(f(x_i), noise_variance)``, which may differ by point."""

    kernel: Kernel
    noise_variance: Any
    mean: means.Mean = field(default_factory=means.Zero)
    priors: Mapping[str, hyperpriors.Hyperprior] = field(default_factory=dict)

    def parameters(self, n_inputs: int) -> dict[str, Any]:
        noise = {"noise_variance": self.noise_variance}
        return self.kernel.parameters | noise | self.mean.for_inputs(n_inputs).parameters


def latent_model(
    gp: Specification, x: ArrayLike, y: ArrayLike, x_new: ArrayLike | None = None, jitter: float = 0.0
) -> pm.Model:
    """The definition, with no algebra done: ``f`` at `x` and ``f_new`` at `x_new` are drawn jointly.

    The prior covariance must have a Cholesky factor, so points that lie close together need `jitter`.
    """
    x = _points(x)
    everywhere = x if x_new is None else np.concatenate([x, _points(x_new)])
    with pm.Model() as model:
        functions, sigma = _parts(gp, x.shape[1])
        f = pm.gp.Latent(**functions).prior("f", everywhere, jitter=jitter)
        pm.Normal("y", mu=f[: len(x)], sigma=sigma, observed=y)
        if x_new is not None:
            pm.Deterministic("f_new", f[len(x) :])
    return model


def marginal_model(gp: Specification, x: ArrayLike, y: ArrayLike, x_new: ArrayLike | None = None) -> pm.Model:
    """f integrated out: ``y ~ MvNormal(m(x), K + noise)``.

    With `x_new`, it records the mean and covariance of PyMC's conditional of f there.
    """
    x = _points(x)
    with pm.Model() as model:
        functions, sigma = _parts(gp, x.shape[1])
        process = pm.gp.Marginal(**functions)
        process.marginal_likelihood("y", x, np.asarray(y, float), sigma=sigma, jitter=0.0)
        _record_conditional(process, x_new)
    return model


def inducing_model(
    gp: Specification, x: ArrayLike, y: ArrayLike, inducing: ArrayLike, x_new: ArrayLike | None = None
) -> pm.Model:
    """Like :func:`marginal_model`, with Titsias' bound in the place of the likelihood."""
    if np.ndim(gp.noise_variance):
        raise InputError("PyMC's MarginalApprox takes one noise variance, not one for each point.")
    x = _points(x)
    with pm.Model() as model:
        functions, sigma = _parts(gp, x.shape[1])
        process = pm.gp.MarginalApprox(approx="VFE", **functions)
        process.marginal_likelihood("y", x, _points(inducing), np.asarray(y, float), sigma=sigma, jitter=0.0)
        _record_conditional(process, x_new)
    return model


def _record_conditional(process: pm.gp.Marginal, x_new: ArrayLike | None) -> None:
    # Its moments, not the variable itself: a free variable would add its density to the model's.
    if x_new is not None:
        with pm.Model(model=None):
            conditional = process.conditional("f_new", _points(x_new), jitter=0.0)
        mean, covariance = conditional.owner.op.dist_params(conditional.owner)
        pm.Deterministic("f_new_mean", mean)
        pm.Deterministic("f_new_covariance", covariance)


def _parts(gp: Specification, n_inputs: int) -> tuple[dict[str, Any], Any]:
    """The mean and covariance functions, and the noise's standard deviation."""
    given = gp.parameters(n_inputs)
    known_names(gp.priors, given, "The model")
    values = {
        name: _random(name, gp.priors[name], np.shape(value))
        if name in gp.priors
        else pt.constant(np.asarray(value, float))
        for name, value in given.items()
    }
    slopes, intercept = values.get("mean.slopes", np.zeros(n_inputs)), values.get("mean.intercept", 0.0)
    covariance = covariance_function(gp.kernel, n_inputs, values)
    functions = {"mean_func": pm.gp.mean.Linear(slopes, intercept), "cov_func": covariance}
    return functions, pt.sqrt(values["noise_variance"])


def _random(name: str, prior: hyperpriors.Hyperprior, shape: tuple[int, ...]) -> Any:
    if isinstance(prior, hyperpriors.SquareOf):
        return pm.Deterministic(name, _random(f"root of {name}", prior.root, shape) ** 2)
    # The two libraries name these distributions alike, and order their parameters alike.
    # PyTensor would store a Python float such as 0.5 in float32, and compute with it so.
    return getattr(pm, type(prior).__name__)(name, *map(np.float64, vars(prior).values()), shape=shape)


def _points(x: ArrayLike) -> Array:
    points = np.asarray(x, float)
    return points.reshape(len(points), -1)
