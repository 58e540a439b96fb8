"""Priors on a Gaussian process's parameters, as plain descriptions.

Each is the distribution of the parameter itself, in the user's units. A parameter with one value
for each input gets the same prior on each, independently.
"""

from dataclasses import dataclass, fields

from kensan.inputs.errors import InputError
from kensan.inputs.parameters import checked


@dataclass(frozen=True)
class Hyperprior:
    """The distribution of one parameter t."""

    def __post_init__(self) -> None:
        for name in (item.name for item in fields(self)):
            value = checked(f"{type(self).__name__}'s {name}", getattr(self, name), positive=name != "mu")
            object.__setattr__(self, name, value)


@dataclass(frozen=True)
class Normal(Hyperprior):
    """``p(t) ∝ exp(-(t - mu)² / (2 sigma²))``, for the parameters of the mean, which may be negative."""

    mu: float
    sigma: float


@dataclass(frozen=True)
class LogNormal(Hyperprior):
    """``log t ~ Normal(mu, sigma)``"""

    mu: float
    sigma: float


@dataclass(frozen=True)
class HalfNormal(Hyperprior):
    """``p(t) ∝ exp(-t² / (2 sigma²))`` for t > 0."""

    sigma: float


@dataclass(frozen=True)
class Gamma(Hyperprior):
    """``p(t) ∝ t^(shape - 1) exp(-rate t)``"""

    shape: float
    rate: float


@dataclass(frozen=True)
class InverseGamma(Hyperprior):
    """``p(t) ∝ t^(-shape - 1) exp(-scale / t)``"""

    shape: float
    scale: float


@dataclass(frozen=True)
class SquareOf(Hyperprior):
    """``√t ~ root``: a prior on a variance, stated on its standard deviation."""

    root: Hyperprior

    def __post_init__(self) -> None:
        if not isinstance(self.root, Hyperprior) or isinstance(self.root, Normal):
            raise InputError(f"SquareOf takes a prior on positive numbers, not {self.root!r}.")
