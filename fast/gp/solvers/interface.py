"""What every solver offers. :meth:`kensan.fast.gp.problem.Problem.solve` is the one place that picks one."""

from typing import NamedTuple, Protocol

from kensan.inputs.parameters import Array

OVERFLOW = "The numbers overflow float64 at these parameters; rescale the data or the kernel."


class Gradient(NamedTuple):
    """Derivatives of the log marginal likelihood."""

    #: In the logarithm of each free parameter of the kernel.
    kernel: Array
    #: In the logarithm of the noise variance, if it is one number.
    noise: float
    #: In the mean at each observation.
    mean: Array


class Predictor(Protocol):
    """What a posterior keeps of a solver, to predict ``f - m`` at new points."""

    def mean(self, x_new: Array) -> Array: ...

    def latent(self, x_new: Array, joint: bool) -> tuple[Array, Array, Array | None]:
        """The mean, the variance and, if asked for, the joint covariance."""


class Solver(Protocol):
    """A GP solved at one setting of its parameters, for the residual r = y - m."""

    #: ``log p(y)``, or a lower bound on it.
    value: float
    #: Given the columns H of a ``design``, the mean first moves by H ``shift``, which maximises ``value``.
    shift: Array
    #: What had to be added to the diagonal.
    jitter: float = 0.0

    def predictor(self) -> Predictor: ...

    def gradient(self) -> Gradient:
        """This may use the solver up, so it comes last."""

    def information(self) -> Array | None:
        """A cheap stand-in for minus the Hessian, for Newton's method, if the solver has one."""
        return None
