"""The ``jtm.*`` tasks, and how a reply to each is read. Tag fields may be left out where empty."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kensan.validation.protocol.messages import Fields, Reply, Request, Tasks
from kensan.validation.protocol.replies import (
    Axes,
    MalformedError,
    axes_like,
    describe_fields,
    first_entry,
    read_integers,
    read_reals,
)


def _sample(request: Request, reply: Fields) -> Reply:
    forms: dict[tuple[str, ...], Callable[[Request, Fields, Axes], Reply]] = {
        ("word_topics", "tag_topics"): _assignments,
        ("doc_topic", "topic_word", "topic_tag"): _counts,
        ("theta", "phi", "psi"): _parameters,
    }
    given = [form for form in forms if any(reply.get(name) is not None for name in form)]
    if len(given) != 1:
        choices = "; or ".join(", ".join(form) for form in forms)
        raise MalformedError(f"it must take exactly one form ({choices}), but {describe_fields(reply)}")
    return forms[given[0]](request, reply, [("draws", request["draws"])])


def _assignments(request: Request, reply: Fields, draws: Axes) -> Reply:
    n_topics = request["n_topics"]
    arrays = {
        name: read_integers(reply, name, [*draws, (tokens, sum(map(len, request[tokens])))])
        for name, tokens in (("word_topics", "words"), ("tag_topics", "tags"))
    }
    for name, topics in arrays.items():
        if topics.size and not 0 <= topics.min() <= topics.max() < n_topics:
            if topics.min() >= 1 and topics.max() == n_topics:
                raise MalformedError(
                    f"the topics in `{name}` look 1-based: they reach {n_topics} and are never 0. "
                    f"Indices start at 0, so they must run from 0 to {n_topics - 1}"
                )
            culprit = first_entry(name, topics, (topics < 0) | (topics >= n_topics))
            raise MalformedError(f"{culprit}, but topics run from 0 to {n_topics - 1}")
    return arrays


def _counts(request: Request, reply: Fields, draws: Axes) -> Reply:
    by_document, by_word, by_tag = _table_axes(request, draws)
    if reply.get("topic_tag") is None and not any(request["tags"]):
        reply = {**reply, "topic_tag": np.zeros([length for _, length in by_tag], np.int64)}
    return {
        "doc_topic": read_integers(reply, "doc_topic", by_document),
        "topic_word": read_integers(reply, "topic_word", by_word),
        "topic_tag": read_integers(reply, "topic_tag", by_tag),
    }


def _parameters(request: Request, reply: Fields, draws: Axes) -> Reply:
    axes = zip(("theta", "phi", "psi"), _table_axes(request, draws), strict=True)
    without_psi = request["n_tag_types"] and reply.get("psi") is None
    return {
        name: read_reals(reply, name, table) for name, table in axes if not (name == "psi" and without_psi)
    }


def _table_axes(request: Request, draws: Axes) -> tuple[Axes, Axes, Axes]:
    topics = ("topics", request["n_topics"])
    return (
        [*draws, ("documents", len(request["words"])), topics],
        [*draws, topics, ("word types", request["n_word_types"])],
        [*draws, topics, ("tag types", request["n_tag_types"])],
    )


def _log_joint(request: Request, reply: Fields) -> Reply:
    return {"value": read_reals(reply, "value", [])}


def _priors(request: Request, reply: Fields) -> Reply:
    if not request["n_tag_types"] or (reply.get("gamma") is None and not any(request["tags"])):
        reply = {**reply, "gamma": request["gamma"]}
    return {name: read_reals(reply, name, axes_like(request[name])) for name in ("alpha", "beta", "gamma")}


TASKS: Tasks = {
    "jtm.sample": _sample,
    "jtm.advance": partial(_assignments, draws=[]),
    "jtm.log_joint": _log_joint,
    "jtm.estimates": partial(_parameters, draws=[]),
    "jtm.update_priors": _priors,
}
