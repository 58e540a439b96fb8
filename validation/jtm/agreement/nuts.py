"""Checks of ``fast``'s posterior and predictives against draws from the PyMC models."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from scipy.special import logsumexp

from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.reference.jtm import gibbs
from kensan.reference.jtm.simulation import simulate_posterior_predictive, simulate_prior
from kensan.validation.core.checks import Context
from kensan.validation.core.draws import Exact, Sampled
from kensan.validation.core.posteriors import compare_posteriors
from kensan.validation.core.results import Result
from kensan.validation.jtm.adapter import draw_seed
from kensan.validation.jtm.agreement.comparing import (
    assignments,
    by_enumeration,
    by_fast,
    by_nuts,
    label_free,
)
from kensan.validation.jtm.problem import Problem

#: The checks on one problem share one NUTS run, seeded by whichever of them runs first.
type Runs = dict[Problem, Sampled]


def posterior(runs: Runs, problem: Problem, part: str, options: dict[str, Any], context: Context) -> Result:
    """Compare the label-free quantities whose names hold `part`, fitting with these options."""
    ours = by_fast(problem, context, **options)
    return _compare(problem, ours, _nuts(runs, problem, context), context, part)


def _compare(problem: Problem, ours: Sampled, theirs: Sampled, context: Context, part: str = "") -> Result:
    ours, theirs = (
        replace(draws, quantities={name: values for name, values in draws.quantities.items() if part in name})
        for draws in (label_free(problem, draws, context.rng) for draws in (ours, theirs))
    )
    return compare_posteriors(ours, theirs, context.level)


def posterior_predictive(runs: Runs, problem: Problem, context: Context) -> Result:
    """How often replicated data repeat the real data: by PyMC, and from ``fast``'s next word and tag."""
    z, y = (topics[:, ::8] for topics in by_fast(problem, context).quantities.values())
    states = [State(*problem.parts, z[index], y[index]) for index in np.ndindex(z.shape[:2])]
    parameters = _nuts(runs, problem, context).quantities
    simulated = simulate_posterior_predictive(*problem.parts, parameters, seed=draw_seed(context.rng))
    ours, theirs = {}, {}
    for name, tokens, variable, predictive in (
        ("word repeated", problem.corpus.words, "w", State.next_word),
        ("tag repeated", problem.corpus.tags, "x", State.next_tag),
    ):
        if len(tokens):
            chances = np.array([predictive(state)[tokens.documents, tokens.ids] for state in states])
            ours[name] = (context.rng.random(chances.shape) < chances).reshape(len(z), -1, len(tokens))
            theirs[name] = simulated[variable] == tokens.ids
    return compare_posteriors(Sampled("fast", ours), Sampled("PyMC's simulation", theirs), context.level)


def _nuts(runs: Runs, problem: Problem, context: Context) -> Sampled:
    if problem not in runs:
        runs[problem] = by_nuts(problem, context)
    return runs[problem]


def plain_sampler(problem: Problem, name: str, options: dict[str, Any], context: Context) -> Result:
    """A sweep of the reference against the enumerated posterior, which is PyMC's in every state."""
    sweep, start = getattr(gibbs, name), np.split(np.zeros(len(problem.types)), [len(problem.corpus.words)])
    chain = [start]
    for _ in range(8000):
        chain.append(sweep(*problem.parts, *chain[-1], context.rng, **options))
    z, y = (np.array([topics[100:]]) for topics in zip(*chain, strict=True))
    ours = assignments(f"The reference's {name}", z, y)
    return _compare(problem, ours, by_enumeration(problem, context), context)


def prior_predictive(context: Context) -> Result:
    """PyMC generates each possible corpus as often as ``fast``'s joint, summed over z and y, says."""
    priors = Priors(0.4, np.array([0.3, 0.5]), np.array([0.7, 0.4]))
    outcomes = list(product(range(2), repeat=4))  # one document of two words and two tags, with two topics
    corpora = [Corpus.from_ids([ids[:2]], [ids[2:]], n_word_types=2, n_tag_types=2) for ids in outcomes]
    joints = [[State(corpus, 2, priors, z[:2], z[2:]).log_joint() for z in outcomes] for corpus in corpora]
    exact = Exact("fast", {"corpus": np.exp(logsumexp(joints, axis=1))})
    draws = 10_000 if context.thorough else 2000
    simulated = simulate_prior(corpora[0], 2, priors, draws=draws, seed=draw_seed(context.rng))
    tokens = np.concatenate([simulated["prior_predictive"][name] for name in ("w", "x")], axis=-1)
    hits = (tokens[..., None, :] == outcomes).all(axis=-1)
    return compare_posteriors(Sampled("PyMC's simulation", {"corpus": hits}), exact, context.level)
