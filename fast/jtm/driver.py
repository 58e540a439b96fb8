"""Runs the chains of a fit in stages, and learns the priors between stages."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from kensan.fast.jtm.gibbs.blocks import Topics
from kensan.fast.jtm.gibbs.chain import Chain, Draws
from kensan.fast.jtm.priors.fixed_point import Evidence, update_prior
from kensan.fast.jtm.settings import Settings, stream_key
from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import PRIOR_NAMES, Priors

#: During burn-in, learned priors take this many fixed-point steps after every so many sweeps.
LEARNING_STEPS, LEARNING_INTERVAL = 10, 10
#: How long a stage should last. Ctrl-C loses one stage; an executor rebuilds its tables for each.
LOCAL_STAGE_SECONDS, EXECUTOR_STAGE_SECONDS = 0.5, 10.0
_FIRST_STAGE_TOKENS = 2_000_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Everything about a fit that changes as it runs."""

    sweeps_done: int
    priors: Priors
    #: For each chain, the topics of the words and of the tags.
    assignments: tuple[tuple[Topics, Topics], ...]
    #: Each array has the chain as its first axis.
    draws: Draws

    @classmethod
    def start(cls, corpus: Corpus, n_topics: int, priors: Priors, settings: Settings) -> Self:
        def random_topics(chain: int) -> tuple[Topics, Topics]:
            rng = np.random.default_rng(np.random.SeedSequence(settings.seed, spawn_key=(chain, 0)))
            draw = partial(rng.integers, n_topics, dtype=np.uint16)
            return draw(size=len(corpus.words)), draw(size=len(corpus.tags))

        assignments = tuple(map(random_topics, range(settings.chains)))
        return cls(0, priors, assignments, empty_draws(corpus, settings, 0))


def empty_draws(corpus: Corpus, settings: Settings, sweeps: int) -> Draws:
    """Room for what so many sweeps record."""
    shape = settings.chains, len(settings.kept(range(sweeps)))
    return Draws.empty(shape, (corpus.words, corpus.tags), settings.keep_assignments)


class _Outcome(NamedTuple):
    assignments: tuple[Topics, Topics]
    draws: Draws
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True, eq=False)
class _Stage:
    """Some sweeps with the priors fixed. It can be pickled, and the same call gives the same outcome."""

    corpus: Corpus
    n_topics: int
    settings: Settings
    priors: Priors
    sweeps: range
    learning: bool

    def __call__(
        self, number: int, assignments: tuple[Topics, Topics], live: dict[int, Chain] | None = None
    ) -> _Outcome:
        """`live` holds chains that are already at these assignments, which saves building their tables."""
        settings, live = self.settings, {} if live is None else live
        if number in live:
            live[number].set_priors(self.priors)
        else:
            layout = settings.kernel, settings.blocks, settings.threads
            live[number] = Chain(self.corpus, self.n_topics, self.priors, assignments, *layout)
        chain, key = live[number], stream_key(settings.seed, number)
        draws = chain.run(key, self.sweeps, settings.kept(self.sweeps), settings.keep_assignments)
        return _Outcome(chain.assignments(), draws, chain.evidence() if self.learning else ())


def _learn(stage: _Stage, names: Sequence[str], outcomes: Sequence[_Outcome]) -> Priors:
    """Raise the sum of all chains' log joints, so that the chains go on sharing one posterior."""
    priors, sizes = stage.priors, (stage.n_topics, stage.corpus.words.n_types, stage.corpus.tags.n_types)
    for index, name in enumerate(PRIOR_NAMES):
        if name in names:
            evidence = [outcome.evidence[index] for outcome in outcomes]
            pooled, prior = Evidence.pool(evidence), getattr(priors, name)
            for _ in range(LEARNING_STEPS):
                prior = update_prior(prior, sizes[index], pooled)
            priors = replace(priors, **{name: prior})
    return priors


