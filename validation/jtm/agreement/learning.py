"""Checks of where the prior updates lead, and of how a fit applies them."""

import numpy as np

from kensan.fast.jtm.driver import LEARNING_INTERVAL, LEARNING_STEPS
from kensan.fast.jtm.model import JointTopicModel
from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Corpus
from kensan.inputs.parameters import Array
from kensan.inputs.priors import PRIOR_NAMES, Concentration, Priors
from kensan.reference.jtm.collapsed import Counts, counts, fixed_point_step, log_evidence
from kensan.validation.core.checks import Context
from kensan.validation.core.results import Result
from kensan.validation.jtm.adapter import finished, fitted
from kensan.validation.jtm.agreement.corpora import simulated
from kensan.validation.jtm.agreement.values import compare_values

#: An optimiser sees only values, and near a maximum these change with the square of the distance:
#: a log joint good to 1e-12 locates it to about 1e-6.
_OPTIMISER_TOLERANCE = 1e-4
_MAX_STEPS = 2000


def maximise(table: Array, start: Concentration) -> Concentration:
    """The prior at which a general optimiser, knowing no fixed point, finds the reference's joint highest."""
    from scipy.optimize import minimize

    def prior(logs: Array) -> Concentration:
        return np.exp(logs).reshape(np.shape(start))[()]

    def loss(logs: Array) -> Array:
        return -log_evidence(table, prior(logs))

    return prior(minimize(loss, np.log(start).ravel(), jac="3-point", tol=1e-7).x)


def fixed_point(vectors: bool, context: Context) -> Result:
    corpus, n_topics, z, y = _overdispersed(context.rng)
    sizes = n_topics, corpus.words.n_types, corpus.tags.n_types
    start = priors = Priors(*(np.ones(size) if vectors else 1.0 for size in sizes))
    for _ in range(_MAX_STEPS):
        previous, priors = priors, State(corpus, n_topics, priors, z, y).update_priors()
        if all(np.allclose(getattr(priors, n), getattr(previous, n), 1e-8, 0) for n in PRIOR_NAMES):
            break
    tables = zip(PRIOR_NAMES, counts(corpus, n_topics, z, y), strict=True)
    found = {name: (getattr(priors, name), maximise(table, getattr(start, name))) for name, table in tables}
    claim = "Repeated updates reach the maximum that a general optimiser finds"
    return compare_values(claim, found, _OPTIMISER_TOLERANCE)


def _overdispersed(rng: np.random.Generator) -> tuple[Corpus, int, Array, Array]:
    """Assignments whose rows all differ far more than chance, so that every maximum is interior."""
    n_topics = 4

    def favouring(favourites: Array, size: int) -> Array:
        loyal = rng.random(favourites.shape) < 0.6
        return np.where(loyal, favourites, rng.integers(size, size=favourites.shape))

    lengths = rng.integers(2, 20, (2, 40))
    z, y = (favouring(np.repeat(np.arange(40) % n_topics, side), n_topics) for side in lengths)
    words, tags = (
        [ids.tolist() for ids in np.split(favouring(topics % size, size), side.cumsum()[:-1])]
        for topics, size, side in ((z, 5, lengths[0]), (y, 3, lengths[1]))
    )
    return Corpus.from_ids(words, tags, n_word_types=5, n_tag_types=3), n_topics, z, y


def burn_in(context: Context) -> Result:
    """End a fit on its first update: the priors must then be the reference's steps on all chains' tables."""
    corpus, n_topics = simulated(context.rng, 40, 30, 7), 5
    quantities = {}
    for given in ((None, "vector", 0.3), ("vector", 0.2, None), (0.4, None, "vector")):
        model = JointTopicModel(n_topics, *given)
        fit = fitted(model, corpus, LEARNING_INTERVAL, context.rng, burn_in=LEARNING_INTERVAL, chains=3)
        by_chain = (counts(corpus, n_topics, state.word_topics, state.tag_topics) for state in fit.states)
        pooled = Counts(*map(np.concatenate, zip(*by_chain, strict=True)))
        later = finished(fit.resume(3 * LEARNING_INTERVAL, progress=False))
        for name, table, choice in zip(PRIOR_NAMES, pooled, given, strict=True):
            prior = getattr(model.starting_priors(corpus), name)
            for _ in range(0 if isinstance(choice, float) else LEARNING_STEPS):
                prior = fixed_point_step(table, prior)
            right = choice if isinstance(choice, float) else prior
            quantities[f"{name}={choice!r} after burn-in"] = getattr(fit.priors, name), right
            quantities[f"{name}={choice!r} later"] = getattr(later.priors, name), right
    return compare_values(
        "A fit learns the priors left out from all chains together, and freezes them after burn-in",
        quantities,
    )
