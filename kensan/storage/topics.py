"""A topic fit as settings and arrays. Assignments are in the corpus's token order, whatever the kernel."""

import json
import logging
from contextlib import suppress
from typing import Any

import numpy as np

from kensan.fast.jtm.model import TopicFit
from kensan.fast.jtm.priors.log_joint import TRACE_NAMES
from kensan.inputs.corpus import Tokens
from kensan.inputs.memory import available_bytes
from kensan.inputs.readers.corpora import FileCorpus
from kensan.inputs.readers.layouts import CorpusLayout
from kensan.storage.container import Arrays

_SAMPLER: dict[str, tuple[str, ...]] = {
    "alpha": ("topic",),
    "beta": ("word",),
    "gamma": ("tag",),
    "word_topics": ("chain", "word_token"),
    "tag_topics": ("chain", "tag_token"),
    "traces": ("chain", "draw", "trace"),
    "word_topic_draws": ("chain", "draw", "kept_word_token"),
    "tag_topic_draws": ("chain", "draw", "kept_tag_token"),
}
DIMENSIONS = _SAMPLER | {
    "word": ("word",),
    "word_ids": ("word_token",),
    "word_offsets": ("document_boundary",),
    "tag": ("tag",),
    "tag_ids": ("tag_token",),
    "tag_offsets": ("document_boundary",),
    "trace": ("trace",),
    "phi": ("topic", "word"),
    "psi": ("topic", "tag"),
}


_log = logging.getLogger(__name__)


def to_state(fit: TopicFit, estimates: bool) -> tuple[dict[str, Any], Arrays]:
    settings = fit.to_arrays()
    arrays = {name: np.asarray(settings.pop(name)) for name in _SAMPLER}
    arrays["trace"] = np.array(TRACE_NAMES, object)
    for side, tokens in ("word", fit.corpus.words), ("tag", fit.corpus.tags):
        # netCDF's strings hold neither numbers nor NUL, so a vocabulary with such types is spelled in JSON.
        in_json = not all(isinstance(token, str) and token.isprintable() for token in tokens.vocabulary)
        settings[f"{side}_labels_in_json"] = in_json
        arrays[side] = np.array([json.dumps(t) if in_json else t for t in tokens.vocabulary], object)
        arrays[f"{side}_ids"], arrays[f"{side}_offsets"] = tokens.ids, tokens.offsets
    return settings, arrays | (_estimates(fit) if estimates and fit.finished else {})


def _estimates(fit: TopicFit) -> dict[str, Any]:
    """For other programs to read. Kensan works them out again, so they are never worth losing the fit for."""
    n_entries = fit.model.n_topics * (fit.corpus.words.n_types + fit.corpus.tags.n_types)
    with suppress(MemoryError):
        if 24 * n_entries < available_bytes():
            return {"phi": fit.phi.astype(np.float32), "psi": fit.psi.astype(np.float32)}
    _log.warning("There is no memory for phi and psi, so the model is saved without them. It is still whole.")
    return {}


def from_state(settings: dict[str, Any], arrays: Arrays, layout: CorpusLayout) -> TopicFit:
    def tokens(side: str) -> Tokens:
        labels = arrays[side].tolist()
        vocabulary = map(json.loads, labels) if settings[f"{side}_labels_in_json"] else labels
        return Tokens(arrays[f"{side}_ids"], arrays[f"{side}_offsets"], tuple(vocabulary))

    corpus = FileCorpus(tokens("word"), tokens("tag"), layout)
    return TopicFit.from_arrays(corpus, settings | {name: arrays[name] for name in _SAMPLER})
