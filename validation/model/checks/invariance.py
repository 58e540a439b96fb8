"""A start that was simulated with its data is a draw from the posterior, and a right sampler keeps it one.

The requests are independent and need no burn-in, so this holds however slowly the sampler mixes.
"""

from typing import Any

import numpy as np

from kensan.inputs.parameters import Array
from kensan.validation.core.checks import Asking, Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.model.checks.asking import Steps, UnansweredError
from kensan.validation.model.checks.run import IGNORES_DATA, Run
from kensan.validation.model.density.factors import totals
from kensan.validation.model.density.graphs import Values, count, flat
from kensan.validation.model.statistics.blame import blame, can_tell_apart, described
from kensan.validation.model.statistics.identities import MAX_REACH, Identities, span
from kensan.validation.model.statistics.mixing import mobility
from kensan.validation.model.statistics.scores import SHIFT, WIDTH
from kensan.validation.model.statistics.tally import Entry, Evidence, Tally, tallied
from kensan.validation.model.statistics.target import Target
from kensan.validation.model.tasks import ADVANCE

_BATCHES, _MAX_SWEEPS = 256, 64
#: The program's time in a default run, and the number of requests that is worth waiting longer for.
_SECONDS, _ENOUGH = 11, 8000
#: A first look whose p-value is below this is followed by a second.
_SUSPICIOUS = 0.1
#: The most requests in a default run, and the most numbers in all of them.
_MAX_REQUESTS, _MAX_NUMBERS = 80_000, 4_000_000


def invariance(run: Run, context: Context) -> Dialogue:
    run.need_simulation()
    if ADVANCE not in run.asker.kept:
        note = f"The exact test, which needs no mixing: answer {ADVANCE} to get it."
        return Result(Verdict.DECLINED, run.asker.refusals[ADVANCE], unreached=(note,))
    if context.relaxations.tolerate:
        raise UnansweredError("An approximate sampler is judged by model.global alone.")
    pilot = yield from _steps(run, 1, 0.4, context)
    target = run.target(pilot.after)
    slowest = min(mobility(m, pilot.before, pilot.after)[0] for m in target.movers(target.examples))
    free = run.asker.request_seconds[ADVANCE] / run.asker.sweep_seconds / 2
    sweeps = int(np.clip(max(0.6 / slowest, min(free, 4)), 1, _MAX_SWEEPS))
    # Some faults, such as a cache gone stale, need more than one sweep.
    lengths = np.array([1, 1, 3]) * sweeps
    suspects: list[str] = []
    # A second look is taken so seldom that it can be that much less strict.
    for claim in (0.5, 0.5 / _SUSPICIOUS):
        steps = yield from _steps(run, lengths, _SECONDS, context)
        if stray := _outside_the_support(run, steps):
            return stray
        batches, seconds = _batches(steps), run.seconds(4, context)
        identities = Identities(target, steps.after, batches, seconds, context.rng, steps.before)
        evidence = Evidence(
            identities.tallies + _changes(target, steps, batches), context.level * claim, suspects
        )
        p_value, suspects = min(1.0, evidence.p_value / claim), evidence.suspects
        if not context.level * claim <= evidence.p_value < _SUSPICIOUS:
            break
    found = evidence.findings()
    found["p_value"] = p_value
    story = f"After a few sweeps from {count(steps.after):,} exact starts, the states"
    if p_value < context.level:
        if run.ignores_data(target, steps):
            run.obstacle = "the program ignores them"
            return IGNORES_DATA
        if not target.redrawn and run.doubts_itself(target, steps.before, context):
            run.obstacle = "PyMC's draws from the model do not follow the model's own density"
            run.need_simulation()
        found = yield from _culprit(run, identities, evidence, context)
        found["p_value"] = p_value
        return Result(
            Verdict.FAIL, f"{story} no longer follow the posterior.", request=steps.request, **found
        )

    reach = identities.reach(evidence)
    for mover in identities.movers:
        reach[mover.name] /= mobility(mover, steps.before, steps.after)[0]
    if reach[slow := max(reach, key=lambda name: reach[name])] > MAX_REACH:
        summary = f"{slow} moves too little, in the time that there is, for a wrong update to show."
        return Result(Verdict.DECLINED, summary, unreached=(f"The exact test of {slow}: try --thorough.",))
    run.vouched_for = True
    summary = f"{story} still follow the posterior."
    return target.noted(Result(Verdict.PASS, summary, detectable=span(reach.values()), **found))


