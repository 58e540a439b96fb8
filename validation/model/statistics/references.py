"""Holds chains against draws that are known to come from the posterior: simulated, enumerated, or PyMC's.

This sees what no local score can: mass that is missing, or wrongly shared between modes.
"""

from math import prod
from typing import Any

import numpy as np
import pymc as pm
from scipy.special import softmax

from kensan.inputs.parameters import Array
from kensan.validation.core.draws import Sampled, read_draws
from kensan.validation.core.results import Result, Verdict
from kensan.validation.model.density.factors import totals
from kensan.validation.model.density.graphs import Values, count, flat
from kensan.validation.model.statistics.scores import SHIFT, WIDTH, Score
from kensan.validation.model.statistics.tally import Entry, Evidence, tallied
from kensan.validation.model.statistics.target import Target

MAX_STATES = 2**18
_LEVEL = Score("log density", "the log density is too high", "the log density is too low")
#: Of a uniform rank between -1 and 1. A shift of 1 sd moves the mean rank by about as much.
_RANK_SD = 3**-0.5


def enumerated(target: Target, number: int, rng: np.random.Generator) -> Values | None:
    """Independent draws given the file's data, if the states are few enough to list."""
    if target.redrawn or not all(variable.discrete for variable in target.kept):
        return None
    axes = [target.ranges[variable.name] for variable in target.kept for _ in range(variable.size)]
    if prod(map(len, axes)) > MAX_STATES:
        return None

    def states(numbers: Any) -> Values:
        grid = np.array(np.unravel_index(numbers, list(map(len, axes)))) + [[axis.start] for axis in axes]
        parts = np.split(grid, np.cumsum([variable.size for variable in target.kept])[:-1])
        named = {v.name: part.reshape(*v.shape, -1) for v, part in zip(target.kept, parts, strict=True)}
        return named | target.statement.own

    shares = softmax(totals(target.factors, states(np.arange(prod(map(len, axes))))).sum(axis=0))
    return states(rng.choice(len(shares), number, p=shares))


def sampled_by_pymc(target: Target, draws: int, rng: np.random.Generator) -> Sampled | None:
    """Four chains by NUTS, with Metropolis steps for any discrete variable. None if PyMC cannot make them."""
    statement = target.statement
    if any(variable.custom and variable.discrete for variable in statement.variables.values()):
        return None  # Metropolis would step to values at which its density indexes out of bounds
    options: dict[str, Any] = {"progressbar": False, "compute_convergence_checks": False, "quiet": True}
    if statement.model.continuous_value_vars:
        options["target_accept"] = 0.9
    try:
        tree = pm.sample(
            draws, chains=4, cores=1, random_seed=int(rng.integers(2**31)), model=statement.model, **options
        )
    except (RuntimeError, ValueError):  # such as a start at which the density is not finite
        return None
    return read_draws(tree, {variable.name: variable.shape for variable in target.kept}, "PyMC")


