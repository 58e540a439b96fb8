"""Checks of what a fit reports about its topics."""

import numpy as np

from kensan.fast.jtm.model import JointTopicModel
from kensan.reference.jtm.collapsed import estimates, log_joint
from kensan.reference.jtm.summaries import coherence, matched_similarities
from kensan.validation.core.checks import Context
from kensan.validation.core.results import Result
from kensan.validation.jtm.adapter import fitted
from kensan.validation.jtm.agreement.corpora import simulated
from kensan.validation.jtm.agreement.values import compare_values


def summaries(context: Context) -> Result:
    corpus, n_topics = simulated(context.rng, 30, 200, 12), 4
    # Unequal priors keep types with equal counts from tying in rank.
    model = JointTopicModel(n_topics, 0.2, *(context.rng.uniform(0.1, 0.2, size) for size in (200, 12)))
    fit = fitted(model, corpus, 10, context.rng, chains=3)
    z, y = map(np.array, zip(*((state.word_topics, state.tag_topics) for state in fit.states), strict=True))
    _, phi, psi = estimates(corpus, n_topics, fit.priors, z, y)
    best = int(np.argmax(log_joint(corpus, n_topics, fit.priors, z, y)))
    top_words, top_tags = (np.argsort(-topics[best])[:, :8] for topics in (phi, psi))
    similarities = [matched_similarities(phi[best], other) for other in np.delete(phi, best, axis=0)]
    return compare_values(
        "Top words and tags, coherence and stability are the reference's, for the best chain",
        {
            "phi": (fit.phi, phi[best]),
            "top word": (fit.top_words(8)["word"], top_words.ravel()),
            "top tag": (fit.top_tags(8)["tag"], top_tags.ravel()),
            "1 + coherence": (1 + fit.coherence(8), [1 + coherence(top, corpus.words) for top in top_words]),
            "stability": (fit.stability()["stability"], np.mean(similarities, axis=0)),
        },
    )


def diagnostics(context: Context) -> Result:
    """A lone chain gets its R-hat from its two halves."""
    from arviz_stats.base import array_stats

    corpus, model = simulated(context.rng, 10, 8, 4), JointTopicModel(3, 0.5, 0.4, 0.6)
    quantities = {}
    for chains in (1, 2, 3):
        fit = fitted(model, corpus, 80, context.rng, chains=chains, keep_assignments=True)
        trace = log_joint(corpus, model.n_topics, fit.priors, fit.word_topic_draws, fit.tag_topic_draws)
        found = fit.diagnostics().loc["log_joint"]
        # Ranks would turn rounding into a visible difference, so they are taken of fast's own trace.
        ranked = fit.traces["log_joint"]
        right = {
            "mean": trace.mean(),
            "r_hat": array_stats.rhat(ranked.reshape(max(chains, 2), -1)),
            "ess_bulk": array_stats.ess(ranked, method="bulk"),
            "ess_tail": array_stats.ess(ranked, method="tail", prob=0.05),
        }
        quantities[f"log joint of {chains} chains"] = ranked, trace
        quantities |= {f"{name} of {chains} chains": (found[name], value) for name, value in right.items()}
    return compare_values("R-hat and ESS are ArviZ's, over every chain", quantities)
