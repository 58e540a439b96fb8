"""The problems that a program is given, by theme, each theme with a strategy for every problem in it.

A check opens with *gentle* problems, of three points and heavy noise, whose matrix has a Cholesky factor
even if the kernel is wrong. A wrong program therefore gets a verdict before it meets one that crashes it.
A program may decline kernels, lists of length scales and several inputs, so every theme that matters has
a problem with the RBF kernel, one length scale and one input.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from kensan.inputs import kernels
from kensan.validation.gp import examples
from kensan.validation.gp.problem import Array, Problem
from kensan.validation.gp.strategies import (
    SIMPLE,
    STATIONARY,
    Kernels,
    composite_kernels,
    in_units,
    magnitudes,
    problems,
    repeated,
    shifted,
    simple_kernels,
)

type Strategies = list[SearchStrategy[Problem]]
type Themes = dict[str, Strategies]

TIMESTAMP = 1.7e9
GENTLE: dict[str, Any] = {"n_points": (3, 3), "n_new": (2, 2), "noise": (0.6, 1.9)}
_MATERN = ("matern12", "matern32", "matern52")
_BYTES_A_PROBLEM = 4096


def draw(themes: Themes, rng: np.random.Generator) -> list[tuple[str, Problem]]:
    """One problem from each strategy.

    Hypothesis is driven by our own random bytes. Its usual search leans to the simplest values, and mixes in
    constants from whichever modules happen to be loaded, so one seed would not always give one problem.
    """
    drawn: list[Problem] = []
    waiting = [strategy for strategies in themes.values() for strategy in strategies]

    @settings(database=None)
    @given(st.composite(lambda draw: draw(waiting[len(drawn)]))())
    def keep(problem: Problem) -> None:
        drawn.append(problem)

    while len(drawn) < len(waiting):
        keep.hypothesis.fuzz_one_input(rng.bytes(_BYTES_A_PROBLEM))  # type: ignore[attr-defined]
    names = (theme for theme, strategies in themes.items() for _ in strategies)
    return list(zip(names, drawn, strict=True))


def gentle() -> Themes:
    """Every kernel, in every form that a program might decline."""
    return {"three points": [*_every_form(SIMPLE, **GENTLE), *_composites(**GENTLE)]}


def ordinary() -> Themes:
    """Well-conditioned problems of many shapes and sizes."""
    return {
        "a few points": [
            *_every_form(["rbf"]),
            *(with_kernel([name]) for name in SIMPLE[1:]),
            *_composites(),
        ],
        "a single observation": _pair(n_points=(1, 1)),
        "a single new point": _pair(n_new=(1, 1)),
        "as many points as inputs": _pair(n_points=(3, 3), n_new=(3, 3), n_inputs=(3, 3)),
        "more inputs than points": _pair(n_points=(3, 3), n_inputs=(4, 7)),
        "many inputs": _pair(n_points=(9, 12), n_inputs=(9, 19)),
        "repeated inputs": _trio(n_points=(4, 6), arrange=repeated),
        "prediction at the observations": _pair(arrange=lambda x, _: (x, x)),
        "prediction far from the data": _pair(arrange=lambda x, _: (x, x[:1] + np.c_[[4, 9, -30, 1e3]])),
        "an even grid": _pair(n_points=(9, 16), arrange=lambda x, x_new: (_grid(x), _grid(x_new))),
        "an input that never varies": _pair(n_inputs=(2, 3), arrange=_with_constant_column),
        "outputs that never vary": _then(
            _pair(), lambda p, c: replace(p, y=0 * p.y + c), st.sampled_from([0, 3])
        ),
        "noise far above the signal": _pair(noise=(10, 1e3)),
        "dozens of points": [*_trio(n_points=(17, 48)), with_kernel(STATIONARY, n_points=(65, 80))],
        "many new points": [with_kernel(["rbf"], False, n_points=(9, 12), n_new=(129, 140))],
        "hundreds of points": [
            with_kernel(["rbf"], False, n_points=(257, 270), n_inputs=(1, 2), noise=(0.03, 0.7))
        ],
    }


def gentle_offsets() -> Themes:
    """Expanded distances are plainly wrong here, but not yet so wrong that the factorisation fails."""
    chosen = [
        *_every_form(["rbf", *_MATERN], **GENTLE),
        *(with_kernel([k], **GENTLE) for k in STATIONARY[4:]),
    ]
    return {
        "three points": [with_kernel(["rbf"], False, n_inputs=(1, 1), **GENTLE)],
        "inputs far from zero": _then(chosen, shifted, st.sampled_from([1e5, 1e6])),
    }


def extreme() -> Themes:
    """Problems on which a right formula, computed carelessly, loses its digits."""
    tiny: dict[str, Any] = {"noise": (1e-10, 1e-8)}
    signs = st.sampled_from([1, -1])
    return {
        "tiny noise": [
            *_trio(n_points=(5, 8), arrange=_crowded, **tiny),
            *_trio(n_points=(4, 7), arrange=repeated, **tiny),
            *_pair(n_points=(20, 40), noise=(1e-8, 1e-6), arrange=_crowded),
            with_kernel(["rbf"], False, n_inputs=(1, 1), arrange=lambda x, _: (x, x), **tiny),
            with_kernel(["linear", "prml"], n_points=(6, 8), **tiny),
            st.just(examples.exact_parabola()),
        ],
        "inputs that almost coincide": _pair(n_points=(4, 6), noise=(1e-6, 1e-4), arrange=_almost_repeated),
        "a length scale far above the data's spread": _pair(arrange=lambda x, x_new: (x / 512, x_new / 512)),
        "inputs near 1.7e9": [
            *_then([*_trio(), with_kernel(STATIONARY)], lambda p, s: shifted(p, s * TIMESTAMP), signs),
            *(s.map(lambda p: shifted(in_units(p, 3600, 1), TIMESTAMP)) for s in _pair()),
        ],
        "two clusters of inputs far apart": _pair(n_points=(4, 7), arrange=_two_clusters),
        "outputs far from zero": _then(_trio(), lambda p, c: replace(p, y=p.y + c), magnitudes(1e3, 1e8)),
        "very small or large units": [
            with_kernel(types, False, n_inputs=(1, 1)).map(partial(in_units, x_unit=x_unit, y_unit=y_unit))
            for types in (["rbf"], STATIONARY[1:])
            for x_unit, y_unit in ((1e-7, 1e6), (1e7, 1e-6))
        ],
        "inputs in very different units": [
            with_kernel(types, True, n_inputs=(3, 3)).map(lambda p: in_units(p, [1e-6, 1, 1e6], 1))
            for types in (["rbf"], _MATERN)
        ],
    }


def large() -> Themes:
    """Sizes at which libraries switch to blocks, iterations or approximations."""
    sizes: dict[str, Any] = {"n_points": (1030, 1100), "noise": (1e-3, 0.1)}
    return {
        "over a thousand points": [
            with_kernel(["rbf"], False, n_inputs=(1, 1), **sizes),
            with_kernel(_MATERN, n_inputs=(2, 2), **sizes),
        ],
        "over a thousand new points": [with_kernel(["rbf"], False, n_points=(20, 30), n_new=(1030, 1030))],
        "hundreds of points with little noise": [
            with_kernel(["rbf"], False, n_points=(300, 520), n_inputs=(1, 1), noise=(1e-7, 1e-6))
        ],
    }


def with_kernel(
    types: Sequence[str], per_input: bool | None = None, **options: Any
) -> SearchStrategy[Problem]:
    return problems(partial(simple_kernels, types=types, per_input=per_input), **options)


def _every_form(types: Sequence[str], **options: Any) -> Strategies:
    forms = ((False, (1, 1)), (False, (2, 3)), (True, (2, 3)))
    return [
        with_kernel([name], per_input, n_inputs=n_inputs, **options)
        for name in types
        for per_input, n_inputs in (forms if name in STATIONARY else forms[2:])
    ]


def _composites(**options: Any) -> Strategies:
    # A sum and a product of kernels that nearly every program has, and then any.
    def of_two(join: type[kernels.Composite]) -> Kernels:
        return lambda p: st.tuples(*[simple_kernels(p, ["rbf"], False)] * 2).map(join)

    general = (partial(composite_kernels, columns=columns) for columns in (False, True))
    choices: list[Kernels] = [of_two(kernels.Sum), of_two(kernels.Product), *general]
    options = {"n_inputs": (2, 3), "n_points": (4, 5)} | options
    return [problems(kernel, **options) for kernel in choices]


def _pair(**options: Any) -> Strategies:
    """The plainest kernel, and any other that depends on differences alone."""
    return [with_kernel(["rbf"], False, **{"n_inputs": (1, 1)} | options), with_kernel(STATIONARY, **options)]


def _trio(**options: Any) -> Strategies:
    """The RBF kernel on one input and on several, and a Matern kernel."""
    several = with_kernel(["rbf"], False, n_inputs=(2, 3), **options)
    return [_pair(**options)[0], several, with_kernel(_MATERN, **options)]


def _then(
    chosen: Strategies, change: Callable[[Problem, Any], Problem], by: SearchStrategy[Any]
) -> Strategies:
    return [st.builds(change, strategy, by) for strategy in chosen]


def _grid(x: Array) -> Array:
    return np.broadcast_to(np.arange(len(x))[:, None] / 2 - 1, x.shape)


def _with_constant_column(x: Array, x_new: Array) -> tuple[Array, Array]:
    return np.column_stack([np.ones(len(x)), x[:, 1:]]), x_new


def _crowded(x: Array, x_new: Array) -> tuple[Array, Array]:
    return (x / 5).round(4), (x_new / 10).round(4)


def _almost_repeated(x: Array, x_new: Array) -> tuple[Array, Array]:
    return np.concatenate([x[2:], x[2:4] + np.c_[[1e-9, 1e-6]]]), np.concatenate([x_new, x[2:3] - 1e-7])


def _two_clusters(x: Array, x_new: Array) -> tuple[Array, Array]:
    """Centring the inputs does not rescue expanded distances here."""
    return x + 1e6 * (np.arange(len(x)) % 2)[:, None], x_new + 1e6 * (np.arange(len(x_new)) % 2)[:, None]
