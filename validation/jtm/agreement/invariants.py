"""What must hold of ``fast`` on any corpus, tried on corpora that Hypothesis makes up."""

from itertools import pairwise
from math import log
from typing import Any

import numpy as np
from hypothesis import strategies as st
from scipy.special import entr

from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.priors import PRIOR_NAMES, Concentration, Priors
from kensan.reference.jtm import collapsed
from kensan.reference.jtm.gibbs import conditional
from kensan.validation.core.checks import Check
from kensan.validation.core.gaps import require
from kensan.validation.core.properties import property_check
from kensan.validation.jtm.adapter import VARIANTS, fitted, fixed_model
from kensan.validation.jtm.agreement.values import ROUNDING, require_equal
from kensan.validation.jtm.strategies import AssignedCorpus, corpora, states

#: A state, the options that force one code path, and a seed.
type Case = tuple[AssignedCorpus, dict[str, Any], int]


def counts_are_conserved(case: Case) -> None:
    """The traces come from the sampler's working tables, and the reference's from a fresh count."""
    (corpus, n_topics, priors, *_), options, seed = case
    model = fixed_model(n_topics, priors)
    fit = fitted(model, corpus, 6, seed, burn_in=1, thin=2, keep_assignments=True, **options)
    kept = collapsed.counts(corpus, n_topics, fit.word_topic_draws, fit.tag_topic_draws)
    last = collapsed.counts(corpus, n_topics, fit.state.word_topics, fit.state.tag_topics)
    shares = kept.doc_topic.sum(axis=-2) / (len(corpus.words) + len(corpus.tags))
    frequencies = np.bincount(corpus.words.ids, minlength=corpus.words.n_types)
    require_equal(
        {
            "log joint": (fit.traces["log_joint"], collapsed.log_joint_of_counts(kept, priors)),
            "log likelihood of the words": (
                fit.traces["word_log_likelihood"],
                collapsed.log_evidence(kept.topic_word, priors.beta),
            ),
            "1 + topic_entropy": (1 + fit.traces["topic_entropy"], 1 + entr(shares).sum(axis=-1)),
            "length": (fit.state.doc_topic.sum(axis=1), corpus.words.lengths + corpus.tags.lengths),
            "frequency": (fit.state.topic_word.sum(axis=0), frequencies),
            **{name: (getattr(fit.state, name), table) for name, table in last._asdict().items()},
        }
    )


def conditional_is_a_ratio_of_joints(case: Case) -> None:
    (corpus, n_topics, priors, z, y), options, seed = case
    i = seed % (len(z) + len(y))
    candidates = np.tile(np.concatenate([z, y]), (n_topics, 1))
    candidates[:, i] = np.arange(n_topics)
    joints = np.array(
        [
            State(corpus, n_topics, priors, *np.split(topics, [len(z)])).log_joint(options["kernel"])
            for topics in candidates
        ]
    )
    doc_topic, topic_word, topic_tag = collapsed.counts(corpus, n_topics, z, y)
    tokens, topics, table, prior, i = (
        (corpus.words, z, topic_word, priors.beta, i)
        if i < len(z)
        else (corpus.tags, y, topic_tag, priors.gamma, i - len(z))
    )
    d, w, beta = tokens.documents[i], tokens.ids[i], np.full(tokens.n_types, prior)
    doc_topic[d, topics[i]] -= 1
    table[topics[i], w] -= 1
    p = conditional(doc_topic[d], table[:, w], table.sum(axis=1), priors.alpha, beta[w], beta.sum())
    require_equal({"log conditional": (joints - np.logaddexp.reduce(joints), np.log(p))})


def labels_do_not_matter(case: Case) -> None:
    (corpus, n_topics, priors, z, y), options, seed = case
    rng = np.random.default_rng(seed)
    topic, word, tag = map(rng.permutation, (n_topics, corpus.words.n_types, corpus.tags.n_types))

    def renamed(tokens: Tokens, names: np.ndarray) -> Tokens:
        return Tokens(names[tokens.ids], tokens.offsets, tokens.vocabulary)

    def moved(prior: Concentration, names: np.ndarray) -> Concentration:
        return np.asarray(prior)[np.argsort(names)] if np.ndim(prior) else prior

    before = State(*case[0])
    after = State(
        Corpus(renamed(corpus.words, word), renamed(corpus.tags, tag)),
        n_topics,
        Priors(moved(priors.alpha, topic), moved(priors.beta, word), moved(priors.gamma, tag)),
        topic[z],
        topic[y],
    )
    require_equal(
        {
            "log joint": (after.log_joint(options["kernel"]), before.log_joint(options["kernel"])),
            "next_word": (after.next_word()[:, word], before.next_word()),
            "next_tag": (after.next_tag()[:, tag], before.next_tag()),
        }
    )


