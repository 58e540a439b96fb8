"""The joint topic model and its fit. They share a module because each makes the other."""

import math
import time
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from kensan.fast.jtm import convergence, saving, summaries
from kensan.fast.jtm.driver import Snapshot, progress_bar, run_stages
from kensan.fast.jtm.gibbs.blocks import Topics
from kensan.fast.jtm.gibbs.chain import Draws
from kensan.fast.jtm.new_documents import inference
from kensan.fast.jtm.new_documents.held_out import HeldOut, complete
from kensan.fast.jtm.priors.log_joint import TRACE_NAMES
from kensan.fast.jtm.settings import Settings, check_prior_range, check_problem, choose_kernel, in_range
from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Corpus, Tokens, as_corpus
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array
from kensan.inputs.priors import PRIOR_NAMES, Priors, as_concentration

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_STARTING_PRIORS = {"alpha": 0.1, "beta": 0.01, "gamma": 0.01}


@dataclass(frozen=True, eq=False)
class JointTopicModel:
    """Latent Dirichlet allocation in which a document's words and tags share its topic proportions.

    `alpha`, `beta` and `gamma` are the Dirichlet priors, per component, of the documents' topics, the topics'
    words and the topics' tags. A number or a vector stays fixed. ``None`` is learned during burn-in as one
    number, and ``"vector"`` as one number for each component.
    """

    n_topics: int
    alpha: Any = None
    beta: Any = None
    gamma: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_topics", in_range("n_topics", self.n_topics))
        for name in PRIOR_NAMES:
            prior = getattr(self, name)
            if isinstance(prior, str):
                if prior != "vector":
                    raise InputError(f"{name} must be a number, a vector, None or 'vector', not {prior!r}.")
            elif prior is not None:
                object.__setattr__(self, name, as_concentration(name, prior))
                check_prior_range(name, getattr(self, name))

    @property
    def learned(self) -> tuple[str, ...]:
        """The names of the priors that a fit learns."""
        return tuple(name for name in PRIOR_NAMES if isinstance(getattr(self, name), str | None))

    def starting_priors(self, corpus: Corpus) -> Priors:
        sizes = self.n_topics, corpus.words.n_types, corpus.tags.n_types
        priors = {name: getattr(self, name) for name in PRIOR_NAMES}
        for (name, start), size in zip(_STARTING_PRIORS.items(), sizes, strict=True):
            if name in self.learned:
                priors[name] = start if priors[name] is None else np.full(size, start)
        return Priors(**priors)

    def fit(
        self,
        corpus: Corpus,
        sweeps: int = 500,
        *,
        burn_in: int | None = None,
        thin: int = 1,
        chains: int = 1,
        threads: int = 1,
        blocks: int | None = None,
        seed: int = 0,
        kernel: str = "auto",
        keep_assignments: bool = False,
        executor: Executor | None = None,
        progress: bool | None = None,
        checkpoint: Callable[["TopicFit"], object] | None = None,
        checkpoint_seconds: float = 60.0,
    ) -> "TopicFit":
        """Sample the posterior by collapsed Gibbs sweeps, from topics assigned at random.

        Ctrl-C returns the work so far, with a warning; :meth:`TopicFit.resume` goes on.

        :param sweeps: all sweeps, burn-in included.
        :param burn_in: sweeps that are not recorded; by default half.
        :param thin: record every so many sweeps after burn-in.
        :param threads: threads for each chain; at most `blocks` of them have work.
        :param blocks: blocks of the parallel sweep; by default `threads`. The same `seed`, `blocks` and
            `kernel` give the same draws, however the work is scheduled.
        :param kernel: ``"dense"``, ``"sparse"``, or ``"auto"`` to choose by the number of topics.
        :param keep_assignments: record every token's topic too, at two bytes a token and draw.
        :param executor: runs the chains; by default they share this machine's cores.
        :param progress: show a bar; by default, when standard error is a terminal.
        :param checkpoint: called with the fit so far, every `checkpoint_seconds`.
        """
        priors = self.starting_priors(as_corpus(corpus))
        check_problem(corpus, self.n_topics, priors)
        if not corpus.n_documents:
            raise InputError("The corpus has no documents.")
        settings = Settings(
            sweeps=sweeps,
            burn_in=in_range("sweeps", sweeps) // 2 if burn_in is None else burn_in,
            thin=thin,
            chains=chains,
            threads=threads,
            blocks=threads if blocks is None else blocks,
            seed=seed,
            kernel=choose_kernel(kernel, self.n_topics),
            keep_assignments=keep_assignments,
        )
        settings.check_storage(corpus)
        return TopicFit(
            self, corpus, settings, Snapshot.start(corpus, self.n_topics, priors, settings)
        ).resume(
            executor=executor, progress=progress, checkpoint=checkpoint, checkpoint_seconds=checkpoint_seconds
        )


