"""Starting values and bounds for a fit, taken from the scale of the data so that units do not matter."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kensan.fast.gp import data
from kensan.fast.gp.kernels.covariance import BLOCK, Covariance
from kensan.fast.gp.problem import Problem
from kensan.inputs import kernels
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array

#: The parameters that multiply a kernel.
_AMPLITUDES = ("variance", "t0", "t2", "t3")

#: How far, as a factor, a parameter may fall below and rise above its typical value.
_VARIANCE_RANGE, _NOISE_RANGE, _OTHER_RANGE = (1e-10, 1e8), (1e-10, 1e4), (1e-6, 1e5)


@dataclass(frozen=True)
class Scales:
    """The logarithms of typical values and bounds, for each free positive parameter.

    ``length`` is the power of the inputs' unit in a length scale (else 0), and ``is_noise`` marks the noise.
    No start lies below ``least_start``.
    """

    typical: Array
    lower: Array
    upper: Array
    length: Array
    is_noise: Array
    least_start: Array

    def start(self, shortening: float, noise_share: float) -> Array:
        """The typical values, with shorter length scales and this share of the variance as noise."""
        logs = self.typical + self.length * np.log(shortening) + self.is_noise * np.log(noise_share)
        return np.maximum(logs, self.least_start)


def scales_of(problem: Problem, residual: Array) -> Scales:
    """The scales for a problem, where ``residual`` is what least squares on the mean leaves of y."""
    layout, x = problem.model.layout, problem.x
    _require_workable(x, problem.y)
    kernel = problem.model.kernel.for_inputs(x.shape[1], problem.names)
    # Constant outputs have no scale beyond their own rounding, or none at all.
    power = max(np.mean(residual**2), 1e-20 * np.mean(problem.y**2)) or 1.0
    rows: dict[str, Any] = {"noise_variance": (max(residual.var(), 1e-10 * power), _NOISE_RANGE, 0)}
    least_start: dict[str, Any] = dict.fromkeys(layout.places, -np.inf)
    earlier = 0
    for prefix, leaf, share in zip(kernel.prefixes, kernel.leaves, _shares(kernel, power), strict=True):
        rows |= {prefix + name: row for name, row in _leaf(leaf, x, share, 0.3**earlier).items()}
        if isinstance(leaf, kernels.Stationary) and not isinstance(leaf, kernels.Periodic):
            if np.ndim(leaf.lengthscale):
                least_start[prefix + "lengthscale"] = _log_spacings(x[:, np.array(leaf.columns)])
            # Like terms that started alike would stay alike, so each starts shorter than the last.
            earlier += 1

    # Titsias' bound favours long length scales with huge variances, and its rounding error grows
    # with n m times the variance.
    ceiling = np.inf if problem.inducing is None else max(1e12 / (len(x) * len(problem.inducing)), 100)
    values, ranges, lengths = ({name: row[i] for name, row in rows.items()} for i in range(3))
    lowest = {name: r[0] for name, r in ranges.items()}
    highest = {name: min(r[1], ceiling) if r is _VARIANCE_RANGE else r[1] for name, r in ranges.items()}
    typical = np.log(layout.flatten(values))
    lower, upper = (typical + np.log(layout.flatten(factors)) for factors in (lowest, highest))
    is_noise = layout.flatten({name: name == "noise_variance" for name in rows})
    return Scales(typical, lower, upper, layout.flatten(lengths), is_noise, layout.flatten(least_start))


def _require_workable(x: Array, y: Array) -> None:
    """A fit works with the squares of the data's ranges, and a noise variance has a limit of its own."""
    inputs = (("An input", size, np.inf) for size in np.ptp(x, axis=0))
    for name, size, most in (("y", np.ptp(y), data.LARGEST**0.5), *inputs):
        if size and not 1 / data.LARGEST <= size <= most:
            raise InputError(f"{name} has a range of {size:.3g}, which float64 cannot fit. Rescale it.")


def _log_spacings(x: Array) -> Array:
    """The usual step between each input's distinct values, such as 1 for a flag, however rarely it is set.

    A length scale far below that makes unlike values independent, and there the likelihood has no slope.
    """
    steps = (np.diff(np.unique(column)) for column in x.T)
    return np.array([np.log(np.median(step)) if step.size else -np.inf for step in steps])


def _shares(kernel: kernels.Kernel, variance: float) -> Iterator[float]:
    """Each leaf's part of the variance. Terms split it; one factor carries it, and the others are 1."""
    if isinstance(kernel, kernels.Sum):
        for term in kernel.kernels:
            yield from _shares(term, variance / len(kernel.kernels))
    elif isinstance(kernel, kernels.Product):
        can_carry = [any(name.endswith(_AMPLITUDES) for name in k.free_parameters) for k in kernel.kernels]
        for position, factor in enumerate(kernel.kernels):
            yield from _shares(factor, variance if position == np.argmax(can_carry) else 1.0)
    else:
        yield variance


def _leaf(leaf: kernels.Leaf, x: Array, variance: float, shortening: float) -> dict[str, Any]:
    """For each parameter: its typical value, its range and its power of length."""
    chosen = x[:, np.array(leaf.columns)]
    varies, spread = np.ptp(chosen, axis=0) > 0, data.spread(chosen)
    radius = float(np.linalg.norm(spread[varies])) or 1.0
    rows: dict[str, Any] = dict.fromkeys(leaf.names, (1.0, _OTHER_RANGE, 0))
    if isinstance(leaf, kernels.PRML):
        slope = variance / 3 / (np.mean(chosen**2) * len(spread) or 1.0)
        amplitudes = {"t0": variance / 3, "t2": variance / 3, "t3": slope}
        rows = {name: (value, _VARIANCE_RANGE, 0) for name, value in amplitudes.items()}
        return rows | {"t1": (radius**-2, (1e-10, 1e12), -2)}
    if isinstance(leaf, kernels.Periodic):
        # No scale reveals a period, so keep the user's unless the data could not show it.
        span = spread if np.ndim(leaf.period) else radius
        period = np.array(leaf.period)
        visible = (span / len(x) < period) & (period < 10 * span)
        rows["period"] = (np.where(visible, period, span), _OTHER_RANGE, 0)
    elif isinstance(leaf, kernels.Stationary):
        lengthscale = spread * np.sqrt(len(spread)) if np.ndim(leaf.lengthscale) else radius
        rows["lengthscale"] = (shortening * lengthscale, _OTHER_RANGE, 1)
    else:
        some = x[:: len(x) // BLOCK + 1]
        unit = Covariance(leaf.with_parameters({"variance": 1.0}), some)
        variance /= unit.diagonal(unit.points(some)).mean() or 1.0
    return rows | {"variance": (variance, _VARIANCE_RANGE, 0)}
