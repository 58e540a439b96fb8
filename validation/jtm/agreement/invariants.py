"""What must hold of ``fast`` on any corpus, tried on corpora that Hypothesis makes up."""

from itertools import pairwise
from math import log
from typing import Any, cast

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy
from scipy.special import entr

from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.parameters import Array
from kensan.inputs.priors import PRIOR_NAMES, Concentration, Priors
from kensan.reference.jtm import collapsed
from kensan.validation.core.checks import Check, Context
from kensan.validation.core.gaps import require
from kensan.validation.core.properties import property_check
from kensan.validation.core.results import Result
from kensan.validation.jtm.adapter import VARIANTS, fitted, fixed_model
from kensan.validation.jtm.agreement.replay import replay_from
from kensan.validation.jtm.agreement.values import ROUNDING, require_equal
from kensan.validation.jtm.strategies import AssignedCorpus, corpora, states

#: A state, the options that force one code path, and a seed.
type Example = tuple[AssignedCorpus, dict[str, Any], int]


def counts_are_conserved(case: Example) -> None:
    """The traces come from the sampler's working tables, and the reference's from a fresh count."""
    (corpus, n_topics, priors, *_), options, seed = case
    model = fixed_model(n_topics, priors)
    fit = fitted(model, corpus, 6, seed, burn_in=1, thin=2, keep_assignments=True, **options)
    kept = collapsed.counts(corpus, n_topics, fit.word_topic_draws, fit.tag_topic_draws)
    last = collapsed.counts(corpus, n_topics, fit.state.word_topics, fit.state.tag_topics)
    shares = kept.doc_topic.sum(axis=-2) / (len(corpus.words) + len(corpus.tags))
    frequencies = np.bincount(corpus.words.ids, minlength=corpus.words.n_types)
    of_words = collapsed.log_evidence(kept.topic_word, priors.beta)
    require_equal("log joint", fit.traces["log_joint"], collapsed.log_joint_of_counts(kept, priors))
    require_equal("log likelihood of the words", fit.traces["word_log_likelihood"], of_words)
    require_equal("1 + topic_entropy", 1 + fit.traces["topic_entropy"], 1 + entr(shares).sum(axis=-1))
    require_equal("length", fit.state.doc_topic.sum(axis=1), corpus.words.lengths + corpus.tags.lengths)
    require_equal("frequency", fit.state.topic_word.sum(axis=0), frequencies)
    for name, table in last._asdict().items():
        require_equal(name, getattr(fit.state, name), table)


def follows_the_conditional(context: Context) -> Result:
    """The compiled step itself, from any state at all. One small case says little, so they are pooled."""
    found: list[Example] = []
    corpus = corpora(max_documents=20, max_length=8)  # more documents than the step takes at once
    drawn = property_check("", "The step follows the conditional", _cases(corpus), found.append).run(context)
    starts = [(State(*state), options) for state, options, _ in found]
    return replay_from(starts, 40, context) if starts else cast(Result, drawn)


def labels_do_not_matter(case: Example) -> None:
    (corpus, n_topics, priors, z, y), options, seed = case
    rng = np.random.default_rng(seed)
    topic, word, tag = map(rng.permutation, (n_topics, corpus.words.n_types, corpus.tags.n_types))

    def renamed(tokens: Tokens, names: Array) -> Tokens:
        return Tokens(names[tokens.ids], tokens.offsets, tokens.vocabulary)

    def moved(prior: Concentration, names: Array) -> Concentration:
        return np.asarray(prior)[np.argsort(names)] if np.ndim(prior) else prior

    corpus = Corpus(renamed(corpus.words, word), renamed(corpus.tags, tag))
    priors = Priors(moved(priors.alpha, topic), moved(priors.beta, word), moved(priors.gamma, tag))
    before, after = State(*case[0]), State(corpus, n_topics, priors, topic[z], topic[y])
    require_equal("log joint", after.log_joint(options["kernel"]), before.log_joint(options["kernel"]))
    require_equal("next_word", after.next_word()[:, word], before.next_word())
    require_equal("next_tag", after.next_tag()[:, tag], before.next_tag())


