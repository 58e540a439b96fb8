"""Numbers from the PyMC models, with no sampling and no compiler."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from kensan.inputs import hyperpriors
from kensan.inputs.parameters import Array
from kensan.reference.gp.models import Specification, inducing_model, marginal_model
from kensan.reference.running import interpret


def predict(
    gp: Specification, x: Array, y: Array, x_new: Array, inducing: Array | None = None
) -> tuple[Array, Array]:
    """The mean and covariance of PyMC's conditional of the latent f."""
    model = _model(gp, x, y, inducing, x_new)
    mean, covariance = interpret(model, [model["f_new_mean"], model["f_new_covariance"]])()
    return mean, covariance


def log_marginal_likelihood(gp: Specification, x: Array, y: Array, inducing: Array | None = None) -> float:
    """PyMC's log density of y or, with inducing points, Titsias' bound on it."""
    model = _model(gp, x, y, inducing)
    return float(interpret(model, [model.datalogp])()[0])


def differentiable(
    gp: Specification, x: Array, y: Array, inducing: Array | None = None
) -> Callable[[Mapping[str, Any]], tuple[float, dict[str, Array]]]:
    """The same as a function of any parameters that it is given by name, with its gradient by autodiff.

    The gradient is in the log of each parameter, but in the mean's parameters as they are.
    """
    given, signed = gp.parameters(x.shape[1]), gp.mean.parameters
    # The priors only make the parameters variables: `datalogp` leaves their densities out.
    priors = {name: (hyperpriors.Normal if name in signed else hyperpriors.LogNormal)(0, 1) for name in given}
    model = _model(replace(gp, priors=priors), x, y, inducing)
    density = model.datalogp
    slopes: Any = pytensor.grad(density, model.value_vars, disconnected_inputs="ignore")
    evaluate = interpret(model, [density, *slopes])

    def at(changes: Mapping[str, Any]) -> tuple[float, dict[str, Array]]:
        values = {**given, **changes}
        on_the_line = (np.asarray(t) if name in signed else np.log(t) for name, t in values.items())
        value, *gradient = evaluate(*on_the_line)
        return float(value), dict(zip(values, gradient, strict=True))

    return at


def _model(
    gp: Specification, x: Array, y: Array, inducing: Array | None, x_new: Array | None = None
) -> pm.Model:
    return marginal_model(gp, x, y, x_new) if inducing is None else inducing_model(gp, x, y, inducing, x_new)
