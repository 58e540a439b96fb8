"""A Gaussian process after it has seen data."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kensan.fast.gp import data, means, prediction
from kensan.fast.gp.description import Description
from kensan.fast.gp.prediction import Prediction
from kensan.fast.gp.problem import Problem
from kensan.fast.gp.solvers.exact import ExactSolver, require_exact_fits
from kensan.fast.gp.solvers.inducing import InducingSolver
from kensan.fast.gp.solvers.interface import Predictor
from kensan.fast.gp.solvers.predictor import CholeskyPredictor
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Optimisation:
    """How a fit ended. ``at_bounds`` names the parameters that stopped at the edge of their range."""

    converged: bool
    message: str
    evaluations: int
    at_bounds: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Posterior[Model: Description]:
    """The ``model`` given data. ``jitter`` is what had to be added to the diagonal, usually 0."""

    model: Model
    log_marginal_likelihood: float
    jitter: float
    n_observations: int
    columns: data.Columns
    optimisation: Optimisation | None

    #: The points that predictions are made from: the data, or the inducing points.
    _support: Array = field(repr=False)
    _predictor: Predictor = field(repr=False)

    @property
    def input_names(self) -> data.Names:
        return self.columns.names

    def in_seconds(self) -> Self:
        """The same posterior, taking plain numbers of seconds where it was given dates or durations."""
        return replace(self, columns=replace(self.columns, kinds=None))

    def predict_mean(self, x_new: Any) -> Array:
        """The mean alone, in O(n) a point where the variance takes O(n²)."""
        x_new = self._new_inputs(x_new)
        return self._mean(x_new, self._predictor.mean(x_new))

    def predict_latent(self, x_new: Any, covariance: bool = False) -> Prediction:
        """The distribution of f at new points.

        Its mean is ``m* + k(X*, X) a``, and its covariance ``k(X*, X*) - k(X*, X) C⁻¹ k(X, X*)``.
        """
        x_new = self._new_inputs(x_new)
        if covariance:
            prediction.require_joint_fits(len(x_new), len(self._support))
        deviation, variance, joint = self._predictor.latent(x_new, covariance)
        np.maximum(variance, 0, out=variance)  # rounding can leave less than nothing of a tiny variance
        if joint is not None:
            np.fill_diagonal(joint, variance)
        return Prediction(self._mean(x_new, deviation), variance, joint)

    def predict_observed(
        self, x_new: Any, covariance: bool = False, noise_variance: Any = None
    ) -> Prediction:
        """The distribution of new observations: that of f, plus the model's noise or ``noise_variance``."""
        latent = self.predict_latent(x_new, covariance)
        return prediction.with_noise(latent, self.model.noise_variance, noise_variance)

    def draw_latent(self, x_new: Any, draws: int = 1, seed: Any = None) -> Array:
        """Joint draws of f, one to a row."""
        return prediction.draw(self.predict_latent(x_new, covariance=True), draws, seed)

    def leave_one_out(self) -> Prediction:
        """The distribution of each observation, noise included, given all the others (exact GP only)."""
        raise InputError("Leave-one-out needs the exact posterior, and this one uses inducing points.")

    def add_observations(self, x: Any, y: Any, noise_variance: Any = None) -> Self:
        """The posterior given these observations too, at the same hyperparameters, in O(n²) for each.

        Exact posteriors only.
        """
        raise InputError("Adding observations needs the exact posterior, and this one uses inducing points.")

    def plot(
        self, x_new: Any = None, *, column: int | str = 0, draws: int = 8, seed: Any = 0, ax: Any = None
    ) -> "Axes":
        """Plot the data, the mean of f, a band of ±2 sd and ``draws`` draws, against one input.

        By default that ``column`` runs over its range, and any others stay at their medians.
        """
        from kensan.fast.gp.plots import plot_posterior

        grid = None if x_new is None else self._new_inputs(x_new)
        return plot_posterior(self, self._support, grid, column, draws, seed, ax)

    def _new_inputs(self, x: Any, label: str = "x_new") -> Array:
        return data.inputs_like(x, self._support.shape[1], self.columns, label)

    def _mean(self, x_new: Array, deviation: Array) -> Array:
        return means.values(self.model.mean, x_new) + deviation


@dataclass(frozen=True, eq=False)
class ExactPosterior(Posterior):
    """The exact posterior, which keeps its data ``x`` and ``y``."""

    y: Array = field(repr=False)
    _solver: ExactSolver = field(repr=False)

    @property
    def x(self) -> Array:
        return self._support

    def leave_one_out(self) -> Prediction:
        require_exact_fits(len(self.y))
        error, variance = self._solver.leave_one_out()
        return Prediction(self.y - error, variance)

    def add_observations(self, x: Any, y: Any, noise_variance: Any = None) -> Self:
        x, model = self._new_inputs(x, "x"), self.model
        y = data.outputs(y, len(x))
        if noise_variance is not None:
            added = np.broadcast_to(data.noise_for(data.noise_variance(noise_variance), len(y)), len(y))
            earlier = np.broadcast_to(model.noise_variance, len(self.y))
            model = replace(model, noise_variance=np.r_[earlier, added])
        elif not isinstance(model.noise_variance, float):
            raise InputError(prediction.NEEDS_NOISE)
        x, y = data.frozen(np.vstack([self.x, x])), data.frozen(np.append(self.y, y))
        require_exact_fits(len(y))
        solver = self._solver.extended(x, y - means.values(model.mean, x), model.noise_variance)
        summary = (model, solver.value, solver.jitter, len(y), self.columns, None)
        return type(self)(*summary, x, solver.predictor(), y, solver)


@dataclass(frozen=True, eq=False)
class InducingPosterior(Posterior):
    """Titsias' approximate posterior. Its ``log_marginal_likelihood`` is his lower bound."""

    _predictor: CholeskyPredictor = field(repr=False)

    @property
    def inducing(self) -> Array:
        """The inducing points in use: all but those that the others determine to within rounding."""
        return self._support


def posterior_of(problem: Problem, optimisation: Optimisation | None = None) -> Posterior:
    solver = problem.solve()
    summary = (problem.model, solver.value, solver.jitter, len(problem.y), problem.columns, optimisation)
    if isinstance(solver, InducingSolver):
        return InducingPosterior(*summary, data.frozen(solver.inducing), solver.predictor())
    assert isinstance(solver, ExactSolver)
    x, y = data.frozen(problem.x), data.frozen(problem.y)
    return ExactPosterior(*summary, x, solver.predictor(), y, solver)
