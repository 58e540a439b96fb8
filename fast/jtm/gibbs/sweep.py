"""A sweep: P rounds of P cells over the words, then the same over the tags.

Split the types into P blocks. A topic's distribution is then a mass pi_kb for each block, times an
independent Dirichlet within the block. Given the masses, cells that share neither documents nor a block share
no count, so the cells of a round may run in any order, or all at once. P = 1 is the plain sampler.
"""

import math

import numpy as np

from kensan.fast.compiled import streams
from kensan.fast.compiled.jit import compiled, inlined
from kensan.fast.compiled.memory import at
from kensan.fast.jtm.gibbs.blocks import Topics
from kensan.fast.jtm.gibbs.step import Side, sweep_cell, tally_documents, tally_types
from kensan.fast.jtm.gibbs.workspace import Workspace
from kensan.fast.jtm.priors.log_joint import Histograms, measure
from kensan.inputs.parameters import Array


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


@compiled
def fill_histograms(sides: tuple[Side, Side], work: Workspace, histograms: Histograms) -> None:
    words, tags = sides
    tally_documents(words.table, work, histograms.documents)
    n_blocks = len(words.block_priors)
    for start in range(0, len(words.bounds) - 1, n_blocks):
        word_bounds, tag_bounds = at(words.bounds, start), at(tags.bounds, start)
        length = word_bounds[n_blocks] - word_bounds[0] + tag_bounds[n_blocks] - tag_bounds[0]
        at(histograms.lengths.times, 0)[length] += 1
    for index in range(2):
        tally_types(sides[index].table, histograms.types[index])


@compiled
def trace(sides: tuple[Side, Side], work: Workspace, histograms: Histograms, out: Array) -> None:
    words, tags = sides
    fill_histograms(sides, work, histograms)
    measure((words.totals, tags.totals), (words.block_priors, tags.block_priors), histograms, out)


@inlined
def _copy(source: Topics, draws: Topics, draw: int) -> None:
    for position in range(draws.shape[1]):
        at(draws, draw * draws.shape[1])[position] = at(source, 0)[position]


@compiled
def run_sweeps(
    sides: tuple[Side, Side],
    work: Workspace,
    groups: Array,
    histograms: Histograms,
    key: np.uint64,
    sweeps: tuple[int, int],
    kept: tuple[int, int],
    traces: Array,
    draws: tuple[Topics, Topics],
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
            trace(sides, work, histograms, traces[draw])
            for index in range(2):
                _copy(sides[index].topics, draws[index], draw)
            draw += 1
