"""Hypothesis strategies for kernels and regression problems, for Kensan's checks and for your own tests.

Hypothesis chooses a problem's kernel, sizes and noise. Its data then come from a drawn seed, so that they
are in general position and y is a draw from the model itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from kensan.inputs import kernels
from kensan.inputs.kernels import Kernel
from kensan.inputs.parameters import Array
from kensan.reference.gp.formulas import matrix, pairwise
from kensan.validation.gp.problem import Problem, significant

#: Every simple kernel's protocol type, and those of them that depend on differences alone.
SIMPLE = tuple(name for name, kind in kernels.TYPES.items() if issubclass(kind, kernels.Leaf))
STATIONARY = tuple(name for name in SIMPLE if issubclass(kernels.TYPES[name], kernels.Stationary))

#: From the number of inputs to a strategy of kernels for them.
type Kernels = Callable[[int], SearchStrategy[Kernel]]
#: The least and the greatest.
type Range[T] = tuple[T, T]

_STEPS = 255
_BYTES_A_PROBLEM = 4096


@cache
def magnitudes(low: float, high: float) -> SearchStrategy[float]:
    """Numbers of three digits, spread evenly in their logarithm. They shrink towards `high`."""
    return st.integers(0, _STEPS).map(lambda step: significant(high * (low / high) ** (step / _STEPS), 3))


@st.composite
def simple_kernels(
    draw: DrawFn, n_inputs: int, types: Sequence[str] = SIMPLE, per_input: bool | None = None
) -> kernels.Leaf:
    """One of the protocol's `types`. `per_input` says whether length scales are lists; by default, either."""
    kind = kernels.TYPES[draw(st.sampled_from(types))]
    per_input = draw(st.booleans()) if per_input is None else per_input
    value = magnitudes(0.4, 2.9)
    values: dict[str, Any] = {
        name: [draw(value) for _ in range(n_inputs)] if per_input and name in kind.per_input else draw(value)
        for name in kind.names
    }
    if kind is kernels.Basis and per_input:
        root = np.tril(np.reshape([round(draw(value) - 1, 1) for _ in range(n_inputs**2)], (n_inputs, -1)))
        values["covariance"] = (root @ root.T + np.eye(n_inputs)).round(2)
    return kind(**values)


@st.composite
def composite_kernels(
    draw: DrawFn, n_inputs: int, types: Sequence[str] = SIMPLE, columns: bool | None = None
) -> Kernel:
    """Sums and products of two or three kernels. With `columns`, each reads only some of the inputs."""
    columns = draw(st.booleans()) if columns is None else columns

    def leaf() -> Kernel:
        if not columns:
            return draw(simple_kernels(n_inputs, types))
        chosen = draw(st.permutations(range(n_inputs)))[: draw(st.integers(1, n_inputs))]
        return replace(draw(simple_kernels(len(chosen), types)), columns=chosen)

    joins = st.sampled_from([kernels.Sum, kernels.Product])
    kernel = draw(joins)([leaf(), leaf()])
    return draw(joins)([kernel, leaf()]) if draw(st.booleans()) else kernel


def any_kernels(n_inputs: int) -> SearchStrategy[Kernel]:
    """Simple kernels and composite ones."""
    return simple_kernels(n_inputs) | composite_kernels(n_inputs)


@st.composite
def problems(
    draw: DrawFn,
    kernel: Kernels = any_kernels,
    n_inputs: Range[int] = (1, 3),
    n_points: Range[int] = (2, 7),
    n_new: Range[int] = (2, 4),
    noise: Range[float] = (1e-3, 0.7),
    arrange: Callable[[Array, Array], tuple[Array, Array]] = lambda x, x_new: (x, x_new),
) -> Problem:
    """Problems of ordinary scale, whose noise variance is the share `noise` of the signal's.

    `arrange` may move the inputs and the new inputs before y is drawn: see :func:`repeated`.
    """
    p, n, m = (draw(st.integers(*bounds)) for bounds in (n_inputs, n_points, n_new))
    chosen, share = draw(kernel(p)), draw(magnitudes(*noise))
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    reach = (n / p) ** 0.5  # neighbours stay correlated, and the farthest pairs do not
    x, x_new = arrange(rng.uniform(-reach, reach, (n, p)).round(3), rng.normal(0, reach, (m, p)).round(3))
    noise_variance = significant(share * (pairwise(chosen, x, x).max() or 1.0), 3)
    factor = np.linalg.cholesky(matrix(chosen, x, x) + noise_variance * np.eye(len(x)))
    y = (factor @ rng.normal(size=len(x))).round(2 - int(np.log10(noise_variance) // 2))
    return Problem(chosen, noise_variance, x, y, x_new)


def with_kernel(
    types: Sequence[str], per_input: bool | None = None, **options: Any
) -> SearchStrategy[Problem]:
    """Problems with a simple kernel of one of these types."""
    return problems(partial(simple_kernels, types=types, per_input=per_input), **options)


def one_from_each(strategies: Sequence[SearchStrategy[Problem]], rng: np.random.Generator) -> list[Problem]:
    """Hypothesis is driven by the generator's bytes, so that one seed always gives the same problems.

    Its usual search leans to the simplest values, and mixes in constants from whichever modules are loaded.
    """
    drawn: list[Problem] = []

    @settings(database=None)
    @given(st.composite(lambda draw: draw(strategies[len(drawn)]))())
    def keep(problem: Problem) -> None:
        drawn.append(problem)

    while len(drawn) < len(strategies):
        keep.hypothesis.fuzz_one_input(rng.bytes(_BYTES_A_PROBLEM))  # type: ignore[attr-defined]
    return drawn


def repeated(x: Array, x_new: Array) -> tuple[Array, Array]:
    """An arrangement in which inputs recur: among the observations, among the new points, and across."""
    distinct = max(1, 2 * len(x) // 3)
    return x[np.arange(len(x)) % distinct], np.concatenate([x_new, x[:1], x_new[:1]])


def shifted(problem: Problem, offset: Any) -> Problem:
    """The inputs moved by `offset`, such as 1.7e9. Only a stationary kernel leaves the answers alone."""
    return replace(problem, x=problem.x + offset, x_new=problem.x_new + offset)


def in_units(problem: Problem, x_unit: Any, y_unit: float) -> Problem:
    """The same problem, for a simple stationary kernel, with x and y multiplied by the given units."""
    length = "period" if isinstance(problem.kernel, kernels.Periodic) else "lengthscale"
    factors = {length: x_unit, "variance": y_unit**2}
    changed = {name: np.multiply(problem.kernel.parameters[name], f) for name, f in factors.items()}
    scaled = problem.x * x_unit, problem.y * y_unit, problem.x_new * x_unit
    x, y, x_new = (np.array(significant(values, 12)) for values in scaled)
    return Problem(
        problem.kernel.with_parameters({name: significant(value, 12) for name, value in changed.items()}),
        significant(problem.noise_variance * y_unit**2, 12),
        x,
        y,
        x_new,
    )
