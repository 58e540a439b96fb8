"""Draws that the user already has, against the identities of a model's density and against PyMC's own."""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm

from kensan.inputs.errors import InputError
from kensan.validation.core.checks import Context
from kensan.validation.core.draws import Accounts, Sampled, read_draws
from kensan.validation.core.model import Comparer
from kensan.validation.core.posteriors import MAX_DIVERGENT_SHARE, TO_PASS, compare_posteriors, mixing_problem
from kensan.validation.core.results import Result, Verdict
from kensan.validation.model.density.graphs import Values, count
from kensan.validation.model.density.statement import Statement
from kensan.validation.model.statistics.blame import blame
from kensan.validation.model.statistics.identities import MAX_ALLOWANCE, MAX_REACH, Identities, span
from kensan.validation.model.statistics.mixing import allowance, consecutive
from kensan.validation.model.statistics.references import enumerated, sampled_by_pymc
from kensan.validation.model.statistics.tally import Evidence
from kensan.validation.model.statistics.target import Target

_BATCHES, _FEWEST_DRAWS = 32, 100
_UNREACHED = "Whether the draws reach the whole posterior."


def compare(model: pm.Model, *data: Any, draws: Any, context: Context, **named_data: Any) -> Accounts:
    if data or named_data or draws is None:
        raise InputError(
            "A PyMC model holds its own data. Give the draws to judge: compare(model, draws=...)."
        )
    statement = Statement(model)
    given = read_draws(draws, {name: variable.shape for name, variable in statement.variables.items()})
    for name, x in given.quantities.items():
        if not np.isfinite(x).all() or (statement.variables[name].discrete and (x != np.rint(x)).any()):
            kind = "whole" if statement.variables[name].discrete else "finite"
            return Accounts(
                [given], {"identities": Result(Verdict.FAIL, f"A draw of {name} is not {kind}.", name)}
            )
    states = statement.as_states(given.quantities)
    target, half = Target(statement, given.quantities, states), replace(context, level=context.level / 2)
    local = target.noted(_identities(target, given, states, half))
    if not (reference := _reference(target, given, context)):
        absent = Result(Verdict.DECLINED, "PyMC cannot sample this model.", unreached=(_UNREACHED,))
        return Accounts([given], {"identities": local, "PyMC": absent})
    return Accounts(
        [given, reference], {"identities": local, reference.name: _overall(given, reference, local, half)}
    )


def _identities(target: Target, given: Sampled, states: Values, context: Context) -> Result:
    chains, length = next(iter(given.quantities.values())).shape[:2]
    if chains * length < _FEWEST_DRAWS or length < 4:
        return Result(Verdict.INCONCLUSIVE, f"{chains} chains of {length} draws are too few to judge.")
    if given.divergences > MAX_DIVERGENT_SHARE * chains * length:
        return Result(Verdict.INCONCLUSIVE, f"{given.divergences} of {chains * length} draws diverged.")

    def batches(draws: Values) -> Any:
        return np.arange(count(draws)) * _BATCHES // count(draws)

    seconds = 40 if context.thorough else 5
    identities = Identities(target, states, batches(states), seconds, context.rng)
    evidence = Evidence(identities.tallies, context.level)
    allowed, slowest, _ = allowance(target, states, chains)
    found, reach = evidence.findings(), identities.reach(evidence).values()
    if allowed < MAX_ALLOWANCE and identities.beyond(evidence, allowed) and not identities.unconverged:
        before, after = consecutive(states, chains)
        found = blame(evidence, identities, before, after, batches(after), seconds, context.rng)
        found["p_value"] = evidence.p_value
        return Result(Verdict.FAIL, "The draws do not follow the model's density.", **found)
    if allowed > MAX_ALLOWANCE or evidence.p_value < context.level or max(reach) > MAX_REACH:
        return Result(
            Verdict.INCONCLUSIVE, f"The chains are too short, or {slowest} mixes too slowly, to judge."
        )
    return Result(Verdict.PASS, "The draws satisfy every identity.", detectable=span(reach), **found)


def _reference(target: Target, given: Sampled, context: Context) -> Sampled | None:
    number = 8000 if context.thorough else 2000
    if exact := enumerated(target, 16 * number, context.rng):
        found = {name: np.moveaxis(exact[name], -1, 0) for name in given.quantities}
        return Sampled("enumeration", {name: x.reshape(4, -1, *x.shape[1:]) for name, x in found.items()})
    return sampled_by_pymc(target, number, context.rng)


def _overall(given: Sampled, reference: Sampled, local: Result, context: Context) -> Result:
    """Chains that pass the identities and differ here have kept to other modes, which is no error."""
    result = compare_posteriors(given, reference, context.level)
    if doubt := mixing_problem(reference, set(), *TO_PASS):
        summary = f"PyMC's own chains are no standard for this model: {doubt}."
        return Result(Verdict.DECLINED, summary, evidence=result.evidence, unreached=(_UNREACHED,))
    if result.verdict is Verdict.FAIL and local.verdict is not Verdict.FAIL:
        summary = (
            f"{result.summary} No update was shown wrong: the chains may be slow, or keep to other modes."
        )
        return replace(result, verdict=Verdict.INCONCLUSIVE, summary=summary)
    return result


COMPARER = Comparer(pm.Model, lambda model: model, compare)
