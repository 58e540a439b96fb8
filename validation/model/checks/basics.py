"""Two things that no identity shows: whether the program reads its data, and whether everything moves."""

from typing import Any

import numpy as np

from kensan.validation.core.checks import Asking, Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.model.checks.asking import Steps, UnansweredError
from kensan.validation.model.checks.run import IGNORES_DATA, Run
from kensan.validation.model.density.factors import totals
from kensan.validation.model.density.graphs import count
from kensan.validation.model.statistics.mixing import changed, consecutive, leaving
from kensan.validation.model.tasks import ADVANCE
from kensan.validation.protocol.messages import Declined, Reply, Request

_PAIRS = 12
#: A discrete element that stands still is at fault once a Gibbs update would have changed it this often.
_DUE = 60


def reads_data(run: Run, context: Context) -> Dialogue:
    """Sends requests in pairs that differ in their data alone."""
    run.need_simulation()
    if not run.statement.own:
        raise UnansweredError("The model has no observed variable.")
    for task in run.asker.kept:
        starts = run.starts(_PAIRS, context)
        if task != ADVANCE:
            requests, others = run.asker.sampling(starts, 4, 16, 2, context), run.starts(_PAIRS, context)
        elif run.simulator.graph:
            requests, others = (
                run.asker.advancing(starts, 16, context),
                run.simulator.other_data(starts, context.rng),
            )
        else:
            continue
        twins = [
            each | {"data": data} for each, data in zip(requests, run.statement.data(others), strict=True)
        ]
        replies = yield requests + twins
        if not any(map(_differ, replies[:_PAIRS], replies[_PAIRS:])) and any(map(_moved, requests, replies)):
            if ADVANCE in run.asker.kept and not (yield from _heads_for_own_data(run, context)):
                raise UnansweredError("The replies heed neither the data that are sent nor the file's.")
            run.obstacle = "the program ignores them"
            return IGNORES_DATA
    return Result(Verdict.PASS, "Nothing shows that the data are ignored.")


def _heads_for_own_data(run: Run, context: Context) -> Asking[bool]:
    """Tells a program with its data built in from one that, say, accepts every proposal."""
    number = int(np.clip(5 / (run.asker.request_seconds[ADVANCE] + 16 * run.asker.sweep_seconds), 64, 1024))
    steps = yield from run.asker.advance(run.starts(number, context), 16, context)
    target = run.target(steps.after)
    before, after = (
        totals(target.factors, target.completed(states | run.statement.own, 0)).sum(axis=0)
        for states in (steps.before, steps.after)
    )
    up, down = (after > before).sum(), (after < before).sum()
    return bool(up - down > 2.5 * np.sqrt(up + down))


def _differ(first: Reply, second: Reply) -> bool:
    if isinstance(first, Declined) or isinstance(second, Declined):
        return True
    return not all(np.array_equal(x, second.get(name, ())) for name, x in first.items())


def _moved(request: Request, reply: Any) -> bool:
    """A sampler that stands still ignores its data too, but has a worse fault."""
    start = request.get("state") or {name: draws[0] for name, draws in reply.items()}
    return any(np.any(x != start[name]) for name, x in reply.items())


def movement(run: Run, context: Context) -> Dialogue:
    """What never moves is invariant too. A short run usually settles it; a long one must, before it fails."""
    rounding = 1e-6 if context.relaxations.single else 1e-11
    for task in run.asker.kept:
        for long in (False, True):
            steps, sweeps = yield from _steps(run, task, long, context)
            still = {
                name: ~changed(steps.before[name], steps.after[name], rounding).any(axis=1)
                for name in run.asker.kept[task]
                if name in steps.after
            }
            if not (stuck := _stuck(run, steps, still, _DUE if long else 0.1)):
                break
        else:
            name, labels = next(iter(stuck.items()))
            subject = ", ".join(labels[:4]) + (f" and {len(labels) - 4} more" if labels[4:] else "")
            subject = name if still[name].all() else subject
            summary = f"{subject} never moved, in {sweeps:,} sweeps of {task}."
            where = f"the update of {name}: {subject} never moves"
            return Result(Verdict.FAIL, summary, labels[0], where=where, request=steps.request)
    return Result(Verdict.PASS, "Every element moves.")


def _steps(run: Run, task: str, long: bool, context: Context) -> Asking[tuple[Steps, int]]:
    asker = run.asker
    sweeps = int(
        np.clip(
            run.seconds(5 if long else 0.3, context) / asker.sweep_seconds,
            *((8192, 131_072) if long else (256, 4096)),
        )
    )
    if task == ADVANCE:
        each = 32 if long else 4
        number = min(
            sweeps // each, int(run.seconds(10 if long else 1, context) / asker.request_seconds[task]) + 16
        )
        return (yield from asker.advance(run.starts(number, context), each, context)), number * each
    number, thin = (32, 8) if long else (16, 1)
    chains = yield from asker.chains(run.starts(number, context), 16, sweeps // number // thin, thin, context)
    return Steps(*consecutive(chains.states, chains.number), chains.request), sweeps


def _stuck(run: Run, steps: Steps, still: dict[str, np.ndarray], due: float) -> dict[str, list[str]]:
    """By variable, the labels of the elements that stood `still` though they were free to move."""
    found = {}
    if any(elements.any() for elements in still.values()):
        target = run.target(steps.before)
        for mover in target.movers(target.examples):
            stuck = still[mover.name]
            if stuck.any() and mover.size == mover.variable.size:
                states = target.completed(steps.before, 0) if mover.choices else target.examples
                stuck = stuck & (leaving(mover, states) * count(steps.before) > (due if mover.choices else 0))
            elif not stuck.all():  # a constrained variable may have elements that are fixed
                continue
            if stuck.any():
                found[mover.name] = [
                    x for x, is_stuck in zip(mover.variable.labels(), stuck, strict=True) if is_stuck
                ]
    return found
