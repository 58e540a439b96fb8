"""Answers the ``jtm.*`` requests of the protocol with :mod:`kensan.fast`, through its public API."""

from typing import Any

import numpy as np

from kensan.fast.jtm.model import JointTopicModel, TopicFit
from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.validation.jtm.problem import Problem
from kensan.validation.jtm.tasks import TASKS
from kensan.validation.protocol.messages import Request

#: Every code path that a fit can take, as a name and the options of :func:`answer` that force it on.
VARIANTS: tuple[tuple[str, dict[str, Any]], ...] = (
    ("dense", {"kernel": "dense"}),
    ("sparse", {"kernel": "sparse"}),
    ("dense_blocks", {"kernel": "dense", "blocks": 2}),
    ("sparse_blocks", {"kernel": "sparse", "blocks": 3}),
)


def fitted(
    model: JointTopicModel, corpus: Corpus, sweeps: int, seed: int | np.random.Generator, **options: Any
) -> TopicFit:
    """A quiet fit that ran to its end. From a generator, its seed is drawn."""
    seed = draw_seed(seed) if isinstance(seed, np.random.Generator) else seed
    return finished(model.fit(corpus, sweeps, seed=seed, progress=False, **options))


def finished(fit: TopicFit) -> TopicFit:
    """A fit absorbs Ctrl-C and returns its work so far, but here that must stop the whole run."""
    if not fit.finished:
        raise KeyboardInterrupt
    return fit


def fixed_model(n_topics: int, priors: Priors) -> JointTopicModel:
    return JointTopicModel(n_topics, priors.alpha, priors.beta, priors.gamma)


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def answer(request: Request, *, kernel: str = "auto", blocks: int = 1) -> dict[str, Any]:
    task = request["task"]
    if task not in TASKS:
        return {"unsupported": f"{task} is not a task of the joint topic model"}
    corpus, n_topics, priors = Problem.from_request({**request, "tags": request.get("tags") or None}).parts
    if task == "jtm.sample":
        burn_in, thin = request["burn_in"], request["thin"]
        options = {"burn_in": burn_in, "thin": thin, "kernel": kernel, "blocks": blocks}
        model, sweeps = fixed_model(n_topics, priors), burn_in + request["draws"] * thin
        fit = fitted(model, corpus, sweeps, request["seed"], keep_assignments=True, **options)
        return {"word_topics": fit.word_topic_draws[0], "tag_topics": fit.tag_topic_draws[0]}

    state = State(corpus, n_topics, priors, request["word_topics"], request.get("tag_topics", ()))
    if task == "jtm.advance":
        for _ in range(request["sweeps"]):
            state = state.sweep(request["seed"], kernel, blocks).state
        return {"word_topics": state.word_topics, "tag_topics": state.tag_topics}
    if task == "jtm.log_joint":
        return {"value": state.log_joint(kernel)}
    if task == "jtm.estimates":
        return {"theta": state.theta, "phi": state.phi, "psi": state.psi}
    return dict(vars(state.update_priors(kernel)))
