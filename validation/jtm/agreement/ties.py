"""Ties every oracle of the reference to PyMC's own log density, with no sampling."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax
from scipy.stats import dirichlet

from kensan.fast.jtm.state import State
from kensan.inputs.parameters import Array
from kensan.reference.jtm import collapsed, gibbs
from kensan.reference.jtm.collapsed import Counts, Parameters, with_priors
from kensan.reference.jtm.enumeration import enumerate_partitions, enumerate_posterior
from kensan.reference.jtm.models import explicit_model, marginal_model
from kensan.reference.jtm.new_documents import completion_log_likelihood, expected_theta
from kensan.reference.jtm.simulation import evidence_slopes, log_density
from kensan.validation.core.checks import Context
from kensan.validation.core.results import Result
from kensan.validation.jtm.agreement.values import Quantities, compare_values
from kensan.validation.jtm.problem import Problem


def enumeration(problem: Problem, context: Context) -> Result:
    exact, joint = enumerate_posterior(*problem.parts), _joints(problem, _states(problem), context.rng)
    quantities: Quantities = {"log posterior": (np.log(exact.probabilities), log_softmax(joint))}
    quantities["log evidence"] = exact.log_evidence, logsumexp(joint)
    return compare_values(f"The enumerated posterior is PyMC's in all {len(joint)} states", quantities)


def partitions(problem: Problem, context: Context) -> Result:
    problem = replace(problem, priors=replace(problem.priors, alpha=0.7))
    exact, states = enumerate_partitions(*problem.parts), _states(problem)
    ours, joint = np.hstack([exact.word_topics, exact.tag_topics]), _joints(problem, states, context.rng)
    # States make the same partition if the same pairs of tokens share a topic in them.
    alike = (ours[:, None, :, None] == ours[:, None, None]) == (states[:, :, None] == states[:, None])
    quantities: Quantities = {"posterior": (exact.probabilities, alike.all(axis=(2, 3)) @ softmax(joint))}
    quantities["log evidence"] = exact.log_evidence, logsumexp(joint)
    return compare_values(f"Each of the {len(ours)} partitions weighs what its states do in PyMC", quantities)


def summed_out(problem: Problem, context: Context) -> Result:
    """sum over z, y of p(theta, phi, psi, z, y, W, X) = p(theta, phi, psi) p(W, X | theta, phi, psi)."""
    point, corpus = _any_parameters(problem, context.rng), problem.corpus
    total = logsumexp([_explicit(problem, point._asdict(), topics) for topics in _states(problem)])
    priors = vars(problem.priors).values()
    prior = sum(dirichlet.logpdf(rows.T, a).sum() for rows, a in zip(point, priors, strict=True))
    sides = (corpus.words, point.phi), (corpus.tags, point.psi)
    likelihood = sum(completion_log_likelihood(tokens, point.theta, topics).sum() for tokens, topics in sides)
    density = log_density(marginal_model(*problem.parts))(point._asdict())
    return compare_values(
        "The model that NUTS samples, and the held-out score, are the explicit one with z and y summed out",
        {"log density": (density, total), "log likelihood": (likelihood, total - prior)},
    )


def conditional(problem: Problem, context: Context) -> Result:
    """Given the masses pi, the joint gains a factor: their Dirichlet density given the assignments."""
    corpus, n_topics, priors = problem.parts
    topics, quantities = context.rng.integers(n_topics, size=len(problem.types)), {}
    for i, (d, is_tag) in enumerate(zip(problem.documents, problem.is_tag.tolist(), strict=True)):
        candidates = np.tile(topics, (n_topics, 1))
        candidates[:, i] = range(n_topics)
        joint = _joints(problem, candidates, context.rng)
        tables, beta = with_priors(problem.counts(candidates), priors)[1 + is_tag]
        w, in_document = problem.types[i] - is_tag * corpus.words.n_types, problem.counts(candidates)[0][:, d]
        beta = np.asarray(beta)
        # Each count is least in a candidate that puts the token elsewhere.
        own = in_document.min(axis=0), tables[..., w].min(axis=0)
        for n_blocks in (1, 2):
            member = np.arange(tables.shape[-1])[:, None] % n_blocks == np.arange(n_blocks)
            b, masses = w % n_blocks, context.rng.dirichlet(np.ones(n_blocks), n_topics)
            totals, beta_totals = tables @ member, beta @ member
            factor = [sum(map(dirichlet.logpdf, masses, shapes)) for shapes in totals + beta_totals]
            total = totals[..., b].min(axis=0)
            p = gibbs.conditional(*own, total, priors.alpha, beta[w], beta_totals[b], masses[:, b])
            quantities[f"conditional of token {i} in {n_blocks} block(s)"] = p, softmax(joint + factor)
    return compare_values("The reference's conditional is the ratio of PyMC's joints", quantities)


def fixed_point(problem: Problem, context: Context) -> Result:
    """PyMC's density holds each p as p^(count + prior - 1), so count + prior = 1 + p dlogp/dp.

    Minka's step multiplies a_c by gain_c / cost, and the evidence has the slope gain_c - cost in a_c.
    An empty column has no gain, so the last topic is left unused, as some types are.
    """
    topics = context.rng.integers(problem.n_topics - 1, size=len(problem.types))
    point, model = _any_parameters(problem, context.rng)._asdict(), explicit_model(*problem.parts)
    quantities: Quantities = {}
    for name, (table, prior) in zip(point, with_priors(problem.counts(topics), problem.priors), strict=True):
        counted = 1 + point[name] * log_density(model, name)(point | _named(problem, topics))
        quantities[f"counts + prior of {name}"] = table + prior, counted
        for form, given in (("vector", prior), ("shared", 0.7)):
            a = np.full(table.shape[1], given)
            slopes = evidence_slopes(np.rint(counted - prior).astype(int), a)
            stepped = a * (1 - slopes / slopes[table.sum(axis=0).argmin()])
            right = np.clip(stepped if np.ndim(given) else stepped.mean(), *collapsed.PRIOR_RANGE)
            quantities[f"{form} prior of {name}"] = collapsed.fixed_point_step(table, given), right
    return compare_values("The counts and the fixed-point step follow from PyMC's gradients", quantities)


def new_documents(problem: Problem, context: Context) -> Result:
    """With phi and psi given, only theta is divided out of PyMC's density."""
    point, states, alpha = _any_parameters(problem, context.rng), _states(problem), problem.priors.alpha
    shapes = problem.counts(states).doc_topic + alpha
    joint = [
        _explicit(problem, point._asdict(), topics) - sum(map(dirichlet.logpdf, point.theta, rows))
        for topics, rows in zip(states, shapes, strict=True)
    ]
    means = np.average(shapes / shapes.sum(axis=-1, keepdims=True), axis=0, weights=softmax(joint))
    return compare_values(
        "The enumerated theta of a new document is PyMC's, given phi and psi",
        {"theta": (expected_theta(problem.corpus, alpha, point.phi, point.psi), means)},
    )


