"""One Markov chain's working tables, and the Python side of running it."""

from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from kensan.fast.compiled.memory import read_only
from kensan.fast.jtm.gibbs import dense, sparse
from kensan.fast.jtm.gibbs.blocks import Layout, Topics, document_groups
from kensan.fast.jtm.gibbs.step import Side, sweep_cell
from kensan.fast.jtm.gibbs.sweep import draw_masses, fill_histograms, run_sweeps, start_cell, trace
from kensan.fast.jtm.priors.fixed_point import Evidence
from kensan.fast.jtm.priors.histograms import new_histogram
from kensan.fast.jtm.priors.log_joint import TRACE_NAMES, Histograms
from kensan.inputs.corpus import Corpus
from kensan.inputs.parameters import Array
from kensan.inputs.priors import Priors

KERNELS: dict[str, Any] = {"dense": dense, "sparse": sparse}


class Draws(NamedTuple):
    """What is recorded, by kept sweep. The assignments have no columns unless they were asked for."""

    traces: Array
    word_topics: Topics
    tag_topics: Topics

    @classmethod
    def empty(cls, shape: tuple[int, ...], sides: Iterable[Any], keep_assignments: bool) -> "Draws":
        """Room for so many draws. The `sides` hold the ``ids`` of the words and of the tags."""
        words, tags = (np.empty((*shape, len(side.ids) * keep_assignments), np.uint16) for side in sides)
        return cls(np.empty((*shape, len(TRACE_NAMES))), words, tags)


class Chain:
    """The counts that go with some assignments, laid out for a kernel. Sweeps change it in place.

    Its next draws depend only on the assignments and priors, and never on how it came by them.
    """

    def __init__(
        self,
        corpus: Corpus,
        n_topics: int,
        priors: Priors,
        assignments: tuple[Topics, Topics],
        kernel: str,
        blocks: int = 1,
        threads: int = 1,
    ) -> None:
        self.n_topics, self.n_blocks = n_topics, blocks
        self.layouts = [Layout.of(tokens, blocks) for tokens in (corpus.words, corpus.tags)]
        self.groups = document_groups(corpus, blocks)
        self.lengths = corpus.words.lengths + corpus.tags.lengths
        self.workspaces = [KERNELS[kernel].workspace_for(n_topics) for _ in range(min(threads, blocks))]
        topics = [layout.from_corpus_order(z) for layout, z in zip(self.layouts, assignments, strict=True)]
        tables = KERNELS[kernel].new_tables(n_topics, self.layouts, topics)
        words, tags = map(self._new_side, self.layouts, topics, tables, (priors.beta, priors.gamma))
        self.sides = words, tags
        alpha = np.array(priors.alpha, ndmin=1)
        of_documents = new_histogram(alpha, np.full(n_topics, self.lengths.max(initial=0)))
        of_lengths = new_histogram(np.zeros(1), self.lengths)
        of_words = new_histogram(words.prior, self.layouts[0].frequencies)
        of_tags = new_histogram(tags.prior, self.layouts[1].frequencies)
        self.histograms = Histograms(of_documents, of_lengths, (of_words, of_tags))
        self.set_priors(priors)

    def _new_side(self, layout: Layout, topics: Topics, table: Any, prior: Any) -> Side:
        totals = np.zeros((self.n_blocks, self.n_topics), np.int32)
        starts = layout.type_blocks * np.int64(self.n_topics)
        dense.count_by_type(layout.ids, read_only(topics), starts, totals)
        prior, block_priors = np.array(prior, ndmin=1), np.zeros(self.n_blocks)
        masses, turns = np.ones(totals.shape), np.zeros(0, np.int32)
        return Side(layout.ids, topics, layout.bounds, table, prior, block_priors, totals, masses, turns)

    def set_priors(self, priors: Priors) -> None:
        """Each prior must keep its form, a number or a vector."""
        alpha = np.full(self.n_topics, priors.alpha)
        for work in self.workspaces:
            work.alpha[: self.n_topics] = alpha
        self.histograms.documents.prior[:] = priors.alpha
        self.histograms.lengths.prior[:] = alpha.sum()
        for side, layout, prior in zip(self.sides, self.layouts, (priors.beta, priors.gamma), strict=True):
            side.prior[:] = prior
            by_type = np.full(len(layout.type_blocks), prior)
            side.block_priors[:] = np.bincount(layout.type_blocks, by_type, self.n_blocks)

    def assignments(self) -> tuple[Topics, Topics]:
        return self._in_corpus_order(*(side.topics for side in self.sides))

    def _in_corpus_order(self, words: Topics, tags: Topics) -> tuple[Topics, Topics]:
        return self.layouts[0].to_corpus_order(words), self.layouts[1].to_corpus_order(tags)

    def measure(self) -> Array:
        """The quantities in `TRACE_NAMES`."""
        values = np.empty(len(TRACE_NAMES))
        trace(self.sides, self.workspaces[0], self.histograms, values)
        return values

    def evidence(self) -> tuple[Evidence, ...]:
        """For alpha, beta and gamma."""
        fill_histograms(self.sides, self.workspaces[0], self.histograms)
        self.histograms.lengths.times[:] = 0
        totals = (self.lengths, *(side.totals.sum(axis=0) for side in self.sides))
        return tuple(map(Evidence.drain, (self.histograms.documents, *self.histograms.types), totals))

    def run(self, key: np.uint64, sweeps: range, kept: range, keep_assignments: bool) -> Draws:
        """Run the sweeps with these numbers, and record those that are in `kept`."""
        traces, words, tags = Draws.empty((len(kept),), self.sides, keep_assignments)
        if len(self.workspaces) == 1:
            schedule = (sweeps.start, sweeps.stop), (kept.start, kept.step)
            work = self.workspaces[0]
            run_sweeps(self.sides, work, self.groups, self.histograms, key, *schedule, traces, (words, tags))
        else:
            with ThreadPoolExecutor(len(self.workspaces) - 1) as pool:
                for sweep in sweeps:
                    for round_number in range(2 * self.n_blocks):
                        self.run_round(key, sweep, round_number, pool)
                    if sweep in kept:
                        traces[kept.index(sweep)] = self.measure()
                        for draws, side in zip((words, tags), self.sides, strict=True):
                            draws[kept.index(sweep)] = side.topics[: draws.shape[1]]
        return Draws(traces, *(self._in_corpus_order(words, tags) if keep_assignments else (words, tags)))

    def run_round(self, key: np.uint64, sweep: int, round_number: int, pool: Executor | None = None) -> None:
        """One of a sweep's 2 P rounds, with its cells shared between this thread and those of the pool."""
        side, n_threads = self.sides[round_number // self.n_blocks], len(self.workspaces)
        if not len(side.ids):
            return

        def run_share(thread: int) -> None:
            work = self.workspaces[thread]
            for group in range(thread, self.n_blocks, n_threads):
                block = start_cell(work.stream, key, sweep, round_number, group, self.n_blocks)
                sweep_cell(side, work, self.groups[group], self.groups[group + 1], block)

        draw_masses(side, self.workspaces[0].stream, key, sweep, round_number)
        others = [pool.submit(run_share, thread) for thread in range(1, n_threads)] if pool else []
        run_share(0)
        for other in others:
            other.result()