def order_does_not_matter(case: Case) -> None:
    """Shuffle the documents and the tokens within each, and let words and tags change places."""
    (corpus, n_topics, priors, z, y), options, seed = case
    rng = np.random.default_rng(seed)
    documents = rng.permutation(corpus.n_documents)

    def shuffled(tokens: Tokens, topics: np.ndarray) -> tuple[Tokens, np.ndarray]:
        order = np.argsort(np.argsort(documents)[tokens.documents] + rng.random(len(tokens)))
        offsets = np.append(0, tokens.lengths[documents].cumsum())
        return Tokens(tokens.ids[order], offsets, tokens.vocabulary), topics[order]

    (words, z), (tags, y) = shuffled(corpus.words, z), shuffled(corpus.tags, y)
    before = State(*case[0])
    after = State(Corpus(tags, words), n_topics, Priors(priors.alpha, priors.gamma, priors.beta), y, z)
    require_equal(
        {
            "log joint": (after.log_joint(options["kernel"]), before.log_joint(options["kernel"])),
            "next_word": (after.next_tag(), before.next_word(documents)),
            "next_tag": (after.next_word(), before.next_tag(documents)),
        }
    )


def no_tags_is_lda(case: Case) -> None:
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
    require_equal(
        {
            "log joint": ([lda.log_joint(options["kernel"]), jtm.log_joint(options["kernel"])], [joint] * 2),
            "topics after a sweep": tuple(s.sweep(seed, **options).state.word_topics for s in (jtm, lda)),
        }
    )


def estimates_are_on_the_simplex(case: Case) -> None:
    state, (theta, phi, psi) = State(*case[0]), collapsed.estimates(*case[0])
    for name, ours, right in (
        ("theta", state.theta, theta),
        ("phi", state.phi, phi),
        ("psi", state.psi, psi),
        ("next_word", state.next_word(), theta @ phi),
        ("next_tag", state.next_tag(), theta @ psi),
    ):
        require_equal({name: (ours, right)})
        if ours.size:
            require(ours.min() > 0, f"{name} has an entry of {ours.min()}")
            require_equal({f"sum of {name}": (ours.sum(axis=1), np.ones(len(ours)))})


def an_update_never_lowers_the_joint(case: Case) -> None:
    state, options, _ = case
    updated, right = State(*state).update_priors(options["kernel"]), collapsed.update_priors(*state)
    before = float(collapsed.log_joint(*state))
    for name in PRIOR_NAMES:
        priors = Priors(**vars(state.priors) | {name: getattr(updated, name)})
        after = float(collapsed.log_joint(*state._replace(priors=priors)))
        require(
            after >= before - ROUNDING * max(1.0, abs(before)),
            f"updating {name} took the log joint from {before} to {after}",
        )
    require_equal({name: (getattr(updated, name), getattr(right, name)) for name in PRIOR_NAMES})


def checks() -> list[Check]:
    def cases(
        corpus: st.SearchStrategy[Corpus] | None = None, max_topics: int = 5
    ) -> st.SearchStrategy[Case]:
        options = st.sampled_from([options for _, options in VARIANTS])
        return st.tuples(states(corpus, max_topics=max_topics), options, st.integers(0, 2**31))

    return [
        property_check(f"jtm.{name}", claim, strategy, holds)
        for name, claim, strategy, holds in (
            (
                "property.counts",
                "After any sweeps the tables count every token once",
                cases(max_topics=40),  # past the width of a vector register
                counts_are_conserved,
            ),
            (
                "property.conditional",
                "The conditional is the ratio of joints",
                cases(),
                conditional_is_a_ratio_of_joints,
            ),
            (
                "property.relabelling",
                "Renumbering topics and types changes nothing",
                cases(),
                labels_do_not_matter,
            ),
            (
                "property.reordering",
                "Reordering documents and tokens changes nothing",
                cases(),
                order_does_not_matter,
            ),
            ("property.lda", "Without tags the model is LDA", cases(corpora(tags=False)), no_tags_is_lda),
            (
                "property.simplex",
                "Estimates and predictives are the reference's, and on the simplex",
                cases(),
                estimates_are_on_the_simplex,
            ),
            (
                "priors.ascent",
                "A prior update is Minka's step, and never lowers the log joint",
                cases(),
                an_update_never_lowers_the_joint,
            ),
        )
    ]
