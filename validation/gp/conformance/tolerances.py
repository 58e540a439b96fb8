"""How far a right program may be from the oracle: a multiple of what rounding does to the answer.

A stable method gives the exact answer to a problem whose numbers are off in their last bits. So those
bits are changed at random, in the data and in every entry of the matrices, and the answers' movement is
measured. A bound from the condition number would be loose enough to pass an explicit inverse.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from kensan.inputs.parameters import Array
from kensan.reference.gp.formulas import derivatives, matrix, pairwise
from kensan.validation.core.relaxations import Relaxations
from kensan.validation.gp.conformance.oracle import PREDICTED, Answers, right_answers, slopes_in_mean
from kensan.validation.gp.problem import Problem

EPSILON, _SINGLE_EPSILON = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)
SAFETY_FACTOR = 100
#: Smaller, since single precision has so few digits to spare.
_SINGLE_SAFETY_FACTOR = 20
#: Lets a program print 12 significant digits, or 6 in single precision.
_PRINTING_ERROR, _SINGLE_PRINTING_ERROR = 1e-11, 1e-5
#: The usual formulas for inducing points square a condition number.
_INDUCING_FACTOR = 100
_MOST_NEW_POINTS = 200


def least_tolerance(problem: Problem, name: str, right: Array, relaxations: Relaxations) -> float:
    """The part of the tolerance that is known without measuring."""
    # Log densities and their slopes are sums whose terms may cancel, leaving less than the terms' rounding.
    has_units = name in PREDICTED or name.startswith("gradient.mean.")
    size = max(float(abs(right).max()), np.finfo(float).tiny if has_units else 1.0)
    share = _SINGLE_PRINTING_ERROR if relaxations.single else _PRINTING_ERROR
    if problem.inducing is not None:
        share *= _INDUCING_FACTOR
        if name in PREDICTED[1:]:
            size = max(size, pairwise(problem.kernel, problem.x_new, problem.x_new).max())
    # Some programs add their jitter to the predicted covariance too.
    return share * size + relaxations.jitter * (name in PREDICTED[1:])


def tolerances(problem: Problem, right: Answers, relaxations: Relaxations) -> dict[str, float]:
    """For each quantity, the least tolerance plus a multiple of the most that rounding moves any entry."""
    epsilon, safety = (
        (_SINGLE_EPSILON, _SINGLE_SAFETY_FACTOR) if relaxations.single else (EPSILON, SAFETY_FACTOR)
    )
    step = -(-len(problem.x_new) // _MOST_NEW_POINTS)
    thinned, rng = replace(problem, x_new=problem.x_new[::step]), np.random.default_rng(0)
    moves = dict.fromkeys(right, 0.0)
    for _ in range(4 if len(problem.x) < 100 else 2):
        nudged = _nudged(thinned, epsilon, rng)
        if problem.inducing is None:
            moved = dict(_solved_roughly(nudged, set(right), relaxations.jitter, epsilon, rng))
        else:
            moved = right_answers(nudged, set(right), relaxations.jitter)
        for name, answer in right.items():
            shared = answer[(slice(None, None, step),) * answer.ndim] if name in PREDICTED else answer
            moves[name] = max(moves[name], float(abs(moved[name] - shared).max()))
    return {
        name: safety * moves[name] + least_tolerance(problem, name, right[name], relaxations)
        for name in right
    }


def _nudged(problem: Problem, epsilon: float, rng: np.random.Generator) -> Problem:
    """Its numbers moved in their last bits, as by scaling or centring them. Equal inputs stay equal."""
    groups = [problem.x, problem.x_new, *([] if problem.inducing is None else [problem.inducing])]
    points = np.concatenate(groups)
    values, which = np.unique(points, return_inverse=True)
    points += np.maximum(abs(points), abs(problem.x).max(axis=0)) * rng.normal(0, epsilon, len(values))[which]
    x, x_new, *inducing = np.split(points, np.cumsum([len(group) for group in groups[:-1]]))
    y = problem.y + rng.normal(0, epsilon, len(x)) * abs(problem.y).max()
    return replace(problem, x=x, y=y, x_new=x_new, inducing=inducing[0] if inducing else None)


def _solved_roughly(
    problem: Problem, wanted: set[str], jitter: float, epsilon: float, rng: np.random.Generator
) -> Iterator[tuple[str, Array]]:
    kernel, x, x_new, n = problem.kernel, problem.x, problem.x_new, len(problem.x)
    # A power multiplies the rounding of its base.
    epsilon *= max(1, *(getattr(leaf, "shape", 1) for leaf in kernel.leaves))

    def rough(entries: Array, size: Array | float) -> Array:
        return entries + size * rng.normal(0, epsilon, entries.shape)

    covariance = matrix(kernel, x, x) + (problem.noise_variance + jitter) * np.eye(n)
    # Methods that rotate the matrix spread an error as large as its norm over all its entries.
    size = max(covariance.max(), abs(covariance).sum(axis=0).max() / n**0.5)
    covariance = rough(covariance, size)
    covariance[np.diag_indices(n)] += epsilon * size * rng.choice([-1, 1])  # equal entries round alike
    factor = cho_factor(covariance)
    weights = cho_solve(factor, residual := problem.y - problem.trend(x))
    if wanted.intersection(PREDICTED):
        sd, new_sd = (np.sqrt(pairwise(kernel, points, points)) for points in (x, x_new))
        cross = rough(matrix(kernel, x, x_new), np.outer(sd, new_sd))
        posterior = rough(matrix(kernel, x_new, x_new), np.outer(new_sd, new_sd)) - cross.T @ cho_solve(
            factor, cross
        )
        # A program may centre y, and solve for its average apart.
        of_average = (
            abs(problem.y).max()
            + abs(cross).max() * abs(cho_solve(factor, 0 * residual + residual.mean())).max()
        )
        yield "mean", rough(cross.T @ weights + problem.trend(x_new), of_average)
        yield "covariance", posterior
        yield "variance", posterior.diagonal()
    terms = np.r_[residual @ weights, 2 * np.log(factor[0].diagonal()), n * np.log(2 * np.pi)]
    yield "value", -terms.sum() / 2 + epsilon * abs(terms).sum() / 2
    if "gradient.noise_variance" in wanted:
        outer = (np.outer(weights, weights) - cho_solve(factor, np.eye(n))) / 2
        yield (
            "gradient.noise_variance",
            problem.noise_variance * rough(outer.diagonal(), abs(outer).max()).sum(),
        )
        yield from slopes_in_mean(x, rough(weights, abs(weights).max())).items()
        for name in kernel.free_parameters:
            slopes = (rough(d, float(max(size, abs(d).max()))) for d in derivatives(kernel, x, name))
            yield f"gradient.{name}", np.array([np.sum(outer * slope) for slope in slopes])