def order_does_not_matter(case: Example) -> None:
    """Shuffle the documents and the tokens within each, and let words and tags change places."""
    (corpus, n_topics, priors, z, y), options, seed = case
    rng = np.random.default_rng(seed)
    documents = rng.permutation(corpus.n_documents)

    def shuffled(tokens: Tokens, topics: Array) -> tuple[Tokens, Array]:
        order = np.argsort(np.argsort(documents)[tokens.documents] + rng.random(len(tokens)))
        offsets = np.append(0, tokens.lengths[documents].cumsum())
        return Tokens(tokens.ids[order], offsets, tokens.vocabulary), topics[order]

    (words, z), (tags, y) = shuffled(corpus.words, z), shuffled(corpus.tags, y)
    before = State(*case[0])
    after = State(Corpus(tags, words), n_topics, Priors(priors.alpha, priors.gamma, priors.beta), y, z)
    require_equal("log joint", after.log_joint(options["kernel"]), before.log_joint(options["kernel"]))
    require_equal("next_word", after.next_tag(), before.next_word(documents))
    require_equal("next_tag", after.next_word(), before.next_tag(documents))


def no_tags_is_lda(case: Example) -> None:
    """LDA's joint by the chain rule: each word picks a topic, then a type, from two Pólya urns."""
    (corpus, n_topics, priors, z, y), options, seed = case
    if seed % 2:  # unlike log-gamma terms, the urns keep their digits under huge priors
        priors = Priors(1e4 * priors.alpha, 1e4 * priors.beta, priors.gamma)
    words, joint = corpus.words, 0.0
    type_urns = np.full((n_topics, words.n_types), priors.beta)
    for start, end in pairwise(words.offsets):
        topic_urn = np.full(n_topics, priors.alpha)
        for k, w in zip(z[start:end], words.ids[start:end], strict=True):
            joint += log(topic_urn[k] / topic_urn.sum()) + log(type_urns[k, w] / type_urns[k].sum())
            topic_urn[k] += 1
            type_urns[k, w] += 1
    lda = State(corpus, n_topics, priors, z, y)
    unused_tags = Corpus.from_ids(words.to_lists(), n_word_types=words.n_types, n_tag_types=3)
    jtm = State(unused_tags, n_topics, Priors(priors.alpha, priors.beta, 7.0), z, y)
    require_equal("log joint", [state.log_joint(options["kernel"]) for state in (lda, jtm)], [joint] * 2)
    require_equal("topics after a sweep", *(s.sweep(seed, **options).state.word_topics for s in (jtm, lda)))


def on_the_simplex(case: Example) -> None:
    state, (theta, phi, psi) = State(*case[0]), collapsed.estimates(*case[0])
    for name, ours, right in (
        ("theta", state.theta, theta),
        ("phi", state.phi, phi),
        ("psi", state.psi, psi),
        ("next_word", state.next_word(), theta @ phi),
        ("next_tag", state.next_tag(), theta @ psi),
    ):
        require_equal(name, ours, right)
        if ours.size:
            require(ours.min() > 0, f"{name} has an entry of {ours.min()}")
            require_equal(f"sum of {name}", ours.sum(axis=1), np.ones(len(ours)))


def updates_ascend(case: Example) -> None:
    state, options, _ = case
    updated, right = State(*state).update_priors(options["kernel"]), collapsed.update_priors(*state)
    before = float(collapsed.log_joint(*state))
    for name in PRIOR_NAMES:
        priors = Priors(**vars(state.priors) | {name: getattr(updated, name)})
        after = float(collapsed.log_joint(*state._replace(priors=priors)))
        least = before - ROUNDING * max(1.0, abs(before))
        require(after >= least, f"updating {name} took the log joint from {before} to {after}")
        require_equal(name, getattr(updated, name), getattr(right, name))


def _cases(corpus: SearchStrategy[Corpus] | None = None, max_topics: int = 5) -> SearchStrategy[Example]:
    options = st.sampled_from([options for _, options in VARIANTS])
    return st.tuples(states(corpus, max_topics=max_topics), options, st.integers(0, 2**31))


def checks() -> list[Check]:
    wide, untagged = _cases(max_topics=40), _cases(corpora(tags=False))  # 40 fill several vector registers
    properties = (
        ("property.counts", "After any sweeps the tables count every token once", wide, counts_are_conserved),
        ("property.relabelling", "Labels of topics and types do not matter", _cases(), labels_do_not_matter),
        ("property.reordering", "The order of the corpus does not matter", _cases(), order_does_not_matter),
        ("property.lda", "Without tags the model is LDA", untagged, no_tags_is_lda),
        ("property.simplex", "Estimates are the reference's, and on the simplex", _cases(), on_the_simplex),
        ("priors.ascent", "A prior's update is Minka's, and never goes down", _cases(), updates_ascend),
    )
    return [
        Check("jtm.property.conditional", follows_the_conditional, weight=1),
        *(property_check(f"jtm.{name}", claim, cases, holds) for name, claim, cases, holds in properties),
    ]
