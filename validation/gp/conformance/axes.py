"""The axes along which a GP can break, each with fixed levels that go beyond its usual thresholds.

An axis changes one thing in an ordinary problem, so a failure on it says where the fault lies. Those that
change two come after those that change each alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from kensan.inputs.parameters import Array
from kensan.validation.gp.conformance.forms import Form, Recipe
from kensan.validation.gp.problem import Problem
from kensan.validation.gp.strategies import STATIONARY, repeated


@dataclass(frozen=True, eq=False)
class Axis:
    #: Completes "wrong with ...". The level stands for ``{}``.
    words: str
    #: A recipe, or a function from the level to one.
    make: Recipe | Callable[[Any], Recipe] = Recipe()  # noqa: RUF009 (it is frozen)
    #: From the mildest to the farthest. A program's main kernel meets them all.
    levels: tuple[Any, ...] = (None,)
    #: The level at which the problem is an ordinary one. Whole numbers are sizes.
    usual: float | None = None
    #: Every other kernel meets so many of the farthest levels.
    crossed: int = 1
    #: The farthest level that single precision can bear, or 0 if it can bear none.
    single: float | None = None
    suits: Callable[[Form], bool] = lambda form: True
    #: Programs often have other code for one input than for several here, so every kernel is tried both ways.
    both_ways: bool = False

    @cache  # noqa: B019 (axes last as long as the process)
    def recipe(self, level: Any) -> Recipe:
        return self.make if isinstance(self.make, Recipe) else self.make(level)

    def remoteness(self, level: Any) -> float:
        return abs(float(np.log(level / self.usual))) if self.usual else 0.0

    def bearable(self, level: Any) -> bool:
        """Whether a right program in single precision can be expected to solve it."""
        return self.single is None or (
            self.single > 0 and self.remoteness(level) <= self.remoteness(self.single)
        )

    def at(self, level: Any) -> str:
        return self.words.format(f"{level:.3g}" if isinstance(level, float) else level)


def _moved(move: Callable[[Array], Array], **more: Any) -> Recipe:
    return Recipe(points=lambda x, x_new: (move(x), move(x_new)), **more)


def _outputs(change: Callable[[Array], Any]) -> Recipe:
    return Recipe(then=lambda problem: replace(problem, y=np.zeros_like(problem.y) + change(problem.y)))


def _times(factor: Any, *names: str, **more: Any) -> Recipe:
    return Recipe(parameter=lambda _, name, t: _tidy(t * factor) if name in names else t, **more)


def _tidy(values: Any) -> Any:
    return np.vectorize(lambda value: float(f"{value:.6g}"))(values)


def _x_units(unit: Any) -> Recipe:
    def parameter(kind: str, name: str, value: Any) -> Any:
        if name == ("period" if kind == "periodic" else "lengthscale"):
            return _tidy(value * unit)
        return _tidy(value / unit**2) if name in ("t1", "t3") or kind in ("linear", "basis") else value

    return _moved(lambda x: _tidy(x * unit), parameter=parameter)


def _y_units(factor: float, **more: Any) -> Recipe:
    return _times(factor, "variance", "t0", "t2", "t3", **more)


def _grid(x: Array) -> Array:
    return np.repeat(np.arange(len(x))[:, None] / 2 - 1, x.shape[1], axis=1)


def _ranks(x: Array) -> Array:
    return x.argsort(axis=0).argsort(axis=0) - 2.0


def _odd_rows(x: Array) -> Array:
    return (np.arange(len(x)) % 2)[:, None]


def _close(gap: float) -> Recipe:
    return Recipe(
        points=lambda x, new: (np.r_[x[2:], x[2:4] + gap], np.r_[new[2:], x[4:5] - gap, new[2:3] + gap])
    )


def _whole(problem: Problem) -> Problem:
    return replace(
        problem, y=(3 * problem.y).round() + 0.0, noise_variance=np.ceil(problem.noise_variance) + 1
    )


def _crowded(x: Array, x_new: Array) -> tuple[Array, Array]:
    return (x / 5).round(4), (x_new / 10).round(4)


def _several(form: Form) -> bool:
    return form.several_inputs


def _has(*types: str) -> Callable[[Form], bool]:
    return lambda form: form.shape in types


def _inducing(form: Form) -> bool:
    return form.inducing


def _each_way(
    words: str, make: Callable[[float], Recipe], *powers: int, single: int, **more: Any
) -> list[Axis]:
    """An axis down from 1 and another up, by powers of ten."""
    return [
        Axis(
            words, make, tuple(10.0 ** (way * k) for k in powers), 1.0, single=10.0 ** (way * single), **more
        )
        for way in (-1, 1)
    ]


def _of_prml(name: str) -> list[Axis]:
    words = f"{name} {{}} times the usual"
    return _each_way(
        words,
        lambda factor: _times(factor, name),
        2,
        6,
        single=2,
        suits=_has("prml"),
    )


def _noise(words: str, levels: tuple[float, ...], single: float = 0, crossed: int = 0, **more: Any) -> Axis:
    return Axis(
        f"a noise variance {{}} times the signal's{words}",
        lambda share: Recipe(noise=share, **more),
        levels,
        Recipe.noise,
        crossed,
        single,
    )


#: Heavy noise lets even a wrong kernel be factorised.
PLAIN = Axis("an ordinary problem", Recipe(n=5, noise=0.7))
RANDOM = Axis("problems from Hypothesis")
SUCCESSIVE = Axis("{}")
EQUAL = Axis("all parameters equal", Recipe(parameter=lambda _, __, t: 0 * t + 1.5), crossed=0)

ORDINARY = (
    Axis("n = {}", lambda n: Recipe(n=n), (3, 2, 1), 7, both_ways=True),
    Axis("n = {}", lambda n: Recipe(n=n), (8, 9, 16, 22, 32, 35, 64, 71), 7, both_ways=True),
    Axis("{} new point(s)", lambda m: Recipe(m=m), (2, 1), 4),
    Axis("{} new points", lambda m: Recipe(m=m), (8, 17, 32, 64, 71), 4),
    Axis("{} inputs", lambda p: Recipe(p=p), (2,), 3, suits=_several),
    Axis("{} inputs", lambda p: Recipe(p=p), (5, 6, 8, 12, 16, 19, 33, 64, 71), 3, suits=_several),
    Axis("as many new points as observations", Recipe(m=7), both_ways=True),
    Axis("as many observations as inputs", Recipe(n=3), suits=_several, crossed=0),
    Axis("as many new points as inputs", Recipe(m=3), suits=_several, crossed=0),
    Axis("as many observations, new points and inputs", Recipe(n=4, p=4), suits=_several),
    Axis("more inputs than observations", Recipe(n=3, p=5), suits=_several),
    Axis("one observation and one new point", Recipe(n=1, m=1), crossed=0),
    Axis("no covariance asked for", Recipe(covariance=False)),
    Axis("repeated inputs", Recipe(points=lambda x, new: (x[[0, 1, 1, 2, 0, 3, 1]], new)), both_ways=True),
    Axis("all inputs the same", Recipe(points=lambda x, new: (x[[0] * 7], new)), crossed=0),
    Axis("repeated new points", Recipe(points=lambda x, new: (x, new[[0, 1, 1, 0]]))),
    Axis(
        "new points that are also observed",
        Recipe(points=lambda x, new: (x, np.r_[x[[5, 0]], new[2:]])),
        both_ways=True,
    ),
    Axis("x_new equal to x", Recipe(points=lambda x, _: (x, x))),
    Axis(
        "x_new equal to x in another order",
        Recipe(points=lambda x, _: (x, x[[0, 3, 1, 2, 5, 4, 6]])),
        crossed=0,
    ),
    Axis(
        "whole rows repeated, y included",
        Recipe(then=lambda p: replace(p, x=p.x[[0, 1, 1, 2, 0, 3, 4]], y=p.y[[0, 1, 1, 2, 0, 3, 4]])),
        crossed=0,
    ),
    Axis("inputs in ascending order", _moved(lambda x: x[x[:, 0].argsort()])),
    Axis("inputs in descending order", _moved(lambda x: x[x[:, 0].argsort()[::-1]]), crossed=0),
    Axis("inputs on an even grid", _moved(_grid, n=17), both_ways=True),
    Axis(
        "inputs on a grid with a gap",
        Recipe(n=18, points=lambda x, new: (np.delete(_grid(x), 11, 0), new)),
        crossed=0,
    ),
    Axis(
        "inputs within {} of an even grid",
        lambda gap: _moved(lambda x: _grid(x) + gap * x / 4, n=17),
        (1e-2, 1e-4, 1e-6),
        0.5,
        crossed=0,
    ),
    Axis("rows that agree in some inputs", _moved(np.round), suits=_several),
    Axis(
        "an input that never varies",
        Recipe(points=lambda x, new: (np.c_[[1.5] * 7, x[:, 1:]], new)),
        suits=_several,
        crossed=0,
    ),
    Axis("an input at zero", _moved(lambda x: x - x[1])),
    Axis("only negative inputs", _moved(lambda x: x - 4.5)),
    Axis("inputs with 17 digits", _moved(lambda x: x * np.pi / 3), crossed=0),
    Axis("y all zero", _outputs(lambda y: 0), crossed=0),
    Axis("y all the same", _outputs(lambda y: 3), crossed=0),
    Axis("some y exactly zero", _outputs(lambda y: y * _odd_rows(y)[:, 0]), crossed=0),
    Axis("y all negative", _outputs(lambda y: -abs(y)), crossed=0),
    Axis("x written as integers", Recipe(points=lambda x, new: (_ranks(x), new), integers=True)),
    Axis(
        "x_new written as integers", Recipe(points=lambda x, new: (x, _ranks(new)), integers=True), crossed=0
    ),
    Axis("y and the noise written as integers", Recipe(then=_whole, integers=True), crossed=0),
    Axis(
        "every number written as an integer",
        _moved(_ranks, parameter=lambda _, __, t: np.ceil(t) + 1, then=_whole, integers=True),
    ),
    Axis("all parameters equal to 1", Recipe(parameter=lambda _, __, t: t / t)),
    EQUAL,
    Axis(
        "inputs {} times as far apart as usual",
        lambda factor: _moved(lambda x: x * factor),
        (2.0, 4.0, 10.0, 40.0),
        1.0,
        crossed=3,
    ),
    Axis(
        "new points {} from the data",
        lambda far: Recipe(points=lambda x, _: (x, x[:4] + far * np.c_[[1, -1, 1.5, -2]])),
        (4.0, 9.0, 30.0, 1e3),
        1.0,
        crossed=2,
    ),
    Axis("{} inducing point(s)", lambda k: Recipe(n_inducing=k), (2, 1), 3, suits=_inducing),
    Axis(
        "up to {} inducing points",
        lambda k: _moved(lambda x: 3 * x, n=3 * k // 2, n_inducing=k),
        (4, 9, 35, 71, 135),
        3,
        crossed=0,
        suits=_inducing,
    ),
    Axis(
        "more inducing points than observations", _moved(lambda x: 5 * x, n=3, n_inducing=6), suits=_inducing
    ),
    Axis(
        "as many inducing points as observations", _moved(lambda x: 5 * x, n=4, n_inducing=4), suits=_inducing
    ),
    Axis("inducing points among the observations", Recipe(inducing_at_observations=True), suits=_inducing),
    Axis(
        "inducing points at all the observations",
        _moved(lambda x: 3 * x, n_inducing=7, inducing_at_observations=True),
        suits=_inducing,
    ),
    Axis("a mean of zero", Recipe(mean_size=0.0), suits=lambda form: bool(form.mean)),
    Axis("{} inputs and dozens of observations", lambda p: Recipe(n=35, p=p), (9, 135), 3, 0, suits=_several),
    Axis("repeated inputs among dozens", Recipe(n=71, points=repeated), crossed=0),
)

_TIMESTAMP = 1.7e9

EXTREME = (
    _noise("", (1e-2, 1e-3, 1e-5, 1e-8, 1e-10), single=1e-3, crossed=1),
    _noise("", (10.0, 1e3, 1e8), single=1e3),
    *_each_way("x and the length scales {} times their usual size", _x_units, 2, 4, 7, 12, single=4),
    *_each_way(
        "the variances of the kernel and the noise {} times their usual size",
        _y_units,
        3,
        6,
        12,
        18,
        single=6,
    ),
    Axis("inputs {} apart", _close, (1e-1, 1e-2, 1e-3, 1e-5, 1e-7, 1e-10), 0.5, crossed=5, single=1e-5),
    Axis("inputs {} from zero", lambda c: _moved(lambda x: x + c), (1e2, 1e4, 1e6, _TIMESTAMP), 1.0, 2, 1e2),
    Axis("inputs {} below zero", lambda c: _moved(lambda x: x - c), (1e2, 1e6, _TIMESTAMP), 1.0, 0, 1e2),
    Axis(
        "two clusters of inputs {} apart",
        lambda c: _moved(lambda x: x + c * _odd_rows(x)),
        (1e2, 1e4, 1e6),
        1.0,
        single=1e2,
    ),
    *_each_way(
        "a length scale {} times the usual",
        lambda factor: _times(factor, "lengthscale"),
        *(1, 2, 3, 6),
        single=2,
        crossed=2,
        suits=_has(*STATIONARY),
    ),
    *_each_way(
        "a period {} times the usual",
        lambda f: _times(f, "period"),
        1,
        3,
        6,
        single=1,
        crossed=3,
        suits=_has("periodic"),
    ),
    *_each_way(
        "a shape {} times the usual",
        lambda f: _times(f, "shape"),
        1,
        2,
        3,
        5,
        single=1,
        crossed=4,
        suits=_has("rational_quadratic"),
    ),
    *(axis for name in ("t0", "t1", "t2", "t3") for axis in _of_prml(name)),
    Axis("y {} from zero", lambda c: _outputs(lambda y: y + c), (30.0, 1e4, 1e8), 1.0, 0, 30.0),
    *_each_way(
        "y {} times its usual size", lambda f: _outputs(lambda y: y * f), 3, 9, 15, single=3, crossed=0
    ),
    Axis(
        "one y {} from the others",
        lambda c: _outputs(lambda y: y - c * (y == y[2])),
        (30.0, 1e6),
        1.0,
        0,
        30.0,
    ),
    Axis(
        "a mean {} times the signal's sd",
        lambda c: Recipe(mean_size=c),
        (1e2, 1e3),
        1.0,
        suits=lambda f: bool(f.mean),
    ),
    Axis(
        "inputs whose units differ {}-fold",
        lambda f: _x_units(np.array([f**-0.5, 1, f**0.5])),
        (1e4, 1e12),
        1.0,
        single=1e4,
        suits=lambda form: form.several_inputs and len(form.lists) > 1 and form.shape in STATIONARY,
    ),
    Axis(
        "timestamps as inputs",
        replace(_x_units(3600), points=lambda x, new: (3600 * x + _TIMESTAMP, 3600 * new + _TIMESTAMP)),
        single=0,
        crossed=0,
    ),
    _noise(", and crowded inputs", (1e-4, 1e-6, 1e-8, 1e-10), crossed=1, points=_crowded),
    _noise(", and repeated inputs", (1e-6, 1e-9), points=repeated),
    _noise(", at the observations", (1e-6, 1e-10), points=lambda x, _: (x, x)),
    _noise(", and dozens of crowded inputs", (1e-4, 1e-6, 1e-8), n=35, points=_crowded),
    *_each_way(
        "dozens of observations whose variance is {} times the usual",
        lambda f: _y_units(f, n=35),
        3,
        12,
        single=3,
        crossed=0,
    ),
)

#: These go only as far as the program's speed allows.
ROWS = Axis("n = {}", lambda n: Recipe(n=n, m=9, p=2), (135, 271, 523, 1031, 2063), 71)
NEW_POINTS = Axis(
    "{} new points", lambda m: Recipe(m=m, p=2, covariance=m < 300), (135, 271, 523, 1031, 2063, 5003), 71
)
LARGE_MIXTURES = (
    Axis("{} observations on an even grid", lambda n: _moved(_grid, n=n), (271, 1031), 17),
    Axis("{} observations with repeats", lambda n: Recipe(n=n, points=repeated), (271, 1031), 71),
    Axis("{} observations far apart", lambda n: _moved(lambda x: 9 * x, n=n), (271, 1031), 7),
    Axis(
        "{} observations with little noise", lambda n: Recipe(n=n, p=2, noise=1e-6), (271, 1031), 7, single=0
    ),
    Axis(
        "{} observations and as many new points", lambda n: Recipe(n=n, m=n, covariance=False), (271, 1031), 7
    ),
)
