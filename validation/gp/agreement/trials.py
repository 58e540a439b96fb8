"""Well-conditioned problems, and the comparison of two accounts of one, which differ by rounding alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from hypothesis.strategies import SearchStrategy

from kensan.fast.gp.model import GaussianProcess
from kensan.fast.gp.prediction import Prediction
from kensan.inputs import means
from kensan.inputs.parameters import Array
from kensan.reference.gp import evaluation
from kensan.reference.gp.formulas import matrix, pairwise
from kensan.reference.gp.models import Specification
from kensan.validation.core.checks import Context
from kensan.validation.core.gaps import Gap, widest_gap
from kensan.validation.core.properties import THOROUGH_FACTOR
from kensan.validation.gp.conformance.tolerances import EPSILON, SAFETY_FACTOR
from kensan.validation.gp.problem import Problem
from kensan.validation.gp.strategies import one_from_each


@dataclass(frozen=True, eq=False)
class Trial:
    """A model and its data."""

    gp: GaussianProcess
    x: Array
    y: Array
    x_new: Array
    inducing: Array | None = None

    @classmethod
    def of(cls, problem: Problem) -> Self:
        gp = GaussianProcess(problem.kernel, problem.noise_variance)
        return cls(gp, problem.x, problem.y, problem.x_new)

    def with_model(self, **changes: Any) -> Self:
        return replace(self, gp=replace(self.gp, **changes))

    @property
    def specification(self) -> Specification:
        return Specification(self.gp.kernel, self.gp.noise_variance, self.gp.mean)

    def by_pymc(self) -> tuple[Array, Array]:
        """The latent mean and covariance at the new points."""
        return evaluation.predict(self.specification, self.x, self.y, self.x_new, self.inducing)

    def by_fast(self) -> Any:
        """The posterior, exact or on the inducing points."""
        return self.gp.condition(self.x, self.y, inducing=self.inducing)

    @cached_property
    def prior_variance(self) -> float:
        """The largest of an observation, at any of the points."""
        points = np.concatenate([self.x, self.x_new])
        return float(pairwise(self.gp.kernel, points, points).max() + np.max(self.gp.noise_variance))

    @cached_property
    def rounding(self) -> float:
        """``100 eps cond(C)``, where ``cond(C) <= (tr K + noise) / noise``: about 1e-11 on these problems.

        That is too loose to judge a solver by, which the conformance checks do, but far below any wrong term.
        """
        kernel, noise = self.gp.kernel, self.gp.noise_variance
        condition = (pairwise(kernel, self.x, self.x).sum() + np.max(noise)) / np.min(noise)
        if self.inducing is not None:
            condition *= np.linalg.cond(matrix(kernel, self.inducing, self.inducing))
        return SAFETY_FACTOR * EPSILON * float(condition)

    def gap(self, name: str, expected: Any, observed: Any, size: float) -> Gap:
        tolerance = self.rounding * size + SAFETY_FACTOR * EPSILON * np.max(np.abs(expected))
        where = f", with {self.gp.kernel!r} on {len(self.x)} x {self.x.shape[1]} inputs"
        return replace(widest_gap(name, expected, observed, tolerance), where=where)

    def prediction_gaps(self, of: str, mean: Array, covariance: Array, observed: Prediction) -> Iterator[Gap]:
        prior = self.prior_variance
        level = self.gp.mean.intercept if isinstance(self.gp.mean, means.Constant) else 0.0
        yield self.gap(f"{of} mean", mean, observed.mean, max(np.max(abs(self.y - level)), prior**0.5))
        yield self.gap(f"{of} variance", covariance.diagonal(), observed.variance, prior)
        if observed.covariance is not None:
            yield self.gap(f"{of} covariance", covariance, observed.covariance, prior)

    def likelihood_gap(self, expected: float, observed: float) -> Gap:
        return self.gap("log marginal likelihood", expected, observed, max(abs(expected), len(self.y)))

    def gradient_gaps(self, expected: Mapping[str, Any], observed: Mapping[str, Any]) -> Iterator[Gap]:
        for name in self.gp.free_parameters:
            # A slope in a logarithm has no unit; one in the mean has that of 1 / y.
            unit = np.min(self.gp.noise_variance) ** -0.5 if name.startswith("mean.") else 1.0
            size = max(np.max(abs(expected[name])), len(self.y) * unit)
            yield self.gap(f"gradient in {name}", expected[name], observed.get(name, ()), size)


def draw_trials(strategies: list[SearchStrategy[Problem]], context: Context) -> list[Trial]:
    chosen = strategies * (THOROUGH_FACTOR if context.thorough else 1)
    return [Trial.of(problem) for problem in one_from_each(chosen, context.rng)]
