"""One posterior of a topic model by several accounts, as quantities that ignore the topics' labels."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm

from kensan.fast.jtm.model import JointTopicModel
from kensan.inputs.corpus import Corpus, Tokens, as_corpus
from kensan.inputs.errors import InputError
from kensan.inputs.priors import Priors
from kensan.reference.jtm.collapsed import Counts, Parameters, log_joint_of_counts
from kensan.reference.jtm.enumeration import enumerate_partitions, enumerate_posterior
from kensan.reference.jtm.gibbs import draw_parameters
from kensan.reference.jtm.models import explicit_model
from kensan.reference.jtm.simulation import sample_posterior
from kensan.validation.core.checks import Context
from kensan.validation.core.draws import Accounts, Sampled, read_draws
from kensan.validation.core.model import Comparer
from kensan.validation.core.posteriors import compare_posteriors
from kensan.validation.core.results import Verdict
from kensan.validation.jtm.adapter import draw_seed, fitted, fixed_model
from kensan.validation.jtm.conformance.forms import ImpossibleDrawError, counts_of
from kensan.validation.jtm.problem import Problem
from kensan.validation.jtm.tasks import TASKS
from kensan.validation.protocol.replies import MalformedError

#: The most numbers in one draw: every one is kept for tens of thousands of draws.
MAX_ENTRIES = 2000


def pymc_model(model: JointTopicModel, corpus: Corpus) -> pm.Model:
    return explicit_model(*_problem(model, corpus).parts)


def compare(model: JointTopicModel, corpus: Corpus, *, draws: Any, context: Context) -> Accounts:
    problem = _problem(model, corpus)
    _require_comparable(problem)
    given = by_fast(problem, context) if draws is None else read_draws(draws, _shapes(problem))
    ours = label_free(problem, given, context.rng)
    others = [label_free(problem, by_nuts(problem, context), context.rng)]
    with suppress(InputError):  # too many states
        others.append(label_free(problem, by_enumeration(problem, context), context.rng))
    level = context.level / len(others)
    results = {theirs.name: compare_posteriors(ours, theirs, level) for theirs in others}
    if len(others) > 1 and results["PyMC"].verdict is not Verdict.PASS:
        # Small priors defeat NUTS, which says nothing of the draws under test.
        nuts = compare_posteriors(others[0], others[1], level)
        if nuts.verdict is not Verdict.PASS:
            results["PyMC"] = replace(results["PyMC"], verdict=Verdict.DECLINED, summary=nuts.summary)
    return Accounts([ours, *others], results)


COMPARER = Comparer(JointTopicModel, pymc_model, compare)


def assignments(name: str, word_topics: Any, tag_topics: Any) -> Sampled:
    return Sampled(name, {"word_topics": word_topics, "tag_topics": tag_topics})


def by_fast(problem: Problem, context: Context, **options: Any) -> Sampled:
    options |= {"burn_in": 200, "thin": 5, "chains": 4, "keep_assignments": True}
    model, sweeps = fixed_model(problem.n_topics, problem.priors), 200 + 10 * _n_draws(context)
    fit = fitted(model, problem.corpus, sweeps, context.rng, **options)
    return assignments("fast", fit.word_topic_draws, fit.tag_topic_draws)


def by_nuts(problem: Problem, context: Context) -> Sampled:
    trace = sample_posterior(*problem.parts, draws=_n_draws(context), seed=draw_seed(context.rng))
    return read_draws(trace, _shapes(problem), "PyMC")


def by_enumeration(problem: Problem, context: Context) -> Sampled:
    """Independent draws from the exact posterior."""
    exact = (enumerate_posterior if np.ndim(problem.priors.alpha) else enumerate_partitions)(*problem.parts)
    states = context.rng.choice(len(exact.probabilities), (4, 4 * _n_draws(context)), p=exact.probabilities)
    return assignments("enumeration", exact.word_topics[states], exact.tag_topics[states])


def label_free(problem: Problem, draws: Sampled, rng: np.random.Generator) -> Sampled:
    """theta phi, theta psi, theta thetaᵀ for each pair of documents, and two log densities.

    The draws may take any of the protocol's forms. Whatever they lack is drawn given what they hold.
    That fresh noise could hide a chain that does not move, but the log joint of the counts cannot.
    """
    chains, length = next(iter(draws.quantities.values())).shape[:2]
    flat: Any = {name: np.concatenate(values) for name, values in draws.quantities.items()}
    try:
        flat = TASKS["jtm.sample"](problem.request("jtm.sample", draws=chains * length), flat)
        tables = counts_of(problem, flat, rng)
    except (MalformedError, ImpossibleDrawError) as fault:
        raise InputError(f"These are not draws of this model: {str(fault).rstrip('.')}.") from None
    theta, phi, psi = Parameters(**flat) if "theta" in flat else draw_parameters(tables, problem.priors, rng)
    first, second = np.triu_indices(problem.corpus.n_documents)
    quantities = {
        "log_joint": log_joint_of_counts(tables, problem.priors),
        "topic_overlap": (theta @ theta.mT)[:, first, second],
    }
    for kind, tokens, topics in (("word", problem.corpus.words, phi), ("tag", problem.corpus.tags, psi)):
        if len(tokens) and tokens.n_types > 1:  # a lone type is certain, and would show only rounding
            quantities[f"next_{kind}"] = predictive = theta @ topics
            with np.errstate(divide="ignore"):
                logs = np.log(predictive[:, tokens.documents, tokens.ids])
            quantities[f"{kind}_log_likelihood"] = logs.sum(axis=1)
    by_chain = {name: each.reshape(chains, length, *each.shape[1:]) for name, each in quantities.items()}
    return replace(draws, quantities=by_chain)


def _problem(model: JointTopicModel, corpus: Corpus) -> Problem:
    """Words or tags that the corpus lacks are no part of it, whatever their vocabulary and prior."""
    sides = {"beta": as_corpus(corpus).words, "gamma": corpus.tags}
    used = ["alpha", *(name for name, tokens in sides.items() if len(tokens))]
    if len(used) == 1:
        raise InputError("The corpus has no words and no tags.")
    if missing := " and ".join(name for name in used if name in model.learned):
        raise InputError(f"A learned prior has no counterpart in PyMC. Give a value to {missing}.")
    corpus = Corpus(*(side if len(side) else Tokens.empty(corpus.n_documents) for side in sides.values()))
    priors = Priors(**dict.fromkeys(sides, 1.0) | {name: getattr(model, name) for name in used})
    priors.check_sizes(model.n_topics, corpus.words.n_types, corpus.tags.n_types)
    return Problem(corpus, model.n_topics, priors)


def _require_comparable(problem: Problem) -> None:
    corpus, n_topics, n_tokens = problem.corpus, problem.n_topics, len(problem.types)
    if n_topics < 2 or n_tokens < 2:
        raise InputError("With one topic, or one token, any draws would agree. Use two or more of each.")
    width = corpus.n_documents + corpus.words.n_types + corpus.tags.n_types
    if (entries := max(n_topics * n_tokens, max(n_topics, corpus.n_documents) * width)) > MAX_ENTRIES:
        raise InputError(
            f"A draw would hold {entries:,} numbers, and compare takes up to {MAX_ENTRIES:,}. Use fewer "
            "documents, types or topics, or check the whole corpus with validate(corpus=...)."
        )


def _shapes(problem: Problem) -> dict[str, tuple[int, ...]]:
    """The variables of the three forms, but for those that would be empty."""
    tables = [table.shape for table in problem.counts(np.zeros(len(problem.types), int))]
    shapes = {"word_topics": (len(problem.corpus.words),), "tag_topics": (len(problem.corpus.tags),)}
    shapes |= zip(Counts._fields + Parameters._fields, 2 * tables, strict=True)
    return {name: shape for name, shape in shapes.items() if 0 not in shape}


def _n_draws(context: Context) -> int:
    return 6000 if context.thorough else 2000