def formulas(problem: Problem, context: Context) -> Result:
    quantities: Quantities = {}
    for number, topics in enumerate(context.rng.integers(problem.n_topics, size=(10, len(problem.types)))):
        given = *problem.parts, topics[~problem.is_tag], topics[problem.is_tag]
        state, reference = State(*given), collapsed.estimates(*given)
        joint = _collapse(problem, topics, context.rng)
        quantities[f"log joint in state {number}"] = state.log_joint(), joint
        for name, shapes in _posteriors(problem, problem.counts(topics)).items():
            mean = np.array([dirichlet.mean(row) for row in shapes])
            quantities[f"state {number}: {name}"] = getattr(state, name), mean
            quantities[f"state {number}: the reference's {name}"] = getattr(reference, name), mean
    return compare_values("The log joint and the estimates are PyMC's", quantities)


def _collapse(problem: Problem, topics: Array, rng: np.random.Generator) -> float:
    """PyMC's log p(W, X, Z, Y). By Bayes' rule::

        p(W, X, Z, Y) = p(theta, phi, psi, W, X, Z, Y) / p(theta, phi, psi | W, X, Z, Y)

    at any theta, phi and psi. The divisor is taken to be a Dirichlet for each row; were that wrong, the
    ratio would change with the random point at which it is taken.
    """
    point, posteriors = _any_parameters(problem, rng)._asdict(), _posteriors(problem, problem.counts(topics))
    divisor = sum(sum(map(dirichlet.logpdf, point[name], shapes)) for name, shapes in posteriors.items())
    return _explicit(problem, point, topics) - divisor


def _joints(problem: Problem, states: Array, rng: np.random.Generator) -> Array:
    return np.array([_collapse(problem, topics, rng) for topics in states])


def _posteriors(problem: Problem, tables: Counts) -> dict[str, Array]:
    """The Dirichlet shapes of the rows of each parameter that PyMC's model has."""
    pairs = zip(Parameters._fields, with_priors(tables, problem.priors), strict=True)
    return {name: table + prior for name, (table, prior) in pairs if table.any()}


def _explicit(problem: Problem, point: Mapping[str, Array], topics: Array) -> float:
    return float(_density(problem)({**point, **_named(problem, topics)}))


_density = lru_cache(1)(lambda problem: log_density(explicit_model(*problem.parts)))


def _named(problem: Problem, topics: Array) -> dict[str, Array]:
    return {"z": topics[~problem.is_tag], "y": topics[problem.is_tag]}


def _states(problem: Problem) -> Array:
    """Every assignment, in dictionary order."""
    return np.array(list(np.ndindex((problem.n_topics,) * len(problem.types))))


def _any_parameters(problem: Problem, rng: np.random.Generator) -> Parameters:
    tables = problem.counts(np.zeros(len(problem.types), int))
    return Parameters(*(rng.dirichlet(np.ones(table.shape[1]), len(table)) for table in tables))