def _match_by_size(outcomes: list[_Outcome], n_topics: int) -> None:
    """Relabel each chain so that its topics rank in size as the first chain's do.

    Chains share a learned vector alpha, and without this each alpha_k would be fitted to unrelated topics.
    """

    def by_size(outcome: _Outcome) -> Any:
        counts = outcome.evidence[0]
        sizes = np.bincount(counts.components, counts.counts * counts.times, n_topics)
        return np.argsort(sizes, kind="stable")

    for number, outcome in enumerate(outcomes[1:], start=1):
        labels = np.empty(n_topics, np.uint16)
        labels[by_size(outcome)] = by_size(outcomes[0])
        (words, tags), (alpha, *others) = outcome.assignments, outcome.evidence
        alpha = alpha._replace(components=labels[alpha.components].astype(np.int64))
        outcomes[number] = _Outcome((labels[words], labels[tags]), outcome.draws, (alpha, *others))


@contextmanager
def progress_bar(show: bool | None, done: int, total: int) -> Iterator[Callable[[int], None]]:
    if not (sys.stderr is not None and sys.stderr.isatty() if show is None else show):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Sweeping", total=total, completed=done)
        yield lambda sweeps: bar.update(task, completed=sweeps)


def run_stages(
    corpus: Corpus,
    n_topics: int,
    learned: Sequence[str],
    settings: Settings,
    snapshot: Snapshot,
    executor: Executor | None,
    longest_stage: float,
) -> Iterator[Snapshot]:
    """Yield the fit after each stage. Where stages end has no effect on the draws."""
    rooms: list[Any] = list(empty_draws(corpus, settings, settings.sweeps))
    n_kept = snapshot.draws.traces.shape[1]
    for room, recorded in zip(rooms, snapshot.draws, strict=True):
        room[:, :n_kept] = recorded
    seconds = min(longest_stage, LOCAL_STAGE_SECONDS if executor is None else EXECUTOR_STAGE_SECONDS)
    work = len(corpus.words) + len(corpus.tags) + corpus.n_documents + n_topics * settings.blocks**2
    length = max(1, int(_FIRST_STAGE_TOKENS / work * min(1.0, seconds)))
    live: dict[int, Chain] = {}
    with ExitStack() as stack:
        run_all: Any = map if executor is None else executor.map
        if executor is None and settings.chains > 1:
            n_workers = max(1, (os.cpu_count() or 1) // settings.threads)
            run_all = stack.enter_context(ThreadPoolExecutor(n_workers)).map
        while (start := snapshot.sweeps_done) < settings.sweeps:
            update = start - start % LEARNING_INTERVAL + LEARNING_INTERVAL
            update_due = bool(learned) and update <= settings.burn_in
            stop = min(start + length, update if update_due else settings.sweeps)
            learning = update_due and stop == update
            stage = _Stage(corpus, n_topics, settings, snapshot.priors, range(start, stop), learning)
            began = time.perf_counter()
            task = partial(stage, live=live) if executor is None else stage
            outcomes = list(run_all(task, range(settings.chains), snapshot.assignments))
            length = max(1, int(seconds * len(stage.sweeps) / max(time.perf_counter() - began, 1e-6)))

            if learning and "alpha" in learned and np.ndim(stage.priors.alpha) and settings.chains > 1:
                _match_by_size(outcomes, n_topics)
                live.clear()
            new = slice(n_kept, n_kept := n_kept + len(settings.kept(stage.sweeps)))
            for number, outcome in enumerate(outcomes):
                for room, recorded in zip(rooms, outcome.draws, strict=True):
                    room[number, new] = recorded
            priors = _learn(stage, learned, outcomes) if learning else stage.priors
            assignments = tuple(outcome.assignments for outcome in outcomes)
            snapshot = Snapshot(stop, priors, assignments, Draws(*(room[:, :n_kept] for room in rooms)))
            yield snapshot
