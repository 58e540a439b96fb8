"""Mistakes in the Gibbs step, each as the switches that it throws on the plain sampler."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kensan.inputs.priors import PRIOR_NAMES
from kensan.validation.core.variants import Variant
from kensan.validation.jtm.mutants import gibbs
from kensan.validation.jtm.mutants.gibbs import ALL_TABLES, DOCUMENTS, TOTALS, TYPES, Sampler
from kensan.validation.jtm.oracle import right_answer
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Request

STALE_FOR_WORKER = "each worker kept its own copy of the topics' counts for a sweep"

type Switches = Callable[[Sampler], dict[str, Any]] | dict[str, Any]


def with_switches(switches: Switches, request: Request) -> dict[str, Any]:
    if "seed" not in request:
        return right_answer(request)
    sampler = Sampler.of(Problem.from_request(request))
    return sampler._replace(**(switches(sampler) if callable(switches) else switches)).sample(request)


def switched(name: str, description: str, switches: Switches, **flags: bool) -> Variant:
    return Variant(name, description, partial(with_switches, switches), **flags)


def mis_scaled(prior: str, factor: float) -> str:
    return f"{prior} were too {'large' if factor > 1 else 'small'}"


def _with_prior_scaled(prior: str, factor: float, request: Request) -> dict[str, Any]:
    scale = factor if "seed" in request else 1
    return with_switches({}, request | {prior: np.multiply(request[prior], scale).tolist()})


def _with_estimates(request: Request) -> dict[str, Any]:
    reply = with_switches({}, request)
    if request["task"] != "jtm.sample":
        return reply
    return right_answer(request | reply | {"task": "jtm.estimates"})


def _left_in(tables: int) -> dict[str, Any]:
    return {"left_in": (tables, tables)}


def _stale(tables: int, refreshed: int = gibbs.AFTER_SWEEP) -> dict[str, Any]:
    return {"stale": tables, "refreshed": refreshed}


def _stale_worker(s: Sampler, from_tokens: int = 0) -> dict[str, Any]:
    return _stale(TYPES | TOTALS, gibbs.AFTER_OTHER_WORKER) if len(s.types) > from_tokens else {}


def _totals(s: Sampler, n_word_types: int | None = None, n_tag_types: int | None = None) -> dict[str, Any]:
    """V beta and S gamma with another V or S."""
    right = np.array([s.n_word_types, len(s.type_prior) - s.n_word_types])
    wrong = np.array([n_word_types or right[0], n_tag_types or right[1]])
    return {"total_prior": s.total_prior * wrong / np.maximum(right, 1)}


def _type_priors(s: Sampler, change: Callable[[Any, Any], tuple[Any, Any]]) -> dict[str, Any]:
    beta, gamma = np.split(s.type_prior.copy(), [s.n_word_types])
    beta[:], gamma[:] = change(beta, gamma)
    return {"type_prior": np.concatenate([beta, gamma]), "total_prior": np.array([beta.sum(), gamma.sum()])}


def _first_components(s: Sampler) -> dict[str, Any]:
    alpha = np.full_like(s.alpha, s.alpha[0])
    return {"alpha": alpha} | _type_priors(s, lambda beta, gamma: (beta[:1].copy(), gamma[:1].copy()))


def _own_total(s: Sampler) -> dict[str, Any]:
    return {"total_prior": _first_components(s)["total_prior"]}


def _all_but_last_words(s: Sampler) -> dict[str, Any]:
    runs = 2 * s.documents + s.streams
    return {"redrawn": (s.streams == 1) | (np.diff(runs, append=-1) == 0)}


def _first_256_tokens(s: Sampler) -> dict[str, Any]:
    return {"redrawn": np.arange(len(s.documents)) - np.searchsorted(s.documents, s.documents) < 256}


_STEP_MISTAKES: tuple[tuple[str, str, Switches], ...] = (
    ("token-not-removed", "the token stayed in the counts while it was redrawn", _left_in(ALL_TABLES)),
    ("word-not-removed", "a word stayed in the counts while it was redrawn", {"left_in": (ALL_TABLES, 0)}),
    ("tag-not-removed", "a tag stayed in the counts while it was redrawn", {"left_in": (0, ALL_TABLES)}),
    ("left-in-document", "the token stayed in its document's count N_dk", _left_in(DOCUMENTS)),
    ("left-in-type", "the token stayed in its type's count N_kv", _left_in(TYPES)),
    ("left-in-total", "the token stayed in the topic's total N_k", _left_in(TOTALS)),
    ("word-left-in-total", "a word stayed in the topic's total N_k", {"left_in": (TOTALS, 0)}),
    (
        "total-only-grows",
        "N_k were never decremented, or left out of the denominator",
        {"totals_shrink": False},
    ),
    ("k-beta", "the denominator used K*beta, not V*beta", lambda s: _totals(s, len(s.alpha))),
    ("bare-beta", "the denominator used beta, not V*beta", lambda s: _totals(s, 1)),
    ("k-gamma", "the tags' denominator used K*gamma, not S*gamma", lambda s: _totals(s, None, len(s.alpha))),
    ("bare-gamma", "the tags' denominator used gamma, not S*gamma", lambda s: _totals(s, None, 1)),
    (
        "v-for-s",
        "the tags' denominator used V*gamma, not S*gamma",
        lambda s: _totals(s, None, s.n_word_types),
    ),
    (
        "tags-include-words",
        "the tag vocabulary included the words",
        lambda s: _totals(s, None, len(s.type_prior)),
    ),
    (
        "beta-for-gamma",
        "the tags used beta, not gamma",
        lambda s: _type_priors(s, lambda b, _: (b, b.mean())),
    ),
    ("words-ignore-tags", "the words' step left out the document's tags, M_dk", {"other_stream": (0.0, 1.0)}),
    ("tags-ignore-words", "the tags' step left out the document's words, N_dk", {"other_stream": (1.0, 0.0)}),
    ("theta-not-shared", "words and tags each had a theta of their own", {"other_stream": (0.0, 0.0)}),
    (
        "alpha-as-total",
        "alpha were the total, not each topic's share",
        lambda s: {"alpha": s.alpha / len(s.alpha)},
    ),
    (
        "stale-document",
        "the topics' counts were updated only after each document",
        _stale(TYPES | TOTALS, gibbs.AFTER_DOCUMENT),
    ),
    ("stale-sweep", "the topics' counts were updated only after each sweep", _stale(TYPES | TOTALS)),
    ("stale-totals", "the totals N_k were updated only after each sweep", _stale(TOTALS)),
    (
        "document-at-once",
        "a document's tokens were all drawn at once",
        _stale(ALL_TABLES, gibbs.AFTER_DOCUMENT),
    ),
    ("sweep-at-once", "a sweep's tokens were all drawn at once", _stale(ALL_TABLES)),
    ("stale-worker", STALE_FOR_WORKER, _stale_worker),
    ("restored-under-old", "the counts were restored under the old topic", _stale(ALL_TABLES, gibbs.NEVER)),
    (
        "cache-not-reset",
        "cached weights (N_dk + alpha) / (N_k + V*beta) were not reset between documents",
        {"cache": gibbs.ALL_TERMS},
    ),
    (
        "sparse-cache-not-reset",
        "a sparse sampler's cached coefficients were not reset between documents",
        {"cache": gibbs.SEEN_TYPES},
    ),
    ("last-topic-unreachable", "the last topic could never be drawn", {"unreachable_topics": 1}),
    ("argmax", "the likeliest topic were taken instead of a draw", {"argmax": True}),
    ("frozen", "the new topic were never stored", {"sweep_chance": 0.0}),
    ("tags-not-redrawn", "the tags were never redrawn", lambda s: {"redrawn": s.streams == 0}),
    ("last-word-skipped", "the last word of each document were skipped", _all_but_last_words),
    ("small-pool", "the whole run reused a small pool of uniform numbers", {"pool_size": 1024}),
    ("first-component", "a vector prior's first component were used for all", _first_components),
    ("first-component-total", "a vector prior's total were its first component times its length", _own_total),
)

#: The mistakes that show on tiny corpora, and so can be recognised by running them there.
STEP_MUTANTS = (
    *(switched(*mistake) for mistake in _STEP_MISTAKES),
    Variant(
        "estimates-as-draws", "theta, phi and psi were estimates from the counts, not draws", _with_estimates
    ),
)

PRIOR_MUTANTS = tuple(
    Variant(
        f"{prior}-off-{percent}%",
        mis_scaled(prior, 1 + percent / 100),
        partial(_with_prior_scaled, prior, 1 + percent / 100),
        needs_thorough=percent == 1,
    )
    for percent in (5, 1)
    for prior in PRIOR_NAMES
)

SCALE_MUTANTS = (
    switched("long-documents-cut", "only the start of a long document were redrawn", _first_256_tokens),
    *(
        switched(f"{name}-in-a-byte", "a count overflowed its integer type", {"in_a_byte": table})
        for name, table in (("documents", DOCUMENTS), ("types", TYPES), ("totals", TOTALS))
    ),
    switched("stale-worker-at-scale", STALE_FOR_WORKER, partial(_stale_worker, from_tokens=10_000)),
    switched(
        "large-pool",
        "a sweep reused a fixed pool of uniform numbers",
        {"pool_size": 2**17, "pool_refilled": True},
    ),
)
