"""Checks of ``fast``'s posterior and predictives against draws from the PyMC models."""

from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logsumexp

from kensan.fast.jtm.model import TopicFit
from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.validation.core.checks import Context
from kensan.validation.core.results import Result
from kensan.validation.jtm.adapter import draw_seed, fitted, fixed_model
from kensan.validation.jtm.agreement import label_free
from kensan.validation.jtm.problem import Problem
from kensan.validation.posteriors import Draws, Exact, compare_posteriors

if TYPE_CHECKING:
    from xarray import DataTree

_CHAINS = 4


class AgainstNuts:
    """The checks on one problem. They share one NUTS run, seeded by whichever of them runs first."""

    def __init__(self, problem: Problem) -> None:
        self.corpus, self.n_topics, self.priors = problem.corpus, problem.n_topics, problem.priors
        self._trace: DataTree | None = None

    def posterior(self, names: tuple[str, ...], options: dict[str, Any], context: Context) -> Result:
        """Compare the label-free quantities with these names, fitting with these options."""
        fit = self._fit(context.rng, draws=4000, **options)
        ours, theirs = (
            replace(draws, quantities={k: v for k, v in draws.quantities.items() if k in names})
            for draws in (
                label_free.from_fit(fit, context.rng),
                label_free.from_nuts(self.corpus, self._nuts(context)),
            )
        )
        return compare_posteriors(ours, theirs, context.level)

    def posterior_predictive(self, context: Context) -> Result:
        """How often replicated data repeat the real data: by PyMC, and from ``fast``'s next word and tag."""
        from kensan.reference.jtm.simulation import simulate_posterior_predictive

        trace = self._nuts(context)["posterior"].to_dataset().isel(draw=slice(None, None, 4))
        simulated = simulate_posterior_predictive(
            self.corpus, self.n_topics, self.priors, trace, seed=draw_seed(context.rng)
        )
        fit = self._fit(context.rng, draws=trace.sizes["draw"])
        states = [
            State(self.corpus, self.n_topics, self.priors, z, y)
            for chain in zip(fit.word_topic_draws, fit.tag_topic_draws, strict=True)
            for z, y in zip(*chain, strict=True)
        ]
        ours, theirs = {}, {}
        for name, tokens, variable, predictive in (
            ("word repeated", self.corpus.words, "w", State.next_word),
            ("tag repeated", self.corpus.tags, "x", State.next_tag),
        ):
            if len(tokens):
                chances = np.array([predictive(state)[tokens.documents, tokens.ids] for state in states])
                ours[name] = (context.rng.random(chances.shape) < chances).reshape(_CHAINS, -1, len(tokens))
                theirs[name] = simulated[variable] == tokens.ids
        return compare_posteriors(Draws("fast", ours), Draws("PyMC's simulation", theirs), context.level)

    def _nuts(self, context: Context) -> "DataTree":
        from kensan.reference.jtm.simulation import sample_posterior

        seed, draws = draw_seed(context.rng), 6000 if context.thorough else 2000
        if self._trace is None:
            self._trace = sample_posterior(
                self.corpus, self.n_topics, self.priors, draws=draws, chains=_CHAINS, seed=seed
            )
        return self._trace

    def _fit(self, rng: np.random.Generator, draws: int, **options: Any) -> TopicFit:
        model = fixed_model(self.n_topics, self.priors)
        options |= {"burn_in": 200, "thin": 5, "chains": _CHAINS, "keep_assignments": True}
        return fitted(model, self.corpus, 200 + 5 * draws, rng, **options)


def prior_predictive(context: Context) -> Result:
    """PyMC generates each possible corpus as often as ``fast``'s joint, summed over z and y, says."""
    from kensan.reference.jtm.simulation import simulate_prior

    priors = Priors(0.4, np.array([0.3, 0.5]), np.array([0.7, 0.4]))
    outcomes = list(product(range(2), repeat=4))  # one document of two words and two tags, with two topics
    corpora = [Corpus.from_ids([ids[:2]], [ids[2:]], n_word_types=2, n_tag_types=2) for ids in outcomes]
    chances = np.exp(
        [
            logsumexp([State(corpus, 2, priors, topics[:2], topics[2:]).log_joint() for topics in outcomes])
            for corpus in corpora
        ]
    )
    draws = 10_000 if context.thorough else 2000
    simulated = simulate_prior(corpora[0], 2, priors, draws=draws, seed=draw_seed(context.rng))
    tokens = np.concatenate([simulated["prior_predictive"][name] for name in ("w", "x")], axis=-1)
    hits = (tokens[..., None, :] == outcomes).all(axis=-1)
    return compare_posteriors(
        Draws("PyMC's simulation", {"corpus": hits}), Exact("fast", {"corpus": chances}), context.level
    )
