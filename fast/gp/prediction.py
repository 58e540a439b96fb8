"""What a Gaussian process says about new points."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from kensan.fast.gp import data
from kensan.fast.gp.solvers import cholesky
from kensan.fast.gp.solvers.interface import OVERFLOW
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array, whole_number

NEEDS_NOISE = "The model has a noise variance for each point, so give noise_variance for the new ones."


@dataclass(frozen=True, eq=False)
class Prediction:
    """The ``mean`` and ``variance`` at each point, and the joint ``covariance`` if it was asked for."""

    mean: Array
    variance: Array
    covariance: Array | None = None

    def __post_init__(self) -> None:
        if not (np.isfinite(self.mean).all() and np.isfinite(self.variance).all()):
            raise InputError(OVERFLOW)

    @property
    def sd(self) -> Array:
        return np.sqrt(self.variance)

    def interval(self, probability: float = 0.95) -> tuple[Array, Array]:
        """The central interval of a normal distribution with this mean and variance, at each point."""
        if not 0 < probability < 1:
            raise InputError(f"probability must lie between 0 and 1, not {probability!r}.")
        reach = NormalDist().inv_cdf(0.5 + probability / 2) * self.sd
        return self.mean - reach, self.mean + reach


def with_noise(latent: Prediction, of_model: data.Noise, given: Any) -> Prediction:
    """A new observation adds the noise variance to the diagonal: the one given, or else the model's."""
    if given is None and not isinstance(of_model, float):
        raise InputError(NEEDS_NOISE)
    noise = data.noise_for(of_model if given is None else data.noise_variance(given), len(latent.mean))
    if latent.covariance is not None:
        np.fill_diagonal(latent.covariance, latent.variance + noise)
    return Prediction(latent.mean, latent.variance + noise, latent.covariance)


def require_joint_fits(n_new: int, n_support: int = 0) -> None:
    n_floats = n_new * (3 * n_new + n_support)
    data.require_memory(n_floats, f"The covariance of {n_new:,} points", "Ask for fewer.")


def draw(joint: Prediction, draws: int, seed: Any) -> Array:
    """``mean + z R`` with standard normal z, where ``RᵀR`` is the covariance.

    A smooth kernel's covariance is singular in float64. Pivoting stops at its rank, so it needs no jitter.
    """
    draws, n, rng = whole_number("draws", draws, 1), len(joint.mean), data.generator(seed)
    data.require_memory(3 * draws * n, f"Drawing {draws:,} times at {n:,} points", "Ask for fewer.")
    if n == 0:
        return np.empty((draws, 0))
    assert joint.covariance is not None
    root, order = cholesky.pivoted(joint.covariance)
    return joint.mean + rng.standard_normal((draws, len(root))) @ root[:, np.argsort(order)]
