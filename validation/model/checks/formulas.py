"""The program's log density and its gradient, against PyMC's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kensan.inputs.parameters import Array
from kensan.validation.core.checks import Asking, Context, Dialogue
from kensan.validation.core.gaps import Gap, judge, widest, widest_gap
from kensan.validation.core.results import Result, Verdict
from kensan.validation.model.checks.asking import UnansweredError
from kensan.validation.model.checks.run import Run
from kensan.validation.model.density.factors import Factor, gradient, totals
from kensan.validation.model.density.graphs import Values, count, spread, take
from kensan.validation.model.density.statement import as_fields
from kensan.validation.model.density.variables import SIMPLEX
from kensan.validation.model.statistics.target import Target
from kensan.validation.model.tasks import LOG_DENSITY
from kensan.validation.protocol.messages import PROTOCOL_VERSION, Declined, Request

_STATES, _SWEEPS = 16, 4


class _Answers(NamedTuple):
    states: Values
    requests: list[Request]
    replies: list[Any]


def log_density(run: Run, context: Context) -> Dialogue:
    """The constant is free, so each variable in turn is changed, and the change of the value is compared."""
    target, states = _states(run, context)
    with np.errstate(all="ignore"):
        changed = {
            mover.name: mover.sweep(mover.sweep(states, 3, context.rng), 3, context.rng)
            for mover in target.movers(states)
        }
    sides = [states, *changed.values()]
    joined = {name: np.concatenate([spread(side[name], _STATES) for side in sides], -1) for name in states}
    answers = yield from _ask(run, joined)
    given = np.array([reply["value"] for reply in answers.replies]).reshape(len(sides), -1)

    def gaps(factors: Sequence[Factor]) -> dict[str, Gap]:
        parts = totals(factors, joined).reshape(len(factors), len(sides), -1)
        right, size = parts.sum(axis=0), 1 + abs(parts).sum(axis=0)
        allowed = _precision(context) * (size + size[0]) + _precision(context) ** 2 * abs(given)
        return {
            name: replace(
                widest_gap("", right[i] - right[0], given[i] - given[0], allowed[i]),
                label=f"its change with {name}",
            )
            for i, name in enumerate(changed, start=1)
        }

    found = min(map(gaps, _densities(run, states)), key=lambda found: widest(found.values()).excess)
    result = judge("The log density equals PyMC's, up to a constant", found.values())
    return _placed(result, "terms", [name for name, gap in found.items() if gap.excess > 1], answers)


def slopes(run: Run, context: Context) -> Dialogue:
    _, states = _states(run, context)
    answers = yield from _ask(run, states)
    names = [name for name in run.statement.variables if all(name in r["gradient"] for r in answers.replies)]
    if not names:
        raise UnansweredError("The replies hold no gradient.")

    def gaps(factors: Sequence[Factor]) -> dict[str, Gap]:
        found = {}
        for name in names:
            parts = np.array(
                [_slope(factor, states, name) for factor in factors if name in factor.names]
                or [0 * states[name]]
            )
            right, size = parts.sum(axis=0), abs(parts).sum(axis=0)
            given = np.stack([reply["gradient"][name] for reply in answers.replies], -1)
            if run.statement.variables[name].coordinates is SIMPLEX:  # whose slope across it is arbitrary
                right, given = (x - (x * states[name]).sum(axis=-2, keepdims=True) for x in (right, given))
            allowed = 10 * _precision(context) * (1e-3 + size + size.mean(axis=tuple(range(size.ndim - 1))))
            found[name] = widest(
                widest_gap(f"the slope in {name}", right[..., i], given[..., i], allowed[..., i])
                for i in range(_STATES)
            )
        return found

    try:
        found = min(map(gaps, _densities(run, states)), key=lambda found: widest(found.values()).excess)
    except (NotImplementedError, TypeError) as error:
        raise UnansweredError(f"PyMC has no gradient for this model: {error}") from None
    result = judge("The gradient equals PyMC's", found.values())
    return _placed(result, "gradient", [name for name, gap in found.items() if gap.excess > 1], answers)


def _slope(factor: Factor, states: Values, name: str) -> Array:
    if factor.gradient:
        return gradient([factor], states, name)
    x = states[name]
    step = 1e-5 * np.maximum(abs(x), 1e-3)
    units = np.eye(x[..., 0].size).reshape(-1, *x.shape[:-1], 1)
    up, down = (
        np.array([totals([factor], states | {name: x + s * step * u})[0] for u in units]) for s in (1, -1)
    )
    return (up - down).reshape(x.shape) / (2 * step)


def _precision(context: Context) -> float:
    """PyMC keeps some constants in single precision."""
    return 1e-4 if context.relaxations.single else 1e-6


def _densities(run: Run, states: Values) -> list[list[Factor]]:
    """The joint density and, for a collapsed sampler, the density of the variables that it keeps."""
    kept = [
        {name: states[name] for name in (*names, *run.statement.own)} for names in run.asker.kept.values()
    ]
    targets = [target for target in map(run.target, kept) if target.omitted and not target.redrawn]
    return [run.statement.factors, *(target.factors for target in targets)]


def _states(run: Run, context: Context) -> tuple[Target, Values]:
    """States that are likely given their data, where no program's arithmetic is strained."""
    states = run.starts(_STATES, context)
    target = Target(run.statement, run.statement.variables, states)
    if run.obstacle:
        movers = target.movers(states)
        with np.errstate(all="ignore"):
            for mover in movers * _SWEEPS:
                states = mover.sweep(states, 3, context.rng)
    if not np.isfinite(totals(target.factors, states)).all():
        raise UnansweredError("No state was found at which the model's density is finite.")
    return target, states


def _ask(run: Run, states: Values) -> Asking[_Answers]:
    free = as_fields({name: states[name] for name in run.statement.variables})
    requests = [
        {
            "protocol": PROTOCOL_VERSION,
            "task": LOG_DENSITY,
            "data": run.statement.data(take(states, [i]))[0],
            "state": free[i],
        }
        for i in range(count(states))
    ]
    replies = yield requests
    if refusal := next((reply for reply in replies if isinstance(reply, Declined)), None):
        raise UnansweredError(refusal.reason)
    return _Answers(states, requests, replies)


def _placed(result: Result, what: str, wrong: list[str], answers: _Answers) -> Result:
    if result.verdict is not Verdict.FAIL:
        return result
    return replace(result, where=f"the {what} of {', '.join(wrong)}", request=answers.requests[0])
