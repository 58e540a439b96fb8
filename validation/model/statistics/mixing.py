"""How far a sampler moves, and how much bias its slowness could explain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.inputs.parameters import Array
from kensan.validation.model.density.factors import totals
from kensan.validation.model.density.graphs import Values, count, flat, take
from kensan.validation.model.statistics.moves import Mover
from kensan.validation.model.statistics.target import Target

#: The mean of min(1, d²) for the difference d of two independent standard normal draws.
_INDEPENDENT = 0.64
_ROWS = 8192


def changed(before: NDArray, after: NDArray, rounding: float = 1e-11) -> NDArray[np.bool_]:
    """Elements by states."""
    return flat(abs(after - before) > rounding * abs(before))


def leaving(mover: Mover, states: Values) -> Array:
    """For each element of a discrete variable, how often a Gibbs update would change it."""
    each = int(np.clip(8192 // mover.size, 8, 512))
    rows = np.linspace(0, count(states) - 1, each * mover.size).astype(int)
    elements = np.tile(np.arange(mover.size), each)
    with np.errstate(all="ignore"):
        _, moves = mover.around(take(mover.needed(states), rows), elements, np.random.default_rng(0))
    return sum((move.weight for move in moves), np.zeros(len(rows))).reshape(each, -1).mean(axis=0)


def mobility(mover: Mover, before: Values, after: Values, chains: int = 1) -> Array:
    """For each chain: 1 if the variable moves as far as by a Gibbs update, down to 0 if not at all."""
    if mover.choices:
        moves = changed(before[mover.name], after[mover.name]).reshape(mover.size, chains, -1)
        due = leaving(mover, before).sum() * count(before)
        return np.full(chains, min(1.0, (moves.sum() + 3) / (due + 3)))
    each = max(1, _ROWS // chains // mover.size)
    rows = np.linspace(0, count(before) - 1, chains * each * mover.size).astype(int)
    elements = np.arange(len(rows)) % mover.size
    before, after = take(before, rows), take(after, rows)
    with np.errstate(all="ignore"):
        jumps = (mover.position(after) - mover.position(before))[elements, np.arange(len(rows))]
        jumps = np.fmin((jumps / mover.widths(before, elements)) ** 2, 1).reshape(chains, each, mover.size)
    by_chain, by_element = jumps.mean(axis=(1, 2)), jumps.mean(axis=(0, 1))
    return np.clip(np.minimum(by_chain, by_element.min()) / _INDEPENDENT, 1e-12, 1)


def consecutive(states: Values, chains: int) -> tuple[Values, Values]:
    """Each draw but a chain's last, and the draw after it."""
    numbers = np.arange(count(states)).reshape(chains, -1)
    return take(states, numbers[:, :-1].ravel()), take(states, numbers[:, 1:].ravel())


class Allowance(NamedTuple):
    """The bias, in sds, that a right sampler could show in chains like these."""

    overall: float
    #: The variable that does most to raise it.
    slowest: str
    by_chain: Array


def allowance(target: Target, states: Values, chains: int) -> Allowance:
    """A chain's scores are off by its net drift, over the distance that it covers.

    One that is long held in a place, as in a funnel's neck, has also missed such places of about that mass.
    """
    length = count(states) // chains
    ends = target.completed(take(states, (np.arange(chains)[:, None] * length + [0, length - 1]).ravel()), 0)
    before, after = consecutive(states, chains)
    overall, by_chain = {}, np.zeros(chains)
    with np.errstate(invalid="ignore"):
        climbs = np.diff(totals(target.factors, ends).sum(axis=0).reshape(chains, 2)).T
        for mover in target.movers(ends if target.redrawn else states):
            covered, drifts, stalls = (
                length * mobility(mover, before, after, chains),
                climbs,
                np.zeros(chains),
            )
            if not mover.choices:
                drifts = np.vstack(
                    [climbs, np.diff(mover.position(ends).reshape(mover.size, chains, 2))[..., 0]]
                )
                moved = changed(before[mover.name], after[mover.name]).reshape(-1, chains, length - 1)
                moved, clock = moved[moved.any(axis=(1, 2)) | ~moved.any()], np.arange(1, length)
                stalls = (clock - np.maximum.accumulate(clock * moved, axis=-1)).max(axis=(0, 2)) / length
            drifts = np.clip(np.nan_to_num(drifts / covered), -1, 1)
            slowness = np.minimum(2 * stalls + 4 / covered, 1)
            overall[mover.name] = float(slowness.mean() + 3 * abs(drifts.mean(axis=1)).max())
            by_chain = np.maximum(by_chain, slowness + abs(drifts[0]))
    slowest = max(overall, key=lambda name: overall[name])
    return Allowance(overall[slowest], slowest, by_chain)
