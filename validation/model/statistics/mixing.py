"""How far a sampler moves, and how much bias its slowness could explain."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kensan.inputs.parameters import Array
from kensan.validation.model.density.graphs import Values, count, flat, take
from kensan.validation.model.statistics.moves import Mover

#: The mean of min(1, d²) for the difference d of two independent standard normal draws.
_INDEPENDENT = 0.64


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
    with np.errstate(invalid="ignore"):
        jumps = np.fmin((mover.position(after) - mover.position(before)) ** 2, 1)
    slowest = jumps.reshape(mover.size, chains, -1).mean(axis=-1).min(axis=0)
    return np.clip(slowest / _INDEPENDENT, 1e-12, 1)


def consecutive(states: Values, chains: int) -> tuple[Values, Values]:
    """Each draw but a chain's last, and the draw after it."""
    numbers = np.arange(count(states)).reshape(chains, -1)
    return take(states, numbers[:, :-1].ravel()), take(states, numbers[:, 1:].ravel())


def allowance(movers: Sequence[Mover], states: Values, climbs: Array) -> tuple[float, str]:
    """The bias, in sds, that a right sampler could show in chains like these; and the variable
    that does most to raise it. `climbs` holds each chain's gain in log density.

    A chain's scores are off by its net drift, over the distance that it covers. A chain that is held in one
    place for long, as in the neck of a funnel, has also missed other such places of about that mass.
    """
    chains, length = len(climbs), count(states) // len(climbs)
    before, after = consecutive(states, chains)
    found = {}
    for mover in movers:
        covered = length * mobility(mover, before, after, chains)
        drifts, stalls = climbs[None], np.zeros(chains)
        if not mover.choices:
            paths = mover.position(states).reshape(mover.size, chains, length)
            drifts = np.vstack([drifts, paths[..., -1] - paths[..., 0]])
            moved = changed(before[mover.name], after[mover.name]).reshape(-1, chains, length - 1)
            clock = np.arange(1, length)
            stalls = (clock - np.maximum.accumulate(clock * moved, axis=-1)).max(axis=(0, 2)) / length
        drift = abs(np.clip(np.nan_to_num(drifts / covered), -1, 1).mean(axis=1)).max()
        found[mover.name] = float(np.minimum(2 * stalls + 4 / covered, 1).mean() + 3 * drift)
    slowest = max(found, key=lambda name: found[name])
    return found[slowest], slowest
