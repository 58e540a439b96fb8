"""How far a right program may be from the oracle: a multiple of the error that stable solvers really make.

A bound from the condition number would be loose enough to pass an explicit inverse. So the problem is solved
by Cholesky, LU and an eigendecomposition, each time under fresh rounding errors of the kinds that
another right program would make in its inputs and its kernel.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import cho_solve

from kensan.reference.gp.formulas import derivatives, matrix, pairwise
from kensan.validation.gp.problem import Array, Problem

SAFETY_FACTOR = 100
#: Lets a program print 12 significant digits.
PRINTING_ERROR = 1e-11
EPSILON = float(np.finfo(float).eps)

#: Quantities by name: ``mean``, ``variance``, ``covariance``, ``value``, ``gradient.lengthscale`` ...
type Answers = dict[str, Array]
#: From C and B to ``C⁻¹ B`` and ``log det C``.
type Solver = Callable[[Array, Array], tuple[Array, float]]


def by_cholesky(covariance: Array, right: Array) -> tuple[Array, float]:
    factor = np.linalg.cholesky(covariance)
    return cho_solve((factor, True), right), 2 * np.log(factor.diagonal()).sum()


def by_lu(covariance: Array, right: Array) -> tuple[Array, float]:
    return np.linalg.solve(covariance, right), np.linalg.slogdet(covariance).logabsdet


def by_eigenvectors(covariance: Array, right: Array) -> tuple[Array, float]:
    values, vectors = np.linalg.eigh(covariance)
    return vectors @ (vectors.T @ right / values[:, None]), np.log(values).sum()


def tolerances(problem: Problem, right: Answers) -> dict[str, float]:
    """For each quantity, ``100 max |stable - right| + 1e-11 max |right|``, over solvers and entries."""
    rng = np.random.default_rng(0)
    # A large problem averages over so many rounding errors that one run of each solver shows their size.
    solvers = (by_cholesky, by_lu, by_eigenvectors) * (2 if len(problem.x) < 50 else 1)
    runs = [dict(_solve_afresh(problem, right, solver, rng)) for solver in solvers]
    # Log densities and their slopes are sums whose terms may cancel, leaving less than the terms' rounding.
    least_size = np.finfo(float).tiny if "mean" in right else 1.0
    return {
        name: SAFETY_FACTOR * max(float(np.max(abs(run[name] - answer))) for run in runs)
        + PRINTING_ERROR * max(float(np.max(abs(answer))), least_size)
        for name, answer in right.items()
    }


def _solve_afresh(
    problem: Problem, wanted: Answers, solver: Solver, rng: np.random.Generator
) -> Iterator[tuple[str, Array]]:
    kernel, y, n = problem.kernel, problem.y, len(problem.y)
    points = _nudged(np.concatenate([problem.x, problem.x_new]) if "mean" in wanted else problem.x, n, rng)
    prior_sd = np.sqrt(pairwise(kernel, points, points))
    rounding = np.tril(rng.normal(0, EPSILON, (len(points),) * 2)) * np.outer(prior_sd, prior_sd)
    joint = matrix(kernel, points, points) + (rounding + rounding.T)
    covariance, cross = joint[:n, :n] + problem.noise_variance * np.eye(n), joint[:n, n:]

    if "mean" in wanted:
        solved, _ = solver(covariance, np.column_stack([y, cross]))
        posterior = joint[n:, n:] - cross.T @ solved[:, 1:]
        yield from {"mean": cross.T @ solved[:, 0], "covariance": posterior}.items()
        yield "variance", posterior.diagonal()
    elif "value" in wanted:
        weights, log_determinant = solver(covariance, y[:, None])
        yield "value", -(y @ weights[:, 0] + log_determinant + n * np.log(2 * np.pi)) / 2
    else:
        solved, _ = solver(covariance, np.column_stack([y, np.eye(n)]))
        outer = (np.outer(solved[:, 0], solved[:, 0]) - solved[:, 1:]) / 2
        yield "gradient.noise_variance", problem.noise_variance * np.trace(outer)
        for name in kernel.free_parameters:
            yield f"gradient.{name}", np.array([np.sum(outer * d) for d in derivatives(kernel, points, name)])


def _nudged(points: Array, n_observed: int, rng: np.random.Generator) -> Array:
    """The inputs moved in their last bits, as by scaling or centring them. Equal inputs stay equal."""
    sizes = np.maximum(abs(points), abs(points[:n_observed]).max(axis=0))
    values, which = np.unique(points, return_inverse=True)
    return points + sizes * rng.normal(0, 2 * EPSILON, len(values))[which]
