"""The forms of request that a program may decline, and how a problem of a given form is posed."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, cycle, islice
from typing import Any

import numpy as np
from scipy.linalg import lapack

from kensan.inputs import kernels, means
from kensan.inputs.parameters import Array
from kensan.reference.gp.formulas import matrix, pairwise
from kensan.validation.gp.problem import Problem
from kensan.validation.gp.strategies import SIMPLE, STATIONARY

#: A simple kernel's type; or ``"sum"``, ``"product"`` or ``"columns"``, followed by what it holds.
#: After a kernel, ``"columns"`` may give their number.
type KernelShape = str | tuple[Any, ...]

_LISTS = ("lengthscale", "period", "covariance")
_MOST_POINTS_DRAWN_JOINTLY = 300
#: An inducing point is left out if the others explain all but this share of its variance.
_UNEXPLAINED_SHARE = 0.05


@dataclass(frozen=True)
class Form:
    shape: KernelShape
    several_inputs: bool = False
    #: The parameters that have an entry for each input.
    lists: tuple[str, ...] = ()
    unit_variance: bool = False
    ascending: bool = False
    #: The type of the prior mean, if there is one.
    mean: str | None = None
    inducing: bool = False


def simple_forms() -> Iterator[Form]:
    """Each simple kernel with all that a program might decline, and without. The most general come first."""
    for kind in SIMPLE:
        lists = _LISTS if kind in (*STATIONARY, "basis") else ()
        yield from dict.fromkeys(
            [Form(kind), Form(kind, True, lists), Form(kind, True), Form(kind, False, lists)]
        )
        yield from (Form(kind, True, (name,)) for name in _LISTS[:2] if kind == "periodic")
        yield Form(kind, ascending=True)
        if kind != "prml":
            for form in dict.fromkeys([Form(kind), Form(kind, True, lists), Form(kind, True)]):
                yield replace(form, unit_variance=True)
            yield Form(kind, unit_variance=True, ascending=True)


def composite_shapes(types: Sequence[str]) -> Iterator[KernelShape]:
    """Each type in every place, then deeper trees. They are made of the given types alone."""
    a, b, c, d = islice(cycle(types), 4)
    for kind in types:
        yield from (("sum", a, kind), ("product", a, kind), ("columns", kind))
    for join, other in (("sum", "product"), ("product", "sum")):
        yield from ((join, types[-1], a), (join, a, b, a), (join, b, a, c, a, d), (join, *types, a))
        yield from ((join, (other, a, b), c), (join, a, (other, c, a)), (join, (other, a, b), (other, c, d)))
        yield from ((join, (join, a, b), c), (join, a, (join, b, a)), (join, a, (other, b, (join, c, a)), d))
        yield from ((join, ("columns", a), b), (join, a, ("columns", a)), (join, *[("columns", a, 1)] * 3))
        yield (join, ("columns", b), ("columns", b))
        yield (join, ("columns", a), (other, ("columns", b), ("columns", a)))
    yield ("sum", *islice(cycle(types[:2]), 12))


def spelled(shape: KernelShape, leaves: Iterator[kernels.Leaf]) -> dict[str, Any]:
    """The protocol's form of a kernel. Unlike ``Kernel.to_json``, it keeps a sum that is inside a sum."""
    if isinstance(shape, str) or shape[0] == "columns":
        return next(leaves).to_json()
    return {"type": shape[0], "kernels": [spelled(part, leaves) for part in shape[1:]]}


@dataclass(frozen=True)
class Recipe:
    """How a problem differs from an ordinary one."""

    n: int = 7
    m: int = 4
    #: The number of inputs, in a form that has several.
    p: int = 3
    #: The noise variance, as a share of the signal's.
    noise: float = 0.13
    #: Moves the inputs and the new inputs, before y is drawn.
    points: Callable[[Array, Array], tuple[Array, Array]] = lambda x, x_new: (x, x_new)
    #: From a simple kernel's type, a parameter's name and its ordinary value, to the value that it gets.
    parameter: Callable[[str, str, Any], Any] = lambda kind, name, value: value
    #: Changes the finished problem.
    then: Callable[[Problem], Problem] = lambda problem: problem
    n_inducing: int = 3
    inducing_at_observations: bool = False
    mean_size: float = 1.0
    #: Whole numbers are written without a decimal point.
    integers: bool = False
    #: The covariance is asked for.
    covariance: bool = True


