"""The Gaussian-process model: ``y = f(x) + noise`` with ``f ~ GP(mean, kernel)``."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np

from kensan.fast.gp import data, prediction
from kensan.fast.gp import means as mean_functions
from kensan.fast.gp.description import Description, Layout
from kensan.fast.gp.posterior import Posterior, posterior_of
from kensan.fast.gp.prediction import Prediction
from kensan.fast.gp.problem import Problem
from kensan.fast.gp.solvers.interface import OVERFLOW
from kensan.inputs import kernels
from kensan.inputs.errors import InputError
from kensan.inputs.hyperpriors import Hyperprior
from kensan.inputs.parameters import Array, checked

if TYPE_CHECKING:
    from kensan.fast.gp.sampling import HyperPosterior


class JitterWarning(RuntimeWarning):
    """A bare log marginal likelihood needed jitter, and has no other way to say so."""


@dataclass(frozen=True)
class PrecisionFit:
    """The fitted precisions of ``C = K / alpha + I / beta``, and the posterior under them."""

    alpha: float
    beta: float
    posterior: Posterior["GaussianProcess"]


@dataclass(frozen=True, eq=False, init=False)
class GaussianProcess(Description):
    """An immutable description of a Gaussian-process regression.

    ``noise_variance`` is one positive number, or one for each observation, which is then never fitted.
    ``mean`` is ``"zero"``, ``"constant"``, ``"linear"`` or a description from :mod:`kensan.inputs.means`.
    ``fixed="noise_variance"`` keeps the noise out of fits and gradients.

    Inputs ``x`` have shape (n,) or (n, p), or are a DataFrame. Where a method takes ``inducing``, an
    m x p array or a number of points to choose from x, it uses Titsias' approximation.
    """

    def prior(self, x: Any, covariance: bool = False) -> Prediction:
        """The distribution of f before any data."""
        x, columns = data.inputs(x)
        kernel = self.covariance(x, columns.names)
        points = kernel.points(x)
        mean = np.zeros(len(x)) + mean_functions.values(self.mean.for_inputs(x.shape[1]), x)
        if covariance:
            prediction.require_joint_fits(len(x))
        joint = kernel.between(points, points) if covariance else None
        return Prediction(mean, kernel.diagonal(points), joint)

    def draw_prior(self, x: Any, draws: int = 1, seed: Any = None) -> Array:
        """Joint draws of f before any data, one to a row."""
        return prediction.draw(self.prior(x, covariance=True), draws, seed)

    @overload
    def log_marginal_likelihood(
        self, x: Any, y: Any, gradient: Literal[False] = False, *, inducing: Any = None
    ) -> float: ...

    @overload
    def log_marginal_likelihood(
        self, x: Any, y: Any, gradient: Literal[True], *, inducing: Any = None
    ) -> tuple[float, dict[str, Any]]: ...

    def log_marginal_likelihood(self, x: Any, y: Any, gradient: bool = False, *, inducing: Any = None) -> Any:
        """``log p(y | x)``, or with ``gradient`` the pair of it and its derivative in each free parameter.

        The derivatives are keyed by name. They are in the logarithm of each positive parameter,
        and in the mean's parameters themselves.
        """
        problem = Problem(self, x, y, inducing)
        solver = problem.solve()
        if solver.jitter:
            warnings.warn(f"The factorisation needed a jitter of {solver.jitter:.3g}.", JitterWarning, 2)
        if not gradient:
            return solver.value
        derivatives = solver.gradient()
        in_logs = problem.in_log_parameters(derivatives)
        if not np.isfinite(in_logs).all():
            raise InputError(OVERFLOW)
        named = self.layout.name(in_logs)
        if free := problem.mean.free_parameters:
            named |= Layout(free).name(derivatives.mean @ mean_functions.design(problem.mean, problem.x))
        return solver.value, named

    def condition(self, x: Any, y: Any, *, inducing: Any = None) -> Posterior[Self]:
        """The posterior given these observations, at the model's own hyperparameters."""
        return posterior_of(Problem(self, x, y, inducing))

    def fit(
        self,
        x: Any,
        y: Any,
        *,
        inducing: Any = None,
        restarts: int = 3,
        seed: Any = 0,
        max_iterations: int = 1000,
        progress: Callable[[int, float], object] | None = None,
    ) -> Posterior[Self]:
        """The posterior at the free parameters that maximise the marginal likelihood.

        It starts from the model's own values and from ``restarts`` more taken from the data's scale, so
        raw columns need no standardising. Unless the rows are few, a subsample picks among the starts.
        The result's ``model`` holds the values found, and its ``optimisation`` says whether they converged;
        if not, there is also a warning.
        ``progress`` is called with the number of evaluations so far and the best value in the current climb.
        """
        from kensan.fast.gp.optimise.search import fit

        return fit(Problem(self, x, y, inducing), restarts, seed, max_iterations, progress)

    def fit_precisions(self, x: Any, y: Any, alpha: float = 1.0, beta: float = 1.0) -> PrecisionFit:
        """Fit ``C = K / alpha + I / beta`` from the given precisions, with the kernel K held as it is.

        The model's own noise variance plays no part.
        """
        kernel = kernels.Constant(1 / checked("alpha", alpha)) * self.kernel.held_fixed()
        posterior = GaussianProcess(kernel, 1 / checked("beta", beta), self.mean).fit(x, y)
        fitted = posterior.model.parameters
        return PrecisionFit(1 / fitted["constant_0.variance"], 1 / fitted["noise_variance"], posterior)

    def sample_hyperparameters(
        self,
        x: Any,
        y: Any,
        priors: Mapping[str, Hyperprior],
        *,
        inducing: Any = None,
        draws: int = 1000,
        tune: int = 500,
        chains: int = 4,
        seed: Any = 0,
    ) -> "HyperPosterior":
        """Draw the free parameters from their posterior with NUTS. ``priors`` holds one for each, by name."""
        from kensan.fast.gp.sampling import sample

        return sample(Problem(self, x, y, inducing), priors, draws, tune, chains, seed)
