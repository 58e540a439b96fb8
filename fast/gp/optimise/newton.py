"""One climb of a log likelihood by Newton's method, where a cheap stand-in for the Hessian is at hand.

For the exact GP, write C_s for dC/ds and a for C⁻¹ r. Minus the Hessian is::

    aᵀ C_s C⁻¹ C_t a  -  1/2 tr(C⁻¹ C_s C⁻¹ C_t)  -  1/2 tr((a aᵀ - C⁻¹) C_st)

The middle trace would cost O(n³) for each parameter. But if the model is right then E[a aᵀ] = C⁻¹, so on
average the last term vanishes and that trace equals the first term. Half of the first term is left: the
*average information*, at O(n²) a parameter. It only steers the search, and the maximum is still where the
exact gradient vanishes.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from kensan.fast.gp.optimise.lbfgs import CONVERGED, TRIFLING_GAIN, Climber, Summit
from kensan.inputs.parameters import Array

#: The log likelihood at a position and, if that is above the given height, its gradient and curvature.
type CurvedSurface = Callable[[Array, float], tuple[float, tuple[Array, Array] | None]]

#: In the logarithm of any one parameter.
_LONGEST_STEP = 2.0
#: Keeps a parameter that has no effect where it is.
_LEAST_CURVATURE = 1e-6
_STEPS_REMEMBERED = 2
#: A climb that needs more has a poor stand-in, and is better left to L-BFGS.
_MAX_STEPS = 30


class NoCurvatureError(ArithmeticError):
    """The surface's shape is unknown: the solver cannot give it, or rounding hides it, as without noise."""


def climb(limits: Climber, surface: CurvedSurface, start: Array) -> Summit:
    """Step to the top of a parabola, within the bounds and within a reach that shrinks when it misleads."""
    lower, upper = np.minimum(limits.lower, start), np.maximum(limits.upper, start)
    value, derivatives = surface(start, -np.inf)
    assert derivatives is not None
    position, reach, secants = start, _LONGEST_STEP, deque[tuple[Array, Array]](maxlen=_STEPS_REMEMBERED)
    parabola = _Parabola.of(*derivatives, secants)

    def best_step(within: float) -> Array:
        return parabola.top(np.maximum(lower - position, -within), np.minimum(upper - position, within))

    for _ in range(min(limits.max_iterations, _MAX_STEPS)):
        step = best_step(reach)
        if (promised := parabola.gain(step)) < limits.tolerance:
            if parabola.gain(best_step(_LONGEST_STEP)) < TRIFLING_GAIN:
                return Summit(position, value, CONVERGED)
            raise NoCurvatureError
        further = np.clip(position + step, lower, upper)
        reached, derivatives = surface(further, value)
        if reached - value < 0.25 * promised:
            reach = np.abs(step).max() / 3
        elif reached - value > 0.7 * promised:
            reach = min(2 * reach, _LONGEST_STEP)
        if derivatives is not None:
            secants.append((step, parabola.slope - derivatives[0]))
            position, value, parabola = further, reached, _Parabola.of(*derivatives, secants)
    return Summit(position, value, "ran out of steps")


@dataclass(frozen=True)
class _Parabola:
    slope: Array
    curvature: Array

    @classmethod
    def of(cls, slope: Array, curvature: Array, secants: Iterable[tuple[Array, Array]]) -> "_Parabola":
        """The curvature is corrected by how far the slope fell over the last steps (Powell's damped BFGS)."""
        # Where a parameter is switching off, its curvature vanishes faster than its slope.
        curvature = curvature + np.diag(np.abs(slope) / _LONGEST_STEP + _LEAST_CURVATURE)
        for step, fall in secants:
            expected = curvature @ step
            if (along := step @ expected) > 1e-12:
                if step @ fall < 0.2 * along:
                    fall = expected + (fall - expected) * 0.8 * along / (along - step @ fall)
                curvature += np.outer(fall, fall) / (step @ fall) - np.outer(expected, expected) / along
        if not np.isfinite(curvature).all():
            raise NoCurvatureError
        return cls(slope, curvature)

    def gain(self, step: Array) -> float:
        return float(self.slope @ step - step @ self.curvature @ step / 2)

    def top(self, least: Array, most: Array) -> Array:
        """The best step in a box, as bounded least squares in units of each parameter's own curvature."""
        unit = np.sqrt(self.curvature.diagonal().clip(_LEAST_CURVATURE))
        squares, axes = np.linalg.eigh(self.curvature / np.outer(unit, unit))
        roots = np.sqrt(squares.clip(0) + 1e-10)
        target, box = (self.slope / unit) @ axes / roots, (least * unit, most * unit)
        return lsq_linear((axes * roots).T, target, box, method="bvls", tol=1e-14).x / unit