@lru_cache(maxsize=4096)
def pose(form: Form, recipe: Recipe, label: str) -> Problem:
    """Its numbers are random, but fixed by the form and the label."""
    rng = np.random.default_rng(zlib.crc32(f"{form}{label}".encode()))
    p = recipe.p if form.several_inputs else 1
    kernel = _kernel(form.shape, form, recipe, p, rng, count())
    # Neighbours stay correlated, and the farthest pairs do not.
    reach = max(recipe.n, 3) ** (0.5 if p == 1 else 0.35) / p**0.5
    x, x_new = recipe.points(_scattered(recipe.n, p, reach, rng), _scattered(recipe.m, p, 1.4 * reach, rng))
    if form.ascending:
        x, x_new = np.sort(x, axis=0), np.sort(x_new, axis=0)
    signal = float(pairwise(kernel, x, x).max()) or 1.0
    noise_variance = float(f"{recipe.noise * signal:.3g}")
    problem = Problem(kernel, noise_variance, x, np.zeros(len(x)), x_new)
    if form.mean:
        size = recipe.mean_size * signal**0.5
        intercept, *slopes = _ordinary(rng, p + 1) * rng.choice([-size, size], p + 1) / np.r_[1, _spread(x)]
        mean = means.Linear(intercept, slopes) if form.mean == "linear" else means.Constant(intercept)
        problem = replace(problem, mean=mean)
    if form.inducing:
        problem = replace(problem, inducing=_inducing_points(kernel, x, recipe, rng))
    if len(x) <= _MOST_POINTS_DRAWN_JOINTLY:
        y = np.linalg.cholesky(matrix(kernel, x, x) + noise_variance * np.eye(len(x))) @ rng.normal(
            size=len(x)
        )
    else:
        y = signal**0.5 * np.sin(x.sum(axis=1)) + rng.normal(0, noise_variance**0.5, len(x))
    y = (y + problem.trend(x)).round(3 - int(np.log10(noise_variance) // 2))
    return recipe.then(replace(problem, y=y))


def _kernel(
    shape: KernelShape, form: Form, recipe: Recipe, p: int, rng: np.random.Generator, turns: Iterator[int]
) -> Any:
    if not isinstance(shape, str):
        if shape[0] != "columns":
            return kernels.TYPES[shape[0]]([_kernel(part, form, recipe, p, rng, turns) for part in shape[1:]])
        # Out of order, not all of them, and others each time.
        how_many = shape[2] if len(shape) > 2 else min(1 + p // 2, 4)
        columns = (next(turns) - 1 - np.arange(how_many)) % p
        return replace(_kernel(shape[1], form, recipe, how_many, rng, turns), columns=columns)
    values = {
        name: recipe.parameter(shape, name, _ordinary(rng, p) if name in form.lists else _ordinary(rng, 1)[0])
        for name in kernels.TYPES[shape].names
    }
    if form.unit_variance and "variance" in values:
        values["variance"] = 1.0
    if shape == "basis" and "covariance" in form.lists:
        root = rng.normal(0, p**-0.5, (p, p)).round(2)
        values["covariance"] = (root @ root.T + 0.3 * np.eye(p)).round(4)
    return kernels.TYPES[shape](**values)


def _ordinary(rng: np.random.Generator, size: int) -> Array:
    """Numbers from 0.45 to 2.6, but not near 1, which would hide a wrong power."""
    values = rng.uniform(0.45, 1.55, size)
    return np.where(values < 0.85, values, 2 * values - 0.5).round(2)


def _scattered(size: int, p: int, reach: float, rng: np.random.Generator) -> Array:
    """In no order, and with no two close together by accident."""
    cells = rng.permuted(np.tile(np.arange(size)[:, None], p), axis=0) + rng.uniform(0.15, 0.85, (size, p))
    return (reach * (2 * cells / size - 1)).round(3 if size < 100 else 5)


def _spread(x: Array) -> Array:
    return np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0) / 2, 1)


def _inducing_points(kernel: kernels.Kernel, x: Array, recipe: Recipe, rng: np.random.Generator) -> Array:
    """As many as the recipe asks for, if their matrix then stays well conditioned."""
    a, b = rng.choice(x, (2, 4 * recipe.n_inducing))
    pool = x if recipe.inducing_at_observations else a + rng.uniform(-0.3, 0.7, (len(a), 1)) * (b - a)
    prior = matrix(kernel, pool, pool)
    _, order, rank, _ = lapack.dpstrf(prior, tol=_UNEXPLAINED_SHARE * prior.max())
    return pool[np.sort(order[: min(rank, recipe.n_inducing)] - 1)]
