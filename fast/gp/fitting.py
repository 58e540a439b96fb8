"""Maximising the marginal likelihood: L-BFGS on log parameters, from several starts.

The mean's parameters are not searched for. At each step they take their best values in closed form.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from kensan.fast.gp import data, means, scales
from kensan.fast.gp.data import Array
from kensan.fast.gp.posterior import Optimisation, Posterior, posterior_of
from kensan.fast.gp.problem import Layout, Problem, Solver
from kensan.inputs.errors import InputError

#: A climb ends when a step gains less than this in log likelihood, for each observation.
_FINE, _COARSE = 1e-9, 1e-5

#: The starts that are tried before any climb: factors on the length scales, and shares of noise.
_SHORTENINGS, _NOISE_SHARES = (1, 0.3, 0.1, 0.03, 0.01), (0.3, 0.003)


class ConvergenceWarning(RuntimeWarning):
    """A fit stopped before it reached a maximum."""


@dataclass(frozen=True)
class _Summit:
    logs: Array
    value: float
    converged: bool
    message: str


class _Search:
    """The state that all the climbs of one fit share."""

    def __init__(
        self, problem: Problem, max_iterations: int, progress: Callable[[int, float], object] | None
    ) -> None:
        self.max_iterations, self.progress, self.evaluations = max_iterations, progress, 0
        self.standardiser = means.standardiser(problem.mean, problem.x)
        design = means.design(problem.mean, problem.x) @ self.standardiser
        # Least squares first, so that the solvers see no large offset.
        self.first_shift = np.linalg.lstsq(design, problem.residual)[0]
        self.scales = scales.of(problem, problem.residual - design @ self.first_shift)

    def solve(self, problem: Problem, logs: Array) -> Solver:
        self.evaluations += 1
        if not self.standardiser.size:
            return problem.solve(np.exp(logs))
        design = means.design(problem.mean, problem.x) @ self.standardiser
        return problem.solve(np.exp(logs), problem.residual - design @ self.first_shift, design)

    def height(self, problem: Problem, logs: Array) -> float:
        try:
            return self.solve(problem, logs).value
        except InputError:  # the user's values, or a random start, may overflow where others do not
            return -np.inf

    def climb(self, problem: Problem, start: Array, tolerance: float) -> _Summit:
        best = -np.inf

        def evaluate(logs: Array) -> tuple[float, Array]:
            nonlocal best
            solver = self.solve(problem, logs)
            best = max(best, solver.value)
            if self.progress:
                self.progress(self.evaluations, best)
            return solver.value, problem.in_log_parameters(solver.gradient())

        # Measured from the start and in units of its slope, the objective is the same in any units of y,
        # and L-BFGS-B's first step, which is the whole gradient, has length 1.
        base, slope = evaluate(start)
        unit, n = max(float(np.linalg.norm(slope)), 1.0), len(problem.y)

        def objective(logs: Array) -> tuple[float, Array]:
            try:
                value, gradient = (base, slope) if np.array_equal(logs, start) else evaluate(logs)
            except InputError:  # a step too far for float64 is a step downhill
                return 1.0, np.zeros(len(logs))
            return (base - value) / unit, -gradient / unit

        lower, upper = np.minimum(self.scales.lower, start), np.maximum(self.scales.upper, start)
        options = {
            "maxiter": self.max_iterations,
            "maxcor": 30,
            "ftol": tolerance * n / unit,
            "gtol": 1e-5 / unit,
        }
        result = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=Bounds(lower, upper), options=options
        )
        # The maximum's curvature grows with n, so a slope below √n is within its statistical width.
        blocked = np.where(result.jac > 0, result.x <= lower, result.x >= upper)
        steepest = unit * np.abs(np.where(blocked, 0, result.jac)).max()
        converged = result.status != 1 and steepest <= 0.1 * np.sqrt(n)
        message = "converged"
        if not converged:
            cause = "the limit on iterations" if result.status == 1 else "rounding error in the likelihood"
            message = f"stopped by {cause}, at a slope of {steepest:.2g}"
        return _Summit(result.x, base - unit * result.fun, bool(converged), message)

    def data_starts(self, problem: Problem, count: int, rng: np.random.Generator) -> list[Array]:
        """The most likely start at each length scale, best first. All but the first are then shaken."""
        scored = []
        for shortening in _SHORTENINGS if self.scales.length.any() else _SHORTENINGS[:1]:
            starts = [self.scales.start(shortening, share) for share in _NOISE_SHARES]
            scored.append(
                max(((self.height(problem, logs), logs) for logs in starts), key=lambda pair: pair[0])
            )
        ranked = [logs for _, logs in sorted(scored, key=lambda pair: -pair[0])]
        shaken = (ranked[i % len(ranked)] + rng.normal(0, 0.5, len(ranked[0])) for i in range(1, count))
        return [ranked[0], *shaken]

    def best(self, problem: Problem, given: Array, restarts: int, rng: np.random.Generator) -> _Summit:
        n = len(problem.y)
        size = _subsample_size(problem)
        if not restarts:
            return self.climb(problem, given, _FINE)
        part = problem.subsample(rng.choice(n, size, replace=False)) if size < n else problem
        starts = self.data_starts(part, restarts, rng)
        trusted = self.height(part, given) > self.height(part, starts[0])
        candidates = [self.climb(part, start, _COARSE).logs for start in [given, *starts]]
        start = max(candidates, key=lambda logs: self.height(problem, logs))
        summits = [self.climb(problem, start, _FINE)]
        if trusted:
            summits.append(self.climb(problem, given, _FINE))
        return max(summits, key=lambda summit: summit.value)


def _subsample_size(problem: Problem) -> int:
    n = len(problem.y)
    return min(n, max(150, n // 4))


def fit(
    problem: Problem,
    restarts: int,
    seed: int,
    max_iterations: int,
    progress: Callable[[int, float], object] | None,
) -> Posterior:
    restarts, rng = data.count("restarts", restarts, 0), data.generator(seed)
    search = _Search(problem, data.count("max_iterations", max_iterations, 1), progress)
    model = problem.model
    given = np.log(model.layout.flatten(model.parameters))
    summit = (
        search.best(problem, given, restarts, rng) if given.size else _Summit(given, 0, True, "converged")
    )

    fitted = model.layout.name(np.exp(summit.logs))
    if free := problem.mean.free_parameters:
        shift = search.standardiser @ (search.first_shift + search.solve(problem, summit.logs).shift)
        fitted |= Layout(free).name(Layout(free).flatten(free) + shift)
    at_bound = model.layout.name((summit.logs <= search.scales.lower) | (summit.logs >= search.scales.upper))
    names = tuple(name for name, flags in at_bound.items() if np.any(flags))
    if not summit.converged:
        warnings.warn(f"The fit did not converge: it was {summit.message}.", ConvergenceWarning, 3)
    optimisation = Optimisation(summit.converged, summit.message, search.evaluations, names)
    return posterior_of(problem.with_model(model.with_parameters(fitted)), optimisation)
