"""The checks of ``kensan.fast``'s topic model against PyMC and the reference."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kensan.inputs.corpus import Corpus, as_corpus
from kensan.inputs.errors import InputError
from kensan.inputs.priors import Priors
from kensan.validation.core.checks import Check, Context, deferred
from kensan.validation.core.results import Result
from kensan.validation.jtm.adapter import VARIANTS
from kensan.validation.jtm.agreement import corpora, invariants, learning, prediction, replay
from kensan.validation.jtm.agreement.summaries import diagnostics, summaries
from kensan.validation.jtm.problem import Problem

_TIES = "enumeration", "partitions", "summed_out", "conditional", "fixed_point", "formulas", "new_documents"
#: Neither fills a whole number of vector registers.
_FEW_TOPICS, _MANY_TOPICS = 21, 270
#: Between those, up to the most that the dense kernel adds up without compensation.
_SOME_TOPICS = 77, 128
#: Draws x topics in one replay, which takes about a third of a second.
_REPLAY_WORK = 8_000_000


def checks(thorough: bool, corpus: Corpus | None = None) -> list[Check]:
    """With a `corpus`, slices of it go to PyMC, and the whole of it is replayed."""
    if corpus is not None and not len(as_corpus(corpus).words) + len(corpus.tags):
        raise InputError("The corpus has no words and no tags, so there is nothing to validate on.")
    rng = np.random.default_rng(0)  # the same corpus always gives the same slices, and so the same checks
    slices = [] if corpus is None else [corpora.small_slice(corpus, rng) for _ in range(3)]
    ties = [(name, name, corpora.TINY) for name in _TIES]
    ties += [(f"slice_{number}", "formulas", part) for number, part in enumerate(slices, 1)]
    return [
        *(Check(f"jtm.tie.{name}", deferred(f"{__package__}.ties:{tie}", on)) for name, tie, on in ties),
        *invariants.checks(),
        Check("jtm.priors.fixed_point", partial(learning.fixed_point, False)),
        Check("jtm.priors.vector_fixed_point", partial(learning.fixed_point, True)),
        Check("jtm.priors.burn_in", learning.burn_in),
        Check("jtm.new_documents.theta", partial(prediction.inference, 3), weight=1),
        Check("jtm.new_documents.theta_wide", partial(prediction.inference, _FEW_TOPICS), weight=1),
        Check("jtm.new_documents.tags", prediction.tag_prediction),
        Check("jtm.new_documents.held_out", prediction.held_out, weight=1),
        Check("jtm.new_documents.scores", prediction.scores),
        Check("jtm.summaries", summaries),
        Check("jtm.diagnostics", diagnostics),
        *_full_size(corpus),
        *_against_pymc(slices[0] if slices else corpora.SMALL, thorough),
    ]


def _against_pymc(problem: Problem, thorough: bool) -> list[Check]:
    runs: dict[Problem, Any] = {}

    def check(name: str, function: str, *arguments: Any, essential: bool = False) -> Check:
        return Check(f"jtm.{name}", deferred(f"{__package__}.nuts:{function}", *arguments), 1, essential)

    kinds = [f"next_{kind}" for kind in ("word", "tag") if len(getattr(problem.corpus, f"{kind}s"))]
    parts = *kinds, "topic_overlap", "log_likelihood"
    found = [
        *(check(f"pymc.{part}", "posterior", runs, problem, part, {}, essential=True) for part in parts),
        check("pymc.posterior_predictive", "posterior_predictive", runs, problem),
        check("pymc.prior_predictive", "prior_predictive"),
    ]
    if thorough:
        found += [
            *(check(f"pymc.{name}", "posterior", runs, problem, "", options) for name, options in VARIANTS),
            check("pymc.vector_priors", "posterior", runs, corpora.SMALL_WITH_VECTORS, "", {}),
            check("tie.sweep", "plain_sampler", corpora.TINY, "sweep", {}),
            check("tie.block_sweep", "plain_sampler", corpora.TINY, "block_sweep", {"blocks": 2}),
        ]
    return found


def _full_size(corpus: Corpus | None) -> list[Check]:
    def usual(rng: np.random.Generator) -> Problem:
        data = corpora.simulated(rng, 2000, 3000, 100) if corpus is None else corpus
        return Problem(data, _FEW_TOPICS, Priors(0.1, 0.01, 0.03))

    def sparsely_filled(n_topics: int, vectors: bool, rng: np.random.Generator) -> Problem:
        """With few tokens to a topic, where one stale count shows."""
        priors = (rng.lognormal(-3, 1, size if vectors else None) for size in (n_topics, 200, 30))
        return Problem(corpora.simulated(rng, 300, 200, 30), n_topics, Priors(*priors))

    def replayed(make: Callable[[Any], Problem], options: dict[str, Any], context: Context) -> Result:
        problem = make(context.rng)
        draws = _REPLAY_WORK * (10 if context.thorough else 1) // problem.n_topics
        return replay.replay(problem, options, draws, context)

    def repeated(options: dict[str, Any], context: Context) -> Result:
        return replay.same_draws(usual(context.rng), options, context)

    problems: dict[str, Callable[[Any], Problem]] = {
        "": usual,
        **{f".{n}_topics": partial(sparsely_filled, n, False) for n in _SOME_TOPICS},
        ".vector_priors": partial(sparsely_filled, _MANY_TOPICS, True),
    }
    found = []
    for name, options in VARIANTS:
        for suffix, make in problems.items():
            found.append(Check(f"jtm.replay.{name}{suffix}", partial(replayed, make, options), weight=1))
        found.append(Check(f"jtm.replay.{name}.same_draws", partial(repeated, options)))
    return found
