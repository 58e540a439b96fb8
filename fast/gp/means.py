"""Mean functions: ``m(x) = intercept + slopesᵀx``, of which a mean may lack either term."""

import numpy as np

from kensan.inputs.means import Linear, Mean
from kensan.inputs.parameters import Array


def values(mean: Mean, x: Array) -> float | Array:
    """m(x)."""
    if isinstance(mean, Linear):
        return mean.intercept + x @ np.broadcast_to(mean.slopes, x.shape[1])
    return getattr(mean, "intercept", 0.0)


def design(mean: Mean, x: Array) -> Array:
    """H, whose columns are the derivatives of m(x) in the mean's free parameters."""
    columns = {"mean.intercept": np.ones((len(x), 1)), "mean.slopes": x}
    return np.hstack([x[:, :0], *(columns[name] for name in mean.free_parameters)])


def standardiser(mean: Mean, x: Array) -> Array:
    """The matrix T for which H T has centred, unit columns, as least squares on timestamps needs."""
    columns = design(mean, x)
    transform = np.eye(columns.shape[1])
    if "mean.intercept" in mean.free_parameters:
        transform[0, 1:] = -columns[:, 1:].mean(axis=0)
    size = np.sqrt(np.mean((columns @ transform) ** 2, axis=0))
    varies = size > 1e-13 * np.abs(columns).max(axis=0)
    return np.divide(transform, size, out=np.zeros_like(transform), where=varies)
