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
_FINE, _COARSE = 1e-9, 5e-4

#: A rough climb puts a normal prior on each logarithm, centred on the start and of this sd.
_LENGTH_TETHER, _OTHER_TETHER = 0.3, 1.0

#: The shares of the outputs' variance that a start may put down to noise.
_NOISE_SHARES = (0.3, 0.01, 1e-4)

CONVERGED = "converged"


class ConvergenceWarning(RuntimeWarning):
    """A fit stopped before it reached a maximum."""


@dataclass(frozen=True)
class _Summit:
    logs: Array
    value: float
    message: str

    @property
    def converged(self) -> bool:
        return self.message == CONVERGED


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

    def climb(self, problem: Problem, start: Array, rough: bool = False) -> _Summit:
        """L-BFGS from one start.

        A rough climb is tethered to its start. Otherwise a subsample would switch off an input or a term
        that it cannot see, and on that plateau the whole data would find no slope to switch it on again.
        """
        best, tolerance = -np.inf, _COARSE if rough else _FINE
        stiffness = rough / np.where(self.scales.length, _LENGTH_TETHER, _OTHER_TETHER) ** 2

        def evaluate(logs: Array) -> tuple[float, Array]:
            nonlocal best
            solver = self.solve(problem, logs)
            best = max(best, solver.value)
            if self.progress:
                self.progress(self.evaluations, best)
            pull = stiffness * (logs - start)
            return solver.value - pull @ (logs - start) / 2, problem.in_log_parameters(
                solver.gradient()
            ) - pull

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
        blocked = np.where(result.jac > 0, result.x <= lower, result.x >= upper)
        uphill = np.where(blocked, 0, -unit * result.jac)
        message = CONVERGED
        if result.status == 1:
            message = f"stopped at the limit of {self.max_iterations} iterations"
        elif not (rough or _is_summit(result.x, uphill, n, lambda logs: -objective(logs)[1])):
            message = "stalled on a slope, most likely by rounding error, as when data have no noise"
        return _Summit(result.x, base - unit * result.fun, message)

    def starts(self, problem: Problem, part: Problem, count: int, rng: np.random.Generator) -> list[Array]:
        """Starts whose length scales run from the data's width down to the spacing of its points.

        Each takes the likelier share of noise. Beyond the first few, they are shaken at random.
        """
        n_points = len(problem.y if problem.inducing is None else problem.inducing)
        shortest = min(0.3, (6 / n_points) ** (1 / problem.x.shape[1]))
        starts = []
        for index, shortening in enumerate(np.resize(np.geomspace(1, shortest, 3)[[0, 2, 1]], count)):
            choices = [self.scales.start(shortening, share) for share in _NOISE_SHARES]
            start = max(choices, key=lambda logs: self.height(part, logs))
            is_new = index < (3 if self.scales.length.any() else 1)
            starts.append(start if is_new else start + rng.normal(0, 1, len(start)))
        return starts

    def best(self, problem: Problem, given: Array, restarts: int, rng: np.random.Generator) -> _Summit:
        """Climb roughly from every start on a subsample, then finely from the best on all the data."""
        if not restarts:
            return self.climb(problem, given)
        part = _subsample(problem, rng)
        starts = [given, *self.starts(problem, part, restarts, rng)]
        heights = [self.height(part, start) for start in starts]
        usable = [start for start, height in zip(starts, heights, strict=True) if height > -np.inf]
        if part is problem:
            return _highest([self.climb(problem, start) for start in usable or [given]])
        if np.argmin(heights) == 0:  # placeholders, such as a kernel's defaults
            usable = [start for start in usable if start is not given]
        candidates = [self.climb(part, start, rough=True).logs for start in usable or [given]]
        scores = [self.height(problem, logs) for logs in candidates]
        # If the user's values beat ours, a subsample must not lead them astray.
        summits = [self.climb(problem, given)] if np.argmax(heights) == 0 else []
        if not summits or max(scores) > summits[0].value:
            summits.append(self.climb(problem, candidates[np.argmax(scores)]))
        return _highest(summits)


def _is_summit(logs: Array, uphill: Array, n: int, slope_at: Callable[[Array], Array]) -> bool:
    """Whether too little is left to gain to matter.

    Curvature grows with n, so a slope well below √n passes. A period's peak is far sharper: it passes
    if the slope turns within a step that promises 0.01 in log likelihood.
    """
    if np.abs(uphill).max() <= 0.1 * np.sqrt(n):
        return True
    return bool(slope_at(logs + 0.01 * uphill / (uphill @ uphill)) @ uphill < 0)


def _highest(summits: list[_Summit]) -> _Summit:
    """The highest; where rounding alone sets it apart from one that converged, that one."""
    return max(summits, key=lambda summit: summit.value + 1e-3 * summit.converged)


def _subsample(problem: Problem, rng: np.random.Generator) -> Problem:
    """Rows at random, or all of them if they are few.

    In one or two dimensions that would hide short length scales, so half then come from around one point.
    Inducing points could not follow those scales anyway.
    """
    n = len(problem.y)
    size = max(150, min(n // 5, 1000 if problem.inducing is None else 30 * len(problem.inducing)))
    if n < 1.5 * size:
        return problem
    order = rng.permutation(n)
    if problem.inducing is None and problem.x.shape[1] <= 2:
        offsets = (problem.x - problem.x[order[0]]) / np.where(
            np.ptp(problem.x, axis=0), problem.x.std(axis=0), 1
        )
        order = np.argsort(np.square(offsets).sum(axis=1))
        rng.shuffle(order[size // 2 :])
    return problem.subsample(order[:size])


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
    summit = search.best(problem, given, restarts, rng) if given.size else _Summit(given, 0, CONVERGED)

    fitted = model.layout.name(np.exp(summit.logs))
    if free := problem.mean.free_parameters:
        shift = search.standardiser @ (search.first_shift + search.solve(problem, summit.logs).shift)
        fitted |= Layout(free).name(Layout(free).flatten(free) + shift)
    at_bound = model.layout.name((summit.logs <= search.scales.lower) | (summit.logs >= search.scales.upper))
    names = tuple(name for name, flags in at_bound.items() if np.any(flags))
    if not summit.converged:
        warnings.warn(f"The fit did not converge: it {summit.message}.", ConvergenceWarning, 3)
    optimisation = Optimisation(summit.converged, summit.message, search.evaluations, names)
    return posterior_of(problem.with_model(model.with_parameters(fitted)), optimisation)
