"""One climb of a log likelihood by L-BFGS, and the judgement of whether it arrived."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array

#: The log likelihood and its gradient at a position.
type Surface = Callable[[Array], tuple[float, Array]]

CONVERGED = "converged"
#: A climb that stalls has arrived only if no more than this is left to gain.
TRIFLING_GAIN = 0.01
#: From a start this many times deeper than its end, a climb loses digits to rounding, and so starts anew.
_DEEP = 1e4


@dataclass(frozen=True)
class Summit:
    """Where a climb ended, and why."""

    position: Array
    value: float
    message: str

    @property
    def converged(self) -> bool:
        return self.message == CONVERGED


@dataclass(frozen=True)
class Climber:
    """Climbs within bounds until a step gains less than ``tolerance``. A ``gentle_slope`` counts as flat."""

    lower: Array
    upper: Array
    tolerance: float
    gentle_slope: float
    max_iterations: int

    def climb(self, surface: Surface, start: Array) -> Summit:
        """The bounds widen to hold the start."""
        # Measured from the start and in units of its slope, the objective is the same in any units of y,
        # and L-BFGS-B's first step, which is the whole gradient, has length 1.
        base, first_slope = surface(start)
        unit = max(math.hypot(*first_slope), 1.0)

        def objective(position: Array) -> tuple[float, Array]:
            try:
                value, slope = (base, first_slope) if (position == start).all() else surface(position)
            except InputError:  # a step too far for float64 is a step downhill
                return 1.0, np.zeros(len(start))
            return (base - value) / unit, slope / -unit

        box = Bounds(np.minimum(self.lower, start), np.maximum(self.upper, start))
        limits = {"maxiter": self.max_iterations, "ftol": self.tolerance / unit, "gtol": 1e-5 / unit}
        options = limits | {"maxcor": 30}
        end = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=box, options=options)
        value = base - unit * end.fun
        if end.status != 1 and abs(base) > _DEEP * (abs(value) + 1):
            return self.climb(surface, end.x)
        blocked = np.where(end.jac > 0, end.x <= box.lb, end.x >= box.ub)
        uphill, message = np.where(blocked, 0, -unit * end.jac), CONVERGED
        if end.status == 1:
            message = f"stopped at the limit of {self.max_iterations} iterations"
        elif np.abs(uphill).max() > self.gentle_slope:
            # A sharp peak, such as a period's, has steep sides: does the slope turn within a trifling gain?
            gain = max(TRIFLING_GAIN, 10 * self.tolerance)
            _, beyond = objective(end.x + gain * uphill / (uphill @ uphill))
            if beyond @ uphill <= 0:
                message = "stalled on a slope, most likely by rounding error, as when data have no noise"
        return Summit(end.x, value, message)
