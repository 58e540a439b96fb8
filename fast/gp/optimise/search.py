"""Maximising the marginal likelihood over log parameters, from several starts.

The mean's parameters are not searched for. At each step they take their best values in closed form.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kensan.fast.gp import data, means
from kensan.fast.gp.description import Layout
from kensan.fast.gp.optimise import newton
from kensan.fast.gp.optimise.lbfgs import CONVERGED, Climber, Summit, Surface
from kensan.fast.gp.optimise.starts import scales_of
from kensan.fast.gp.posterior import Optimisation, Posterior, posterior_of
from kensan.fast.gp.problem import Problem
from kensan.fast.gp.solvers.interface import Solver
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array, whole_number

type Progress = Callable[[int, float], object] | None

#: A climb ends when a step gains less than this in log likelihood, for each observation.
#: A bound that is summed over very many rows has too much rounding error for the finest.
_FINE, _NEWTON, _STREAMED, _COARSE = 1e-9, 1e-8, 1e-7, 5e-4
#: From this many rows, Newton's method saves more in evaluations than it spends on the curvature.
NEWTON_ROWS = 1000
#: With fewer, the curvature is poorly known, and is no longer cheap beside the factorisation.
_ROWS_A_PARAMETER = 20

#: A rough climb puts a normal prior on each logarithm, centred on the start and of this sd.
_LENGTH_TETHER, _OTHER_TETHER = 0.3, 1.0

#: The shares of the outputs' variance that a start may put down to noise.
_NOISE_SHARES = (0.3, 0.01, 1e-4)


class ConvergenceWarning(RuntimeWarning):
    """A fit stopped before it reached a maximum."""


class _Search:
    """The state that all the climbs of one fit share."""

    def __init__(self, problem: Problem, seed: Any, max_iterations: int, progress: Progress) -> None:
        self.rng = data.generator(seed)
        self.max_iterations, self.progress, self.evaluations = max_iterations, progress, 0
        self.standardiser = means.standardiser(problem.mean, problem.x)
        design = means.design(problem.mean, problem.x) @ self.standardiser
        # Least squares first, so that the solvers see no large offset.
        self.first_shift = np.linalg.lstsq(design, problem.residual)[0]
        self.scales = scales_of(problem, problem.residual - design @ self.first_shift)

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

    def surface(self, problem: Problem) -> Surface:
        best = -np.inf

        def evaluate(logs: Array) -> tuple[float, Array]:
            nonlocal best
            solver = self.solve(problem, logs)
            self.report(best := max(best, solver.value))
            return solver.value, problem.in_log_parameters(solver.gradient())

        return evaluate

    def curved_surface(self, problem: Problem) -> newton.CurvedSurface:
        def evaluate(logs: Array, height: float) -> tuple[float, tuple[Array, Array] | None]:
            solver = self.solve(problem, logs)
            if solver.jitter:
                raise newton.NoCurvatureError
            self.report(max(height, solver.value))
            if solver.value <= height:  # the derivatives would cost twice as much again
                return solver.value, None
            if (information := solver.information()) is None:
                raise newton.NoCurvatureError
            curvature = information[: len(logs), : len(logs)]
            return solver.value, (problem.in_log_parameters(solver.gradient()), curvature)

        return evaluate

    def report(self, best: float) -> None:
        if self.progress:
            self.progress(self.evaluations, best)

    def climber(self, problem: Problem, tolerance: float) -> Climber:
        """The likelihood and its curvature grow with n, so a slope well below √n is statistically flat."""
        n = len(problem.y)
        return Climber(self.scales.lower, self.scales.upper, tolerance * n, 0.1 * n**0.5, self.max_iterations)

    def climb(self, problem: Problem, start: Array) -> Summit:
        """Where an evaluation is dear, something quicker than L-BFGS on all the rows goes first."""
        n = len(problem.y)
        if problem.inducing is None and n >= max(NEWTON_ROWS, _ROWS_A_PARAMETER * len(start)):
            # Its long strides must not land on the plateau below an input's spacing.
            floor = self.scales.least_start - 1
            limits = replace(self.climber(problem, _NEWTON), lower=np.maximum(self.scales.lower, floor))
            with suppress(newton.NoCurvatureError, InputError):
                summit = newton.climb(limits, self.curved_surface(problem), start)
                if summit.converged and (summit.position > floor + 1e-6).all():
                    return summit
                start = summit.position
        if problem.inducing is None or n < max(20_000, 200 * len(problem.inducing)):
            return self.climber(problem, _FINE).climb(self.surface(problem), start)
        tenth = problem.subsample(self.rng.choice(n, n // 10, replace=False))
        nearby = self.climb(tenth, start).position
        return self.climber(problem, _STREAMED).climb(self.surface(problem), nearby)

    def climb_roughly(self, part: Problem, start: Array) -> Array:
        """A short climb on a subsample, tethered to its start.

        Otherwise the subsample would switch off an input or a term that it cannot see, and on that
        plateau the whole data would find no slope to switch it on again.
        """
        surface = self.surface(part)
        stiffness = np.where(self.scales.length, _LENGTH_TETHER, _OTHER_TETHER) ** -2

        def tethered(logs: Array) -> tuple[float, Array]:
            (value, slope), pull = surface(logs), stiffness * (logs - start)
            return value - pull @ (logs - start) / 2, slope - pull

        return replace(self.climber(part, _COARSE), gentle_slope=np.inf).climb(tethered, start).position

    def starts(self, problem: Problem, part: Problem, count: int) -> list[Array]:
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
            starts.append(start if is_new else start + self.rng.normal(0, 1, len(start)))
        return starts

    def best(self, problem: Problem, given: Array, restarts: int) -> Summit:
        """Climb roughly from every start on a subsample, then finely from the best on all the data."""
        if not restarts:
            return self.climb(problem, given)
        part = _subsample(problem, self.rng)
        starts = [given, *self.starts(problem, part, restarts)]
        heights = [self.height(part, start) for start in starts]
        usable = [start for start, height in zip(starts, heights, strict=True) if height > -np.inf]
        if part is problem:
            return _highest([self.climb(problem, start) for start in usable or [given]])
        if np.argmin(heights) == 0:  # placeholders, such as a kernel's defaults
            usable = [start for start in usable if start is not given]
        candidates = [self.climb_roughly(part, start) for start in usable or [given]]
        scores = [self.height(problem, logs) for logs in candidates]
        # If the user's values beat ours, a subsample must not lead them astray.
        summits = [self.climb(problem, given)] if np.argmax(heights) == 0 else []
        if not summits or max(scores) > summits[0].value:
            summits.append(self.climb(problem, candidates[np.argmax(scores)]))
        return _highest(summits)


def _highest(summits: list[Summit]) -> Summit:
    """The highest; where rounding alone sets it apart from one that converged, that one."""
    return max(summits, key=lambda summit: summit.value + 1e-3 * summit.converged)


def _subsample(problem: Problem, rng: np.random.Generator) -> Problem:
    """Rows at random, or all of them if they are few.

    In one or two dimensions that would hide short length scales, so half then come from around one point.
    Inducing points could not follow those scales anyway.
    """
    n = len(problem.y)
    size = max(150, n // 5 if problem.inducing is None else min(n // 5, 30 * len(problem.inducing)))
    if n < 1.5 * size:
        return problem
    order = rng.permutation(n)
    if problem.inducing is None and problem.x.shape[1] <= 2:
        offsets = (problem.x - problem.x[order[0]]) / data.spread(problem.x)
        order = np.argsort(np.square(offsets).sum(axis=1))
        rng.shuffle(order[size // 2 :])
    return problem.subsample(order[:size])


def fit(problem: Problem, restarts: int, seed: Any, max_iterations: int, progress: Progress) -> Posterior:
    restarts = whole_number("restarts", restarts, 0)
    search = _Search(problem, seed, whole_number("max_iterations", max_iterations, 1), progress)
    model = problem.model
    given = np.log(model.layout.flatten(model.parameters))
    summit = search.best(problem, given, restarts) if given.size else Summit(given, 0, CONVERGED)

    fitted = model.layout.name(np.exp(summit.position))
    if free := problem.mean.free_parameters:
        shift = search.standardiser @ (search.first_shift + search.solve(problem, summit.position).shift)
        fitted |= Layout(free).name(Layout(free).flatten(free) + shift)
    at_bound = (summit.position <= search.scales.lower) | (summit.position >= search.scales.upper)
    names = tuple(name for name, place in model.layout.places.items() if at_bound[place].any())
    if not summit.converged:
        warnings.warn(f"The fit did not converge: it {summit.message}.", ConvergenceWarning, 3)
    optimisation = Optimisation(summit.converged, summit.message, search.evaluations, names)
    return posterior_of(problem.with_model(model.with_parameters(fitted)), optimisation)
