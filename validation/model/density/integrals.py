"""Integrates out, exactly, the variables that a collapsed sampler leaves out.

No graph is searched for a pattern. A conjugate variable's log density is linear in a few statistics, so a few
evaluations give its conditional; that form is then tried at other values, and kept only if it holds there.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, gammaln, logsumexp

from kensan.inputs.parameters import Array
from kensan.validation.model.density.factors import Factor, gradient, names_in, total, touching
from kensan.validation.model.density.graphs import Values, count, flat, spread
from kensan.validation.model.density.variables import PLAIN, SIMPLEX, Variable

_MAX_SUMMED_VALUES, _MAX_COUPLED_NORMALS = 256, 64


class _Conditional(NamedTuple):
    """A point, and the normalised log density there and elsewhere."""

    point: Values
    log_density: Callable[[Values], Array]


#: Given the factors that hold some variables, and the values of the others.
type _Fit = Callable[[Sequence[Factor], Values], _Conditional]


class _Family(NamedTuple):
    """Independent elements, each with a log density that is linear in two statistics."""

    statistics: Callable[[Any], Any]
    slopes: Callable[[Any], Any]
    log_normaliser: Callable[[Array, Array], Array]
    probes: tuple[float, float, float]
    #: From a uniform number to a value, over the whole support.
    anywhere: Callable[[Array], Array]


_FAMILIES = (
    _Family(  # beta
        lambda x: (np.log(x), np.log1p(-x)),
        lambda x: (1 / x, -1 / (1 - x)),
        lambda a, b: betaln(a + 1, b + 1),
        (0.5, 0.25, 0.75),
        lambda u: u,
    ),
    _Family(  # gamma
        lambda x: (np.log(x), -x),
        lambda x: (1 / x, -1.0),
        lambda a, b: gammaln(a + 1) - (a + 1) * np.log(b),
        (1.0, 0.5, 2.0),
        lambda u: 1e3 ** (2 * u - 1),
    ),
    _Family(  # inverse gamma
        lambda x: (-np.log(x), -1 / x),
        lambda x: (-1 / x, x**-2),
        lambda a, b: gammaln(a - 1) - (a - 1) * np.log(b),
        (1.0, 0.5, 2.0),
        lambda u: 1e3 ** (2 * u - 1),
    ),
)


def integrate(
    factors: Sequence[Factor], omitted: Sequence[Variable], examples: Values, ranges: Mapping[str, range]
) -> tuple[list[Factor], list[Variable]]:
    """The factors without as many of the `omitted` variables as can be done exactly, and those that remain.

    The forms are tried on the states `examples`. `ranges` holds the values of the discrete variables.
    """
    factors, remaining, rng = list(factors), list(omitted), np.random.default_rng(0)
    for group, attempt in _attempts(omitted, ranges, rng):
        if all(variable in remaining for variable in group):
            names = [variable.name for variable in group]
            held = touching(factors, *names)
            with np.errstate(all="ignore"):
                terms = attempt(held, examples)
            if terms:
                label = f"the terms that {' and '.join(names)} {'leave' if names[1:] else 'leaves'} behind"
                factors = [factor for factor in factors if factor not in held]
                factors.append(Factor(label, names_in(held) - set(names), terms))
                remaining = [variable for variable in remaining if variable not in group]
    return factors, remaining


def _attempts(
    omitted: Sequence[Variable], ranges: Mapping[str, range], rng: np.random.Generator
) -> Iterator[tuple[list[Variable], Callable[..., Any]]]:
    """Normal variables go first, since their variance is conjugate only once they are gone."""

    def uniform(variable: Variable, states: int) -> Array:
        return rng.uniform(0.001, 0.999, (*variable.shape, states))

    def conjugate(group: list[Variable], fit: _Fit, anywhere: Callable[[Array], Array]) -> Any:
        def elsewhere(states: int) -> Values:
            return {variable.name: anywhere(uniform(variable, states)) for variable in group}

        return group, partial(_conjugate, fit, elsewhere)

    plain = [v for v in omitted if not v.discrete and v.coordinates is PLAIN]
    for group in [plain] * (len(plain) > 1) + [[variable] for variable in plain[::-1]]:
        for coupled in (False, True)[: 1 + (sum(v.size for v in group) <= _MAX_COUPLED_NORMALS)]:
            yield conjugate(group, partial(_normal, group, coupled), lambda u: np.tan(np.pi * (u - 0.5)))
    for variable in omitted[::-1]:
        if variable.discrete:
            if len(ranges[variable.name]) <= _MAX_SUMMED_VALUES:
                yield [variable], partial(_summed, variable, ranges[variable.name])
        elif variable.coordinates is SIMPLEX:
            yield conjugate([variable], partial(_dirichlet, variable), lambda u: u / u.sum(-2, keepdims=True))
        else:
            for family in _FAMILIES:
                yield conjugate([variable], partial(_two_statistics, variable, family), family.anywhere)


def _conjugate(
    fit: _Fit, elsewhere: Callable[[int], Values], factors: Sequence[Factor], examples: Values
) -> Callable[[Values], Array] | None:
    """The integral is the joint density over the conditional one, at any point, if `fit` gives the latter."""

    def terms(values: Values, point: Values | None = None) -> Array:
        with np.errstate(all="ignore"):
            conditional = fit(factors, values)
            point = point or conditional.point
            return total(factors, values | point) - conditional.log_density(point)

    try:
        point = elsewhere(count(examples))
        here, there = terms(examples), terms(examples, point)
    except (ArithmeticError, NotImplementedError, TypeError, ValueError):  # no gradient, or a singular one
        return None
    return terms if _agree(here, there, total(factors, examples | point)) else None


def _agree(here: Array, there: Array, magnitude: Array) -> bool:
    return bool((abs(here - there) < 1e-6 + 1e-9 * abs(magnitude)).all())


def _filled(variable: Variable, value: float) -> Any:
    return np.full((*variable.shape, 1), value)


def _need_gradients(factors: Sequence[Factor]) -> None:
    if not all(factor.gradient for factor in factors):
        raise NotImplementedError


def _dirichlet(variable: Variable, factors: Sequence[Factor], values: Values) -> _Conditional:
    _need_gradients(factors)
    name, centre = variable.name, _filled(variable, 1 / variable.shape[-1])
    counts = 1 + centre * gradient(factors, values | {name: centre}, name)
    normaliser = flat(gammaln(counts)).sum(axis=0) - flat(gammaln(counts.sum(axis=-2))).sum(axis=0)
    return _Conditional(
        {name: centre}, lambda at: flat((counts - 1) * np.log(at[name])).sum(axis=0) - normaliser
    )


def _two_statistics(
    variable: Variable, family: _Family, factors: Sequence[Factor], values: Values
) -> _Conditional:
    name, (centre, *probes) = variable.name, family.probes
    point = {name: _filled(variable, centre)}
    if all(factor.gradient for factor in factors):
        design = [family.slopes(x) for x in probes]
        found = [flat(gradient(factors, values | {name: _filled(variable, x)}, name)) for x in probes]
    else:
        design = [np.subtract(family.statistics(x), family.statistics(centre)) for x in probes]
        units, base = np.eye(variable.size).reshape(-1, *variable.shape, 1), total(factors, values | point)
        found = [
            np.array([total(factors, values | {name: np.where(unit, x, centre)}) for unit in units]) - base
            for x in probes
        ]
    a, b = np.tensordot(np.linalg.inv(design), found, axes=1)

    def log_density(at: Values) -> Array:
        first, second = family.statistics(flat(at[name]))
        return (a * first + b * second - family.log_normaliser(a, b)).sum(axis=0)

    return _Conditional(point, log_density)


def _normal(
    group: Sequence[Variable], coupled: bool, factors: Sequence[Factor], values: Values
) -> _Conditional:
    _need_gradients(factors)
    ends = np.cumsum([variable.size for variable in group])

    def named(x: Array) -> Values:
        parts = zip(group, np.split(x, ends[:-1]), strict=True)
        return {variable.name: part.reshape(*variable.shape, -1) for variable, part in parts}

    def slope(x: Array) -> Array:
        at = values | named(x[:, None])
        return np.concatenate([flat(gradient(factors, at, variable.name)) for variable in group])

    at_zero = slope(np.zeros(ends[-1]))
    if coupled:
        precision = np.array([at_zero - slope(unit) for unit in np.eye(ends[-1])]).transpose(2, 0, 1)
        precision[~np.isfinite(precision).all(axis=(1, 2))] = np.eye(ends[-1])
        mean = np.linalg.solve(precision, at_zero.T[..., None])[..., 0].T
        log_determinant = np.linalg.slogdet(precision)[1]
    else:
        precision = at_zero - slope(np.ones(ends[-1]))
        mean, log_determinant = at_zero / precision, np.log(precision).sum(axis=0)

    def log_density(at: Values) -> Array:
        away = np.concatenate([flat(at[variable.name]) for variable in group]) - mean
        pull = np.einsum("sij,js->is", precision, away) if coupled else precision * away
        return (log_determinant - ends[-1] * np.log(2 * np.pi) - (away * pull).sum(axis=0)) / 2

    return _Conditional(named(mean), log_density)


def _summed(
    variable: Variable, choices: range, factors: Sequence[Factor], examples: Values
) -> Callable[[Values], Array] | None:
    """For a discrete variable whose elements are independent given the rest, each with its own terms."""
    name = variable.name

    def table(values: Values) -> Array:
        """Choices by elements by states."""
        found = np.zeros((len(choices), variable.size, count(values)))
        for row, choice in zip(found, choices, strict=True):
            for factor in factors:
                logs = factor.terms(values | {name: _filled(variable, choice)})
                row += logs.reshape(variable.size, -1, logs.shape[-1]).sum(axis=1)
        return np.where(np.isnan(found), -np.inf, found)

    if not all(factor.gradient for factor in factors):  # sums within sums would grow without limit
        return None
    try:
        chosen = spread(flat(examples[name]), count(examples))[None] - choices.start
        apart = np.take_along_axis(table(examples), chosen, axis=0).sum(axis=(0, 1))
    except (IndexError, ValueError):  # the terms do not line up with the elements
        return None
    together = total(factors, examples)
    if not _agree(apart, together, together):
        return None
    return lambda values: logsumexp(table(values), axis=0).reshape(*variable.shape, -1)
