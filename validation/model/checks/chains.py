"""Holds chains against the identities of the log density, on the file's data and on simulated data.

A right chain is off as well while it is young or stuck. So only a second, longer run can fail, and only by
more than its slowness could explain.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kensan.validation.core.checks import Asking, Context, Dialogue
from kensan.validation.core.posteriors import TO_PASS, mixing_problem
from kensan.validation.core.results import Result, Verdict
from kensan.validation.model.checks.asking import MAX_ROUNDS, Chains, Steps, UnansweredError
from kensan.validation.model.checks.run import IGNORES_DATA, Run
from kensan.validation.model.density.graphs import Values, count, take
from kensan.validation.model.statistics.blame import blame, can_tell_apart, described
from kensan.validation.model.statistics.identities import MAX_ALLOWANCE, MAX_REACH, Identities, span
from kensan.validation.model.statistics.mixing import allowance, consecutive
from kensan.validation.model.statistics.moves import Whole
from kensan.validation.model.statistics.references import enumerated, hold_against, sampled_by_pymc
from kensan.validation.model.statistics.tally import Evidence
from kensan.validation.model.tasks import ADVANCE, SAMPLE

_BATCHES, _MAX_CUTS = 64, 8
#: A first run whose p-value is below this is followed by a second.
_SUSPICIOUS = 0.05
_MAX_DRAWS, _MAX_NUMBERS, _MAX_THIN = 100_000, 4_000_000, 16
_FEWEST_CHAINS, _MIXED = 16, 0.12
_REFERENCE_DRAWS, _SELF_TEST = 2048, 16_384


class _Plan(NamedTuple):
    chains: int
    burn_in: int
    draws: int
    thin: int


def own_data(run: Run, context: Context) -> Dialogue:
    if SAMPLE not in run.asker.kept and run.vouched_for:
        raise UnansweredError(run.asker.refusals[SAMPLE])
    result, run.own_chains = yield from _judge(run, False, context)
    return result


def simulated_data(run: Run, context: Context) -> Dialogue:
    run.need_simulation()
    if not run.statement.own:
        raise UnansweredError("The model has no observed variable.")
    if SAMPLE not in run.asker.kept:
        raise UnansweredError(run.asker.refusals[SAMPLE])
    if context.relaxations.tolerate:
        raise UnansweredError("An approximate sampler is judged by model.global alone.")
    result, run.simulated_chains = yield from _judge(run, True, context)
    return result


def overall(run: Run, context: Context) -> Result:
    """The global test: by enumeration if it can be, else by PyMC's sampler or by calibration."""
    tolerate, known = context.relaxations.tolerate, None
    if chains := run.own_chains:
        target, source = run.target(chains.states), "enumeration"
        known = enumerated(target, chains.number * _REFERENCE_DRAWS, context.rng)
        if not known and (context.thorough or tolerate):
            known, source = _by_pymc(run, chains, context), "PyMC's sampler"
    if not known and (chains := run.simulated_chains):
        known, source = chains.origins, f"the states from which {chains.number} data sets were simulated"
    if not (chains and known):
        note = f"Whether chains reach the whole posterior. That takes {SAMPLE}, and chains that mix."
        if run.own_chains:
            advice = (
                "PyMC gave no draws to trust" if context.thorough or tolerate else "Pass --thorough for NUTS"
            )
            note = f"Whether chains reach the whole posterior. {advice}."
        return Result(Verdict.DECLINED, "There is nothing to hold the chains against.", unreached=(note,))
    target = run.target(chains.states)
    return hold_against(target, chains.states, chains.number, known, source, context.level, tolerate)


