"""A Gaussian process after it has seen data."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kensan.fast.gp import cholesky, data, means, prediction
from kensan.fast.gp.covariance import Covariance, Points, blocks
from kensan.fast.gp.data import Array
from kensan.fast.gp.exact import ExactSolver
from kensan.fast.gp.prediction import Prediction
from kensan.fast.gp.problem import Problem, Solver, require_exact_fits
from kensan.inputs.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from kensan.fast.gp.model import GaussianProcess


@dataclass(frozen=True)
class Optimisation:
    """How a fit ended. ``at_bounds`` names the parameters that stopped at the edge of their range."""

    converged: bool
    message: str
    evaluations: int
    at_bounds: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Posterior:
    """The ``model`` given data. ``jitter`` is what had to be added to the diagonal, usually 0."""

    model: "GaussianProcess"
    log_marginal_likelihood: float
    jitter: float
    n_observations: int
    input_names: data.Names
    optimisation: Optimisation | None

    # The points that predictions are made from (the data, or the inducing points), and a weight for each.
    _support: Array = field(repr=False)
    _weights: Array = field(repr=False)
    _factor: Array = field(repr=False)

    def predict_mean(self, x_new: Any) -> Array:
        """The mean alone, in O(n) a point where the variance takes O(n²)."""
        x_new = self._new_inputs(x_new)
        mean = np.empty(len(x_new))
        for block, _, cross in self._cross_covariances(x_new, blocks(len(x_new))):
            mean[block] = self._mean(x_new[block], cross)
        return mean

    def predict_latent(self, x_new: Any, covariance: bool = False) -> Prediction:
        """The distribution of f at new points.

        Its mean is ``m* + k(X*, X) a``, and its covariance ``k(X*, X*) - k(X*, X) C⁻¹ k(X, X*)``.
        """
        x_new, kernel = self._new_inputs(x_new), self._covariance
        n, joint = len(x_new), None
        if covariance:
            prediction.require_joint_fits(n, len(self._support))
        mean, variance = np.empty(n), np.empty(n)
        for block, points, cross in self._cross_covariances(x_new, [slice(n)] if covariance else blocks(n)):
            mean[block], variance[block] = self._mean(x_new[block], cross), kernel.diagonal(points)
            joint = kernel.between(points, points) if covariance else None
            for sign, white in self._corrections(cross):
                variance[block] += sign * np.einsum("ij,ij->j", white, white)
                if joint is not None:
                    joint += sign * (white.T @ white)
        np.maximum(variance, 0, out=variance)  # rounding can leave less than nothing of a tiny variance
        if joint is not None:
            np.fill_diagonal(joint, variance)
        return Prediction(mean, variance, joint)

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

        return plot_posterior(self, x_new, column, draws, seed, ax)

    def to_state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """JSON values and plain arrays, from which :func:`kensan.fast.gp.state.from_state` rebuilds this."""
        from kensan.fast.gp.state import to_state

        return to_state(self)

    @property
    def _covariance(self) -> Covariance:
        return self.model.covariance(self._support, self.input_names)

    def _new_inputs(self, x: Any, label: str = "x_new") -> Array:
        return data.inputs_like(x, self._support.shape[1], self.input_names, label)

    def _cross_covariances(self, x_new: Array, parts: Any) -> Iterator[tuple[slice, Points, Array]]:
        kernel = self._covariance
        support = kernel.points(self._support)
        for block in parts:
            points = kernel.points(x_new[block])
            yield block, points, kernel.between(support, points)

    def _mean(self, x_new: Array, cross: Array) -> Array:
        # Not a matrix product: NumPy's BLAS threads would then spin against SciPy's.
        return means.values(self.model.mean, x_new) + np.einsum("i,ij->j", self._weights, cross)

    def _corrections(self, cross: Array) -> Iterator[tuple[int, Array]]:
        """Each term ``sign WᵀW`` that the data add to the covariance. First comes ``W = U⁻ᵀ k(X, X*)``."""
        cholesky.solve(self._factor, cross, True)
        yield -1, cross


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
            model = replace(
                model, noise_variance=np.r_[np.broadcast_to(model.noise_variance, len(self.y)), added]
            )
        elif not isinstance(model.noise_variance, float):
            raise InputError(prediction.NEEDS_NOISE)
        x, y = data.frozen(np.vstack([self.x, x])), data.frozen(np.append(self.y, y))
        require_exact_fits(len(y))
        solver = self._solver.extended(x, y - means.values(model.mean, x), model.noise_variance)
        summary = (model, solver.value, float(solver.jitter), len(y), self.input_names, None)
        return type(self)(*summary, x, solver.weights, solver.factor, y, solver)


@dataclass(frozen=True, eq=False)
class InducingPosterior(Posterior):
    """Titsias' approximate posterior. Its ``log_marginal_likelihood`` is his lower bound."""

    _inner_factor: Array = field(repr=False)

    @property
    def inducing(self) -> Array:
        """The inducing points in use: all but those that the others determine to within rounding."""
        return self._support

    def _corrections(self, cross: Array) -> Iterator[tuple[int, Array]]:
        """``cov(f*) = k(X*, X*) - WᵀW + Wᵀ B⁻¹ W``, with ``W = U⁻ᵀ k(Z, X*)``."""
        yield from super()._corrections(cross)
        cholesky.solve(self._inner_factor, cross, True)
        yield 1, cross


def posterior_of(problem: Problem, optimisation: Optimisation | None = None) -> Posterior:
    solver: Solver = problem.solve()
    summary = (problem.model, solver.value, float(solver.jitter), len(problem.y), problem.names, optimisation)
    if isinstance(solver, ExactSolver):
        x, y = data.frozen(problem.x), data.frozen(problem.y)
        return ExactPosterior(*summary, x, solver.weights, solver.factor, y, solver)
    inducing = data.frozen(solver.inducing)
    return InducingPosterior(*summary, inducing, solver.weights, solver.factor, solver.inner_factor)