def hold_against(
    target: Target, states: Values, chains: int, known: Values, source: str, level: float, tolerate: float
) -> Result:
    """`known` has an equal number of draws for each chain, in the chains' order, given that chain's data."""
    entries, ours, theirs = _quantities(target, states, known)
    ours, theirs = ours.reshape(len(ours), chains, -1), theirs.reshape(len(ours), chains, -1)
    length, each = ours.shape[-1], theirs.shape[-1]
    remote = _ranks(*_distances(ours, theirs))
    if each > 1:
        centre = np.median(theirs[: len(entries) - (not target.redrawn)], axis=(1, 2), keepdims=True)
        entries += [Entry(e.tested, Score(*_as_width(e.score))) for e in entries[: len(centre)]]
        ours, theirs = (np.vstack([x, abs(x[: len(centre)] - centre)]) for x in (ours, theirs))
    ranks = _ranks(ours, theirs)
    squares = np.full(len(entries), chains * each * _RANK_SD**2)
    evidence = Evidence([tallied(entries, ranks.sum(axis=-1).T, squares, chains * each)], level)
    found = evidence.findings()
    beyond = abs(evidence.observed) - evidence.tolerance - tolerate * _RANK_SD

    # A chain that keeps to one mode, or crosses seldom, is right all the same. It betrays itself by leaving
    # known draws outside its range, or by quarters that differ.
    outside = np.maximum((abs(np.vstack([ranks, remote])) == 1).mean(axis=(1, 2)) - 4 / length, 0)
    quarters = _ranks(ours, ours)[..., : length // 4 * 4].reshape(len(ours), chains, 4, -1).mean(axis=-1)
    unexplored = 3 * outside.max() + 2 * (quarters**2).mean(axis=(1, 2)).max()
    if (beyond > unexplored).any():
        worst = int(np.argmax(beyond))
        summary = f"The chains visit the whole posterior, but not in the proportions of {source}."
        return Result(Verdict.FAIL, summary, where=evidence.says(worst), **found | evidence.findings(worst))
    if not target.redrawn and beyond[evidence.names.index(_LEVEL.label)] > 0:
        summary = (
            f"Beside {source}, {evidence.says(evidence.names.index(_LEVEL.label))}. The chains may be caught "
            "in lesser modes, or still on their way. Start them elsewhere, or add a move between modes."
        )
        return Result(Verdict.INCONCLUSIVE, summary, evidence=found["evidence"])
    if tolerate:
        bound = float((abs(evidence.observed) + evidence.tolerance).max() / _RANK_SD)
        verdict = Verdict.PASS if bound < tolerate else Verdict.INCONCLUSIVE
        return Result(verdict, f"Beside {source}, the bias is shown to be under {bound:.2g} sd.", **found)
    if (beyond > 0).any():
        name = evidence.entries[int(np.argmax(beyond))].tested[0]
        note = f"Some values of {name}, which the chains seldom or never visit, as when labels do not switch."
        if target.redrawn:
            return Result(Verdict.DECLINED, "The chains keep to a part of the posterior.", unreached=(note,))
        return Result(Verdict.PASS, f"The log density agrees with {source}.", unreached=(note,))
    return Result(Verdict.PASS, f"The chains agree with {source}.", detectable=evidence.reach(), **found)


def _as_width(shift: Score) -> Score:
    return WIDTH.of(shift.label.removeprefix(SHIFT.of("").label))


def _quantities(target: Target, *sides: Values) -> tuple[list[Entry], Array, Array]:
    """Every element and, last, the log density, which no relabelling changes."""
    entries = [Entry((v.name,), SHIFT.of(label)) for v in target.kept for label in v.labels()]
    arrays = [np.vstack([flat(side[v.name]) for v in target.kept]).astype(float) for side in sides]
    if not target.redrawn:
        entries.append(Entry(tuple(v.name for v in target.kept), _LEVEL))
        # Rounded, so that relabelled states tie.
        levels = [totals(target.factors, side).sum(axis=0).round(6).reshape(1, count(side)) for side in sides]
        arrays = list(map(np.vstack, zip(arrays, levels, strict=True)))
    return entries, arrays[0], arrays[1]


def _distances(draws: Array, points: Array) -> list[Array]:
    """Of both from their chain's centre, over all the elements, which may each overlap another mode."""
    centre, variance = draws.mean(axis=-1, keepdims=True), draws.var(axis=-1, keepdims=True) + 1e-300
    with np.errstate(over="ignore"):
        return [((x - centre) ** 2 / variance).sum(axis=0, keepdims=True) for x in (draws, points)]


def _ranks(draws: Array, points: Array) -> Array:
    """For each point, the share of its chain's draws above it less the share below it."""
    ordered, found = np.sort(draws, axis=-1), np.empty(points.shape)
    for index in np.ndindex(points.shape[:2]):
        found[index] = sum(np.searchsorted(ordered[index], points[index], side) for side in ("left", "right"))
    return 1 - found / draws.shape[-1]
