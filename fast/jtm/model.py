"""The joint topic model: a description, from which fits are made."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from kensan.fast.jtm.driver import Snapshot
from kensan.fast.jtm.fit import TopicFit
from kensan.fast.jtm.settings import (
    MAX_SWEEPS,
    MAX_TOPICS,
    Settings,
    check_prior_range,
    check_problem,
    choose_kernel,
)
from kensan.inputs.corpus import Corpus, as_corpus
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import whole_number
from kensan.inputs.priors import PRIOR_NAMES, Priors, as_concentration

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
        object.__setattr__(self, "n_topics", whole_number("n_topics", self.n_topics, 1, MAX_TOPICS))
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
        checkpoint: Callable[[TopicFit], object] | None = None,
        checkpoint_seconds: float = 60.0,
    ) -> TopicFit:
        """Sample the posterior by collapsed Gibbs sweeps, from topics assigned at random.

        Ctrl-C returns the work so far, with a warning; :meth:`~kensan.fast.jtm.fit.TopicFit.resume` goes on.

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
            burn_in=whole_number("sweeps", sweeps, 1, MAX_SWEEPS) // 2 if burn_in is None else burn_in,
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
