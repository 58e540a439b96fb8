"""A sweep: P rounds of P cells over the words, then the same over the tags.

Split the types into P blocks. A topic's distribution is then a mass pi_kb for each block, times an
independent Dirichlet within the block. Given the masses, cells that share neither documents nor a block share
no count, so the cells of a round may run in any order, or all at once. P = 1 is the plain sampler.
"""

import math

import numpy as np
from numpy.typing import NDArray

from kensan.fast.jtm import streams
from kensan.fast.jtm.cell import Side, sweep_cell
from kensan.fast.jtm.compiling import compiled, inlined
from kensan.fast.jtm.joint import Tallies, fill_tallies, measure
from kensan.fast.jtm.simd import at
from kensan.fast.jtm.workspace import Workspace


@compiled
def draw_masses(side: Side, stream: streams.Stream, key: np.uint64, sweep: int, round_number: int) -> None:
    """pi_k ~ Dirichlet(N_kb + sum of beta over block b), for each topic k."""
    n_blocks, n_topics = side.masses.shape
    if n_blocks == 1:
        return
    streams.start(stream, key, sweep, round_number * (n_blocks + 1) + n_blocks)
    for topic in range(n_topics):
        masses, totals, largest, total = at(side.masses, topic), at(side.totals, topic), -math.inf, 0.0
        for block in range(n_blocks):
            shape = totals[block * n_topics] + at(side.block_priors, 0)[block]
            masses[block * n_topics] = streams.log_gamma_variate(stream, shape) if shape else -math.inf
            largest = max(largest, masses[block * n_topics])
        for block in range(n_blocks):
            masses[block * n_topics] = math.exp(masses[block * n_topics] - largest)
            total += masses[block * n_topics]
        for block in range(n_blocks):
            masses[block * n_topics] /= total


@compiled
def start_cell(
    stream: streams.Stream, key: np.uint64, sweep: int, round_number: int, group: int, n_blocks: int
) -> int:
    """Seed the stream for a group's cell in one of the 2 P rounds, and return the cell's block."""
    streams.start(stream, key, sweep, round_number * (n_blocks + 1) + group)
    return (group + round_number) % n_blocks


@inlined
def _copy(source: NDArray[np.uint16], draws: NDArray[np.uint16], draw: int) -> None:
    for position in range(draws.shape[1]):
        at(draws, draw * draws.shape[1])[position] = at(source, 0)[position]


@compiled
def run_sweeps(
    sides: tuple[Side, Side],
    work: Workspace,
    groups: NDArray[np.int64],
    tallies: Tallies,
    key: np.uint64,
    sweeps: tuple[int, int],
    kept: tuple[int, int],
    traces: NDArray[np.float64],
    draws: tuple[NDArray[np.uint16], NDArray[np.uint16]],
) -> None:
    """Run ``range(*sweeps)`` on one thread. `kept` is the first sweep to record, and the step to the next."""
    n_blocks, draw = len(groups) - 1, 0
    for sweep in range(sweeps[0], sweeps[1]):
        for round_number in range(2 * n_blocks):
            side = sides[round_number // n_blocks]
            if len(side.ids):
                draw_masses(side, work.stream, key, sweep, round_number)
                for group in range(n_blocks):
                    block = start_cell(work.stream, key, sweep, round_number, group, n_blocks)
                    sweep_cell(side, work, groups[group], groups[group + 1], block)
        if sweep == kept[0] + draw * kept[1]:
            fill_tallies(sides, work, tallies)
            measure(sides, tallies, traces[draw])
            for index in range(2):
                _copy(sides[index].topics, draws[index], draw)
            draw += 1
