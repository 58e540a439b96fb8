"""Mistakes in the log joint, the estimates and the update of the priors, as variations on the reference."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln

from kensan.inputs.parameters import Array
from kensan.reference.jtm.collapsed import Counts, counts, fixed_point_step, log_evidence, row_means
from kensan.validation.core.variants import Variant
from kensan.validation.jtm.oracle import right_answer
from kensan.validation.jtm.problem import Problem
from kensan.validation.protocol.messages import Request


@dataclass(frozen=True)
class _State:
    """A request's counts and priors, the priors spread to vectors."""

    tables: Counts
    #: N_dk alone.
    doc_words: Array
    alpha: Array
    beta: Array
    right: dict[str, Any]


type _Change = Callable[[_State], dict[str, Any]]

FORMULA_MUTANTS: list[Variant] = []


def _answer(task: str, change: _Change, request: Request) -> dict[str, Any]:
    if "seed" in request:
        # Imported here so that diagnosing a formula does not load Numba.
        from kensan.validation.jtm.mutants.gibbs import Sampler

        return Sampler.of(Problem.from_request(request)).sample(request)
    right = right_answer(request)
    if request["task"] != task:
        return right
    problem = Problem.from_request(request)
    tables = counts(problem.corpus, problem.n_topics, request["word_topics"], request["tag_topics"])
    doc_words = np.zeros_like(tables.doc_topic)
    np.add.at(doc_words, (problem.corpus.words.documents, request["word_topics"]), 1)
    alpha = np.broadcast_to(problem.priors.alpha, problem.n_topics)
    beta = np.broadcast_to(problem.priors.beta, problem.corpus.words.n_types)
    changed = change(_State(tables, doc_words, alpha, beta, right))
    if "alpha" in changed and not np.ndim(request["alpha"]):
        changed["alpha"] = np.mean(changed["alpha"])
    return right | changed


def _mutant(task: str, name: str, description: str) -> Callable[[_Change], _Change]:
    """Lists the function below as a mutant, which changes the right reply to one task."""

    def listed(change: _Change) -> _Change:
        FORMULA_MUTANTS.append(Variant(name, description, partial(_answer, f"jtm.{task}", change)))
        return change

    return listed


@_mutant("log_joint", "joint-k-beta", "the log joint had K*beta, not V*beta, in the gamma function")
def _k_beta(s: _State) -> dict[str, Any]:
    sizes, k_beta = s.tables.topic_word.sum(axis=1), len(s.alpha) * s.beta.mean()
    error = gammaln(sizes + s.beta.sum()) - gammaln(s.beta.sum()) - gammaln(sizes + k_beta) + gammaln(k_beta)
    return {"value": s.right["value"] + error.sum()}


@_mutant("log_joint", "joint-constant-once", "log G(V*beta) were added once instead of K times")
def _constant_once(s: _State) -> dict[str, Any]:
    return {"value": s.right["value"] - (len(s.alpha) - 1) * gammaln(s.beta.sum())}


@_mutant("log_joint", "joint-factored", "p(Z, Y) were p(Z) p(Y), though they share theta")
def _factored(s: _State) -> dict[str, Any]:
    apart = log_evidence(s.doc_words, s.alpha) + log_evidence(s.tables.doc_topic - s.doc_words, s.alpha)
    return {"value": s.right["value"] - log_evidence(s.tables.doc_topic, s.alpha) + apart}


@_mutant("log_joint", "joint-without-z", "the log joint left out p(Z, Y)")
def _without_documents(s: _State) -> dict[str, Any]:
    return {"value": s.right["value"] - log_evidence(s.tables.doc_topic, s.alpha)}


def _gain(table: Array, a: Array) -> Array:
    return (digamma(table + a) - digamma(a)).sum(axis=0)


@_mutant(
    "update_priors",
    "update-recurrence",
    "the digamma recurrence were wrong for short documents of differing lengths",
)
def _short_documents(s: _State) -> dict[str, Any]:
    """The recurrence Ψ(x + 1) = Ψ(x) + 1 / x starts again from the shortest length at every new length."""
    lengths, repeats = np.unique(s.tables.doc_topic.sum(axis=1), return_counts=True)
    cost, running = 0.0, 0.0
    for length, previous, n in zip(lengths, [0, *lengths], repeats, strict=False):
        running *= length - previous <= 20
        running = running + digamma(length + s.alpha.sum()) - digamma(s.alpha.sum())
        cost += n * running
    return {"alpha": s.alpha * _gain(s.tables.doc_topic, s.alpha) / cost}


@_mutant("update_priors", "update-k-dropped", "the update of alpha lacked the factor K in its denominator")
def _k_dropped(s: _State) -> dict[str, Any]:
    return {"alpha": len(s.alpha) * s.right["alpha"]}


@_mutant("update_priors", "update-old-and-new", "the update of alpha mixed old and new values")
def _old_and_new(s: _State) -> dict[str, Any]:
    new_total = np.broadcast_to(s.right["alpha"], len(s.alpha)).sum()
    lengths = s.tables.doc_topic.sum(axis=1)
    return {"alpha": s.alpha * _gain(s.tables.doc_topic, s.alpha) / _gain(lengths, new_total)}


@_mutant("update_priors", "update-without-tags", "the update of alpha left out the tags")
def _alpha_from_words(s: _State) -> dict[str, Any]:
    return {"alpha": fixed_point_step(s.doc_words, s.alpha)}


@_mutant("estimates", "estimates-swapped", "the estimates swapped alpha and beta")
def _swapped(s: _State) -> dict[str, Any]:
    theta = row_means(s.tables.doc_topic, s.beta.mean())
    return {"theta": theta, "phi": row_means(s.tables.topic_word, s.alpha.mean())}


@_mutant("estimates", "theta-from-words", "theta were estimated from the words alone")
def _theta_from_words(s: _State) -> dict[str, Any]:
    return {"theta": row_means(s.doc_words, s.alpha)}


@_mutant("estimates", "theta-unsmoothed", "theta were estimated without its prior")
def _theta_unsmoothed(s: _State) -> dict[str, Any]:
    return {"theta": s.tables.doc_topic / np.maximum(s.tables.doc_topic.sum(axis=1, keepdims=True), 1)}
