"""Checks of what a fitted model says about new documents."""

from functools import partial

import numpy as np

from kensan.fast.jtm.model import JointTopicModel, TopicFit
from kensan.inputs.corpus import Corpus
from kensan.reference.jtm.collapsed import Parameters, estimates
from kensan.reference.jtm.new_documents import completion_log_likelihood, expected_theta
from kensan.validation.core.checks import Context
from kensan.validation.core.draws import Exact, Sampled
from kensan.validation.core.posteriors import compare_posteriors
from kensan.validation.core.results import Result
from kensan.validation.jtm.adapter import draw_seed, fitted
from kensan.validation.jtm.agreement.corpora import simulated
from kensan.validation.jtm.agreement.values import Quantities, compare_values

_documents = partial(Corpus.from_ids, n_word_types=6, n_tag_types=4)
#: Words and tags, words alone, tags alone, and nothing.
_NEW = _documents([[0, 3], [5, 1, 1], [], []], [[2], [], [0, 3], []])
#: Each seed gives one independent estimate.
_SEEDS = 1500


def _trained(n_topics: int, rng: np.random.Generator) -> tuple[TopicFit, Parameters]:
    """A fit in which lopsided priors weigh as well as counts, beside the reference's estimates."""
    corpus = simulated(rng, 20, 6, 4)
    model = JointTopicModel(n_topics, rng.uniform(0.5, 3, n_topics) / n_topics, rng.uniform(1, 6, 6), 1.5)
    fit = fitted(model, corpus, 10, rng)
    return fit, estimates(corpus, n_topics, fit.priors, fit.state.word_topics, fit.state.tag_topics)


def inference(n_topics: int, context: Context) -> Result:
    fit, (_, phi, psi) = _trained(n_topics, context.rng)
    theta = [fit.infer(_NEW, 200, seed=draw_seed(context.rng)).theta for _ in range(_SEEDS)]
    exact = Exact("enumeration", {"theta": expected_theta(_NEW, fit.priors.alpha, phi, psi)})
    return compare_posteriors(Sampled("fast", {"theta": [theta]}), exact, context.level)


def held_out(context: Context) -> Result:
    """With one word and one tag held out of a document, their estimated probabilities are unbiased."""
    fit, (_, phi, psi) = _trained(3, context.rng)
    held = _documents([[1], [1], [4], [0]], [[2], [0], [3], [1]])
    scores = [fit.held_out(held, _NEW, 200, seed=draw_seed(context.rng)) for _ in range(_SEEDS)]
    theta = expected_theta(_NEW, fit.priors.alpha, phi, psi)
    ours, exact = {}, {}
    for kind, topics in (("word", phi), ("tag", psi)):
        name, side = f"likelihood of the {kind}", f"{kind}s"
        ours[name] = np.exp([[getattr(score, side).by_document for score in scores]])
        exact[name] = np.exp(completion_log_likelihood(getattr(held, side), theta, topics))
    return compare_posteriors(Sampled("fast", ours), Exact("enumeration", exact), context.level)


def scores(context: Context) -> Result:
    fit, (_, phi, psi) = _trained(5, context.rng)
    given, held = simulated(context.rng, 9, 6, 4), simulated(context.rng, 9, 8, 5)
    seed = draw_seed(context.rng)
    found, theta = fit.held_out(held, given, seed=seed), fit.infer(given, seed=seed).theta
    quantities: Quantities = {}
    for kind, topics in (("words", phi), ("tags", psi)):
        score, tokens = getattr(found, kind), getattr(held, kind)
        known = tokens.ids < topics.shape[1]
        right = completion_log_likelihood(tokens.keep(known), theta, topics)
        quantities |= {
            f"log likelihood of the {kind} by document": (score.by_document, right),
            f"log likelihood of the {kind}": (score.log_likelihood, right.sum()),
            f"perplexity of the {kind}": (score.perplexity, np.exp(-right.sum() / known.sum())),
            f"unseen {kind}": (score.unseen, np.sum(~known)),
        }
    # A document's only word is either given, or scored with nothing to go on.
    single = _documents(context.rng.integers(6, size=(60, 1)).tolist())
    halves = fit.held_out(single, seed=seed).words
    blind = np.log(fit.priors.alpha / np.sum(fit.priors.alpha) @ phi[:, single.words.ids])
    quantities["log likelihood of a lone word"] = halves.by_document, blind * (halves.by_document != 0)
    n_scored = np.count_nonzero(halves.by_document)
    quantities["number of words held out"] = halves.n_tokens, np.clip(n_scored, 1, 59)
    return compare_values(
        "Held-out scores are the reference's, and no token helps to predict itself", quantities
    )


def tag_prediction(context: Context) -> Result:
    fit, (theta, phi, psi) = _trained(5, context.rng)
    new, seed = simulated(context.rng, 9, 6, 4), draw_seed(context.rng)
    inferred = fit.infer(_documents(new.words.to_lists()), seed=seed)
    next_tag = inferred.theta @ psi
    table = fit.predict_tags(new, n=3, seed=seed)
    tags, probabilities = (np.array(table[name].tolist()).reshape(-1, 3) for name in ("tag", "probability"))
    return compare_values(
        "Tags are ranked by theta psi from the words alone, and inference leaves the model as it was",
        {
            "probability by rank": (probabilities, -np.sort(-next_tag)[:, :3]),
            "probability of the tag named": (probabilities, np.take_along_axis(next_tag, tags, 1)),
            "document": (table["document"], np.repeat(range(9), 3)),
            "next_word": (inferred.next_word(), inferred.theta @ phi),
            "next_tag": (inferred.next_tag(), next_tag),
            "fitted theta": (fit.theta, theta),
            "fitted phi": (fit.phi, phi),
            "fitted psi": (fit.psi, psi),
        },
    )