def _steps(run: Run, sweeps: int | Array, seconds: float, context: Context) -> Asking[Steps]:
    """As many requests as take that long, with each number of `sweeps` in turn."""
    each = (
        run.asker.request_seconds[ADVANCE] + np.mean(sweeps) * run.asker.sweep_seconds + run.simulator.seconds
    )
    size = sum(x.size for x in (run.statement.start | run.statement.own).values())
    share = run.seconds(seconds, context) / _SECONDS
    # A slow program gets up to twice the time.
    number = max(share * _SECONDS / each, min(share * _ENOUGH, 2 * share * _SECONDS / each))
    number = int(
        max(min(number, share * min(_MAX_REQUESTS, _MAX_NUMBERS / size)), _BATCHES if seconds > 1 else 32)
    )
    return (yield from run.asker.advance(run.starts(number, context), np.resize(sweeps, number), context))


def _batches(steps: Steps) -> Array:
    number = count(steps.after)
    return np.arange(number) * min(_BATCHES, number) // number


def _culprit(
    run: Run, identities: Identities, evidence: Evidence, context: Context
) -> Asking[dict[str, Any]]:
    if not can_tell_apart(identities):
        return described(evidence)
    seconds = float(_SECONDS * np.clip((25 / abs(evidence.z).max()) ** 2, 0.2, 1.2))
    steps = yield from _steps(run, 1, seconds, context)
    budget = run.seconds(6, context)
    return blame(evidence, identities, steps.before, steps.after, _batches(steps), budget, context.rng)


def _outside_the_support(run: Run, steps: Steps) -> Result | None:
    """One such value is proof. Only bounds that are fixed count, since no rounding can cross those."""
    for factor in run.statement.factors:
        fixed = (
            factor.names == {factor.owner} and factor.owner in steps.after.keys() - run.statement.own.keys()
        )
        if fixed and (stray := totals([factor], steps.after)[0] == -np.inf).any():
            value = np.array2string(steps.after[str(factor.owner)][..., stray.argmax()], threshold=12)
            summary = f"{stray.sum():,} replies have a value that {factor.label} rules out, such as {value}."
            where = f"the update of {factor.owner}: it leaves the support"
            return Result(Verdict.FAIL, summary, factor.owner, where=where, request=steps.request)
    return None


def _changes(target: Target, steps: Steps, batches: Array) -> list[Tally]:
    """The change in each element, and in its square. These see a wrong jump between modes."""
    tallies, starts = [], np.flatnonzero(np.diff(batches, prepend=-1))
    for variable in target.kept:

        def features(states: Values, name: str = variable.name) -> Array:
            low, centre, high = np.quantile(flat(target.examples[name]), [0.1, 0.5, 0.9], axis=1)[..., None]
            x = np.tanh((flat(states[name]) - centre) / np.where(high > low, (high - low) / 2, 1))
            return np.vstack([x / 2, x**2])

        change = features(steps.after) - features(steps.before)
        labels = [f"{label} over all data sets" for label in variable.labels()]
        entries = [Entry((variable.name,), score.of(label)) for score in (SHIFT, WIDTH) for label in labels]
        sums = np.add.reduceat(change, starts, axis=1).T
        tallies.append(tallied(entries, sums, (change**2).sum(axis=1), len(batches), 1 / variable.size))
    return tallies