def _by_pymc(run: Run, chains: Chains, context: Context) -> Values | None:
    """None if PyMC's own chains cannot be trusted."""
    draws = sampled_by_pymc(run.target(chains.states), 4 * _REFERENCE_DRAWS, context.rng)
    if not draws or mixing_problem(draws, set(), *TO_PASS):
        return None
    known = run.statement.as_states(draws.quantities)
    return take(known, slice(count(known) // chains.number * chains.number))


def _judge(run: Run, simulated: bool, context: Context) -> Asking[tuple[Result, Chains | None]]:
    """The result, with the chains unless they were found wanting."""
    data = "simulated data" if simulated else "the file's data"
    seconds = 3.0 if run.vouched_for and ADVANCE in run.asker.kept and not run.obstacle else 9.0
    suspects: list[str] = []
    for second in (False, True):
        plan = _plan(run, simulated, run.seconds(seconds * (2 if second else 1), context), second)
        chains = yield from _chains(run, simulated, plan, context)
        if context.relaxations.tolerate:
            return Result(Verdict.DECLINED, "An approximate sampler is judged by model.global alone."), chains
        target, budget = run.target(chains.states), run.seconds(seconds / 2, context)
        allowed, slowest, by_chain = allowance(target, chains.states, chains.number)
        # Some data sets are hard for any sampler. Those on which it mixes can be judged all the same.
        if simulated and _FEWEST_CHAINS <= len(mixed := np.flatnonzero(by_chain < _MIXED)) < chains.number:
            chains = chains.only(mixed)
            allowed, slowest, _ = allowance(target, chains.states, chains.number)
        batches = _batches(chains.number, count(chains.states), allowed)
        identities = Identities(target, chains.states, batches, budget, context.rng)
        evidence = Evidence(identities.tallies, context.level, suspects)
        reach = identities.reach(evidence)
        judged = allowed < MAX_ALLOWANCE and max(reach.values()) < MAX_REACH
        found = evidence.findings()
        story = f"{chains.number} chains of {plan.draws * plan.thin:,} sweeps on {data}"
        if judged and evidence.p_value > (context.level if second else _SUSPICIOUS):
            run.vouched_for = True
            result = Result(
                Verdict.PASS, f"{story} satisfy every identity.", **found, detectable=span(reach.values())
            )
            notes = (f"Other data than the file's, since {run.obstacle}.",) if run.obstacle else ()
            return target.noted(replace(result, unreached=notes)), chains
        if not judged and run.vouched_for and evidence.p_value > _SUSPICIOUS:
            break
        suspects = evidence.suspects

    doubt = f"{slowest} mixes too slowly on {data} for these chains to be judged"
    origins = take(chains.origins, np.repeat(range(chains.number), plan.draws))
    if (
        simulated
        and run.own_chains
        and run.ignores_data(target, Steps(origins, chains.states, chains.request))
    ):
        return IGNORES_DATA, None
    if allowed < MAX_ALLOWANCE and identities.beyond(evidence, allowed) and second:
        exact = None if run.simulator.obstacle else run.simulator(_SELF_TEST, context.rng)
        if not identities.unconverged and not (exact and run.doubts_itself(target, exact, context)):
            found = yield from _culprit(run, simulated, plan, chains, identities, evidence, context)
            found["p_value"] = evidence.p_value
            summary = f"{story} do not follow the posterior."
            return Result(Verdict.FAIL, summary, request=chains.request, **found), None
        doubt = f"The chains on {data} seem off, but the model's density could not be worked out well enough"
    lead = f"perhaps {described(evidence)['where']}" if evidence.p_value < context.level else None
    if judged and lead and not (target.redrawn and run.vouched_for):
        doubt = f"{story} are off, though by no more than the slow mixing of {slowest} could explain"
    elif run.vouched_for:
        state = "are off, as slow chains may be" if lead else "were too slow to judge"
        note = f"Chains on {data}, which {state}. Try --thorough."
        return Result(Verdict.DECLINED, f"{doubt}.", unreached=(note,)), None
    advice = (
        "Try --thorough"
        if ADVANCE in run.asker.kept or run.obstacle
        else f"Answer {ADVANCE}, which needs no mixing"
    )
    return Result(Verdict.INCONCLUSIVE, f"{doubt}. {advice}.", where=lead), None


def _plan(run: Run, simulated: bool, seconds: float, second: bool) -> _Plan:
    """The chains that fit into the time. A second run spends more of it on fewer, older chains."""
    asker, size = run.asker, sum(variable.size for variable in run.statement.variables.values())
    if SAMPLE not in asker.kept:
        chains = int(
            np.clip(seconds / 4 / MAX_ROUNDS / asker.request_seconds[ADVANCE], 16, 256 if second else 512)
        )
        thin = int(np.clip(seconds / 2 / MAX_ROUNDS / chains / asker.sweep_seconds, 4, 256))
        return _Plan(chains, thin * MAX_ROUNDS, MAX_ROUNDS, thin)
    recording = 5e-6 + 1e-6 * size
    sweeps = seconds / (asker.sweep_seconds + recording / 2)
    affordable = min(sweeps / (2000 if second else 400), seconds / 2 / asker.request_seconds[SAMPLE])
    chains = int(np.clip(affordable, 32, 256)) if simulated else 16
    length = max(int(sweeps / chains), 800 if second else 200)
    burn_in = length // (2 if second else 4)
    room = min(_MAX_DRAWS, _MAX_NUMBERS // (size + sum(x.size for x in run.statement.own.values())))
    draws = max(min(length - burn_in, int(room * min(1, run.effort) / chains)), 64)
    thin = int(
        np.clip((seconds / chains - draws * recording) / asker.sweep_seconds / 2 / draws, 1, _MAX_THIN)
    )
    return _Plan(chains, max(burn_in, draws * thin // 3), draws, thin)


def _chains(run: Run, simulated: bool, plan: _Plan, context: Context) -> Asking[Chains]:
    origins = run.starts(plan.chains, context) if simulated else run.own_starts(plan.chains)
    return (yield from run.asker.chains(origins, plan.burn_in, plan.draws, plan.thin, context))


def _batches(chains: int, draws: int, allowed: float) -> Whole:
    """A chain is cut into as many batches as its mixing allows, and into enough for a test."""
    cuts = max(_BATCHES // chains, int(np.clip(MAX_ALLOWANCE / allowed, 1, _MAX_CUTS)))
    return np.arange(draws) * chains * cuts // draws


def _culprit(
    run: Run,
    simulated: bool,
    plan: _Plan,
    chains: Chains,
    identities: Identities,
    evidence: Evidence,
    context: Context,
) -> Asking[dict[str, Any]]:
    if not can_tell_apart(identities) or SAMPLE not in run.asker.kept:
        return described(evidence)
    if plan.thin > 1:
        chains = yield from _chains(run, simulated, plan._replace(thin=1), context)
    before, after = consecutive(chains.states, chains.number)
    batches, seconds = _batches(chains.number, count(after), MAX_ALLOWANCE / 4), run.seconds(6, context)
    return blame(evidence, identities, before, after, batches, seconds, context.rng)