@dataclass(frozen=True, eq=False, repr=False)
class TopicFit:
    """The chains' last states and recorded draws. Estimates come from one state, as labels may not match."""

    model: JointTopicModel
    corpus: Corpus
    settings: Settings
    snapshot: Snapshot

    @property
    def priors(self) -> Priors:
        """As given, or as learned."""
        return self.snapshot.priors

    @property
    def sweeps_done(self) -> int:
        return self.snapshot.sweeps_done

    @property
    def finished(self) -> bool:
        return self.sweeps_done == self.settings.sweeps

    @cached_property
    def states(self) -> tuple[State, ...]:
        """Each chain's last state."""
        problem = self.corpus, self.model.n_topics, self.priors
        return tuple(State(*problem, *topics) for topics in self.snapshot.assignments)

    @cached_property
    def state(self) -> State:
        """The last state with the highest log joint."""
        return max(self.states, key=State.log_joint) if len(self.states) > 1 else self.states[0]

    @property
    def theta(self) -> Array:
        """Documents x topics."""
        return self.state.theta

    @property
    def phi(self) -> Array:
        """Topics x word types."""
        return self.state.phi

    @property
    def psi(self) -> Array:
        """Topics x tag types."""
        return self.state.psi

    @property
    def traces(self) -> dict[str, Array]:
        """Label-free quantities, each as chains x draws."""
        traces = dict(zip(TRACE_NAMES, np.moveaxis(self.snapshot.draws.traces, 2, 0), strict=True))
        for name, tokens in (("word", self.corpus.words), ("tag", self.corpus.tags)):
            if not len(tokens):
                del traces[f"{name}_log_likelihood"]
        return traces

    @property
    def word_topic_draws(self) -> Topics:
        """Chains x draws x words."""
        return self._kept_draws().word_topics

    @property
    def tag_topic_draws(self) -> Topics:
        """Chains x draws x tags."""
        return self._kept_draws().tag_topics

    def _kept_draws(self) -> Draws:
        if not self.settings.keep_assignments:
            raise InputError("The assignments were not kept: fit with keep_assignments=True.")
        return self.snapshot.draws

    def to_datatree(self) -> "xr.DataTree":
        """The draws in ArviZ's layout, for which ArviZ gives the R-hat of :meth:`diagnostics`.

        Kept assignments are there as coordinates, which ArviZ passes over: chains label their topics
        differently, so the R-hat of a label says nothing.
        """
        import xarray as xr

        axes, kept = ("chain", "draw"), self.snapshot.draws
        traces = {name: (axes, convergence.with_ties_restored(trace)) for name, trace in self.traces.items()}
        coordinates: dict[str, Any] = dict(zip(axes, map(np.arange, kept.traces.shape[:2]), strict=True))
        for side, draws in (("word", kept.word_topics), ("tag", kept.tag_topics)):
            if draws.shape[2]:
                coordinates[f"{side}_topics"] = (*axes, side), draws
        return xr.DataTree.from_dict({"posterior": xr.Dataset(traces, coordinates)})

    def diagnostics(self) -> "pd.DataFrame":
        """R-hat and the bulk and tail ESS of each trace. A single chain's halves stand in for two chains."""
        return convergence.diagnostics(self.traces)

    def stability(self) -> "pd.DataFrame":
        """Each topic of :attr:`state` with its match in every chain, and their mean similarity (0 to 1)."""
        return convergence.match_topics(self.states, self.states.index(self.state))

    def top_words(self, n: int = 10) -> "pd.DataFrame":
        """Each topic's `n` likeliest words, with columns topic, rank, word and probability."""
        return summaries.ranked([self.phi], self.corpus.words.vocabulary, n, "topic", "word")

    def top_tags(self, n: int = 10) -> "pd.DataFrame":
        """Each topic's `n` likeliest tags, with columns topic, rank, tag and probability."""
        return summaries.ranked([self.psi], self.corpus.tags.vocabulary, n, "topic", "tag")

    def coherence(self, n: int = 10, corpus: Corpus | None = None) -> Array:
        """Each topic's mean NPMI over pairs of its `n` top words, in the fitted documents or in `corpus`."""
        documents = self.corpus if corpus is None else self.corpus.align(corpus)
        return summaries.coherence(self.phi, documents.words, n)

    def pyldavis_arguments(self) -> dict[str, Any]:
        """For ``pyLDAvis.prepare(**arguments)``."""
        return summaries.pyldavis_arguments(self.state)

    def infer(self, corpus: Corpus, sweeps: int = 100, *, seed: int = 0) -> inference.Inference:
        """Topic proportions for new documents, from their words, tags or both. The fit does not change.

        Tokens outside the fit's vocabularies are skipped and counted. Half of the sweeps are burn-in.
        """
        return inference.infer(self.state, corpus, sweeps, seed)

    def predict_tags(self, corpus: Corpus, n: int = 5, sweeps: int = 100, *, seed: int = 0) -> "pd.DataFrame":
        """Each new document's `n` likeliest tags, from its words alone: document, rank, tag, probability."""
        untagged = Corpus(as_corpus(corpus).words_for(self.corpus), Tokens.empty(corpus.n_documents))
        return self.infer(untagged, sweeps, seed=seed).top_tags(n)

    def held_out(
        self, corpus: Corpus, given: Corpus | None = None, sweeps: int = 100, *, seed: int = 0
    ) -> HeldOut:
        """Score documents that the fit has not seen, by document completion.

        A random half of the tokens is predicted from the other half. With `given`, all of `corpus` is
        predicted, each document from its counterpart in `given`.
        """
        return complete(self.state, corpus, given, sweeps, seed)

    def resume(
        self,
        sweeps: int | None = None,
        *,
        threads: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
        checkpoint: Callable[["TopicFit"], object] | None = None,
        checkpoint_seconds: float = 60.0,
    ) -> "TopicFit":
        """Go on to `sweeps` in all, by default as first planned, with the draws of an unbroken run.

        Burn-in stays as it was set. The other arguments are those of ``JointTopicModel.fit``.
        """
        settings = replace(
            self.settings,
            sweeps=self.settings.sweeps if sweeps is None else sweeps,
            threads=self.settings.threads if threads is None else threads,
        )
        if settings.sweeps < self.sweeps_done:
            raise InputError(f"sweeps is the new total: it must be at least {self.sweeps_done}.")
        if checkpoint is not None and not callable(checkpoint):
            raise InputError(f"checkpoint must be a function that takes the fit, not {checkpoint!r}.")
        if not isinstance(checkpoint_seconds, Real) or not checkpoint_seconds >= 0:
            raise InputError(f"checkpoint_seconds must be 0 or more, not {checkpoint_seconds!r}.")
        settings.check_storage(self.corpus)
        interval = math.inf if checkpoint is None else checkpoint_seconds
        fit, model, saved = replace(self, settings=settings), self.model, time.monotonic()
        tokens = Corpus(fit.corpus.words, fit.corpus.tags)  # workers have no use for a file's text
        stages = run_stages(tokens, model.n_topics, model.learned, settings, fit.snapshot, executor, interval)
        del self  # else the first assignments would stay in memory to the end
        try:
            with progress_bar(progress, fit.sweeps_done, settings.sweeps) as show:
                for snapshot in stages:
                    fit = replace(fit, snapshot=snapshot)
                    show(fit.sweeps_done)
                    if checkpoint is not None and time.monotonic() - saved >= interval:
                        checkpoint(fit)
                        saved = time.monotonic()
        except KeyboardInterrupt:
            message = f"Interrupted after {fit.sweeps_done} of {settings.sweeps} sweeps; resume() goes on."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return fit

    def to_arrays(self) -> dict[str, Any]:
        """All but the corpus, as arrays, numbers and strings."""
        return saving.flatten(self.model.n_topics, self.model.learned, self.settings, self.snapshot)

    @classmethod
    def from_arrays(cls, corpus: Corpus, values: Mapping[str, Any]) -> "TopicFit":
        """The inverse of :meth:`to_arrays`. It checks everything, as `values` may be damaged."""
        description, settings, snapshot = saving.restore(corpus, values)
        return cls(JointTopicModel(**description), corpus, settings, snapshot)

    def __repr__(self) -> str:
        return (
            f"TopicFit({self.model.n_topics} topics, {self.settings.chains} chain(s), "
            f"{self.sweeps_done} of {self.settings.sweeps} sweeps, {self.corpus})"
        )
