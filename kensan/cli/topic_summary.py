"""What ``kensan fit topics`` and ``kensan predict`` say about a topic model."""

import math
from typing import Any

import numpy as np
import pandas as pd

from kensan.cli.summary import Figures, Summary, new_figure
from kensan.fast.jtm.convergence import MIN_DRAWS
from kensan.fast.jtm.model import TopicFit
from kensan.inputs.parameters import Array
from kensan.inputs.readers.corpora import FileCorpus
from kensan.storage.predicting import topic_shares

_TOP_WORDS, _TOP_TAGS, _PLOTTED_TOPICS = 10, 3, 20
_R_HAT_LIMIT = 1.05


def summarise(fit: TopicFit, corpus: FileCorpus, source: str) -> Summary:
    words, tags = corpus.words, corpus.tags
    facts: dict[str, Any] = {
        "documents": corpus.n_documents,
        "words": len(words),
        "word_types": words.n_types,
        "tags": len(tags),
        "tag_types": tags.n_types,
        "sweeps": fit.sweeps_done,
        "chains": fit.settings.chains,
        "log_joint": float(fit.state.log_joint()),
        "alpha": float(fit.priors.alpha),
        "beta": float(fit.priors.beta),
    }
    if len(tags):
        facts["gamma"] = float(fit.priors.gamma)
    notes = [] if fit.finished else [f"Stopped after {fit.sweeps_done} of {fit.settings.sweeps} sweeps."]
    if fit.traces["log_joint"].shape[1] >= MIN_DRAWS:
        r_hat = float(fit.diagnostics()["r_hat"].max())
        if math.isfinite(r_hat):
            facts["largest_r_hat"] = r_hat
        if r_hat > _R_HAT_LIMIT:
            notes.append(_unsettled(fit.settings.chains))
    topics = _topics(fit)
    return Summary(
        f"{fit.model.n_topics} topic{'s' * (fit.model.n_topics > 1)} in {source}",
        facts,
        {"topics": topics},
        notes,
        rows=lambda: topic_shares(corpus, fit.theta),
        figures=lambda: _figures(fit, topics),
    )


def _unsettled(chains: int) -> str:
    cause = "The chains differ, as is usual on real text" if chains > 1 else "The chain is still drifting"
    check = "Trust the topics of high stability" if chains > 1 else "--chains 4 shows which topics are stable"
    return f"{cause} (R-hat is above {_R_HAT_LIMIT}). {check}, and more --sweeps may improve the fit."


def _topics(fit: TopicFit) -> pd.DataFrame:
    """A row for each topic, largest first."""
    sizes = fit.state.doc_topic.sum(axis=0)
    columns: dict[str, Any] = {"topic": np.arange(len(sizes)), "share": sizes / sizes.sum()}
    if fit.corpus.words.n_types > 1:
        columns["coherence"] = fit.coherence(_TOP_WORDS)
    if fit.settings.chains > 1:
        columns["stability"] = fit.stability()["stability"].to_numpy()
    columns["top_words"] = _held(fit.top_words(_TOP_WORDS), "word", fit.state.topic_word)
    if len(fit.corpus.tags):
        columns["top_tags"] = _held(fit.top_tags(_TOP_TAGS), "tag", fit.state.topic_tag)
    return pd.DataFrame(columns).sort_values("share", ascending=False, kind="stable")


def _held(top: pd.DataFrame, kind: str, counts: Array) -> list[list[str]]:
    """Each topic's top types, but not those that rank only because it holds so few."""
    n_held = np.count_nonzero(counts, axis=1)
    return [types.tolist()[: n_held[topic]] for topic, types in top.groupby("topic")[kind]]


def _figures(fit: TopicFit, topics: pd.DataFrame) -> Figures:
    from kensan.validation.reports.page import plot_text

    shown = topics.head(_PLOTTED_TOPICS)
    top = fit.top_words(_TOP_WORDS).set_index("topic")
    figure, panels = new_figure(len(shown), columns=4, height=2.3)
    for axes, topic in zip(panels, shown.itertuples(), strict=True):
        words = top.loc[[topic.topic]].head(len(topic.top_words))
        labels = [plot_text(str(word)[:20]) for word in words["word"]]
        axes.barh(range(len(words)), words["probability"], tick_label=labels or None)
        axes.set(title=f"Topic {topic.topic} ({topic.share:.0%})", ylim=(_TOP_WORDS - 0.5, -0.7))
        axes.locator_params("x", nbins=3)
    yield figure, f"The probabilities of the top words of the {len(shown)} largest topics."

    if fit.traces["log_joint"].size:
        figure, (axes,) = new_figure(1, height=2.8)
        axes.plot(fit.settings.kept(range(fit.sweeps_done)), fit.traces["log_joint"].T, linewidth=0.8)
        axes.set(xlabel="sweep", ylabel="log joint")
        yield figure, "The log joint of each chain after burn-in. It should be level."


def prediction_figures(answers: pd.DataFrame) -> Figures:
    shares = answers.filter(like="topic_").mean().nlargest(_PLOTTED_TOPICS)
    figure, (axes,) = new_figure(1, height=2.8)
    axes.bar(shares.index.str.removeprefix("topic_"), shares)
    axes.set(xlabel="topic", ylabel="mean share")
    yield figure, "The largest topics in these documents."
