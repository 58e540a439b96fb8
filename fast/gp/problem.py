"""A model together with checked data, ready to be solved at any values of its free parameters."""

from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np

from kensan.fast.gp import data, means
from kensan.fast.gp.description import Description
from kensan.fast.gp.solvers.exact import ExactSolver, require_exact_fits
from kensan.fast.gp.solvers.inducing import InducingSolver, choose
from kensan.fast.gp.solvers.interface import Gradient, Solver
from kensan.inputs.parameters import Array, whole_number


class Problem:
    """The free positive parameters are the kernel's, then the noise variance, as in ``model.layout``."""

    def __init__(
        self, model: Description, x: Any, y: Any, inducing: Any = None, columns: data.Columns | None = None
    ) -> None:
        self.model = model
        self.x, self._given = data.inputs(x)
        self.columns = columns or self._given
        self.names = self.columns.names
        n, n_inputs = self.x.shape
        self.y = data.outputs(y, n)
        self.noise = data.noise_for(model.noise_variance, n)
        self.mean = model.mean.for_inputs(n_inputs)
        self.covariance = model.covariance(self.x, self.names)
        self.residual = self.y - means.values(self.mean, self.x)
        if inducing is None:
            require_exact_fits(n)
            self.inducing, self.points = None, self.covariance.points(self.x)
        else:
            self.inducing = self._inducing_points(inducing)

    def _inducing_points(self, inducing: Any) -> Array:
        if is_count := isinstance(inducing, Integral | float):
            m = min(whole_number("inducing", inducing, 1), len(self.x))
        else:
            inducing = data.inputs_like(inducing, self.x.shape[1], self._given, "inducing")
            m = whole_number("The number of inducing points", len(inducing), 1)
        data.require_memory(10 * m**2, f"A GP on {m:,} inducing points", "Use fewer.")
        return choose(self.x, m) if is_count else inducing

    def with_model(self, model: Description) -> Self:
        return type(self)(model, self.x, self.y, self.inducing, self.columns)

    def subsample(self, rows: Any) -> Self:
        part = copy(self)
        part.x, part.y, part.residual = self.x[rows], self.y[rows], self.residual[rows]
        part.noise = self.noise if isinstance(self.noise, float) else self.noise[rows]
        part.points = self.covariance.points(part.x)
        return part

    def solve(
        self, positive: Array | None = None, residual: Array | None = None, design: Array | None = None
    ) -> Solver:
        """Solve at the model's own values, or at other ``positive`` parameters and with another residual."""
        covariance, noise = self.covariance, self.noise
        if positive is not None:
            covariance = covariance.at(positive)
            noise = float(positive[-1]) if self.model.learns_noise else noise
        residual = self.residual if residual is None else residual
        if self.inducing is None:
            return ExactSolver(covariance, self.points, residual, noise, design)
        return InducingSolver(covariance, self.x, self.inducing, residual, noise, design)

    def in_log_parameters(self, gradient: Gradient) -> Array:
        """The gradient in the order of the free positive parameters."""
        return np.concatenate((gradient.kernel, (gradient.noise,) if self.model.learns_noise else ()))
