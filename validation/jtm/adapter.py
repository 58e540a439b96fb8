"""Answers the ``jtm.*`` requests of the protocol with :mod:`kensan.fast`, through its public API."""

from typing import Any

from kensan.fast.jtm.model import JointTopicModel
from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import PRIOR_NAMES, Priors
from kensan.validation.protocol.messages import Request

#: Every code path that a fit can take, as a name and the options of :func:`answer` that force it on.
VARIANTS: tuple[tuple[str, dict[str, Any]], ...] = (
    ("dense", {"kernel": "dense"}),
    ("sparse", {"kernel": "sparse"}),
    ("dense_blocks", {"kernel": "dense", "blocks": 2}),
    ("sparse_blocks", {"kernel": "sparse", "blocks": 3}),
)


def answer(request: Request, *, kernel: str = "auto", blocks: int = 1) -> dict[str, Any]:
    task = request["task"]
    if task not in ("jtm.sample", "jtm.log_joint", "jtm.estimates", "jtm.update_priors"):
        return {"unsupported": f"{task} is not a task of the joint topic model"}
    corpus = Corpus.from_ids(
        request["words"],
        request.get("tags") or None,
        n_word_types=request["n_word_types"],
        n_tag_types=request["n_tag_types"],
    )
    priors = [request[name] for name in PRIOR_NAMES]
    if task == "jtm.sample":
        fit = JointTopicModel(request["n_topics"], *priors).fit(
            corpus,
            sweeps=request["burn_in"] + request["draws"] * request["thin"],
            burn_in=request["burn_in"],
            thin=request["thin"],
            seed=request["seed"],
            kernel=kernel,
            blocks=blocks,
            keep_assignments=True,
            progress=False,
        )
        if not fit.finished:
            raise KeyboardInterrupt  # a fit absorbs Ctrl-C, but here it must stop the whole run
        return {"word_topics": fit.word_topic_draws[0], "tag_topics": fit.tag_topic_draws[0]}

    topics = request["word_topics"], request.get("tag_topics", ())
    state = State(corpus, request["n_topics"], Priors(*priors), *topics)
    if task == "jtm.log_joint":
        return {"value": state.log_joint(kernel)}
    if task == "jtm.estimates":
        return {"theta": state.theta, "phi": state.phi, "psi": state.psi}
    updated = state.update_priors(kernel)
    return {name: getattr(updated, name) for name in PRIOR_NAMES}
