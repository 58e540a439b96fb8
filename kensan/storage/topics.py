"""A topic fit as settings and arrays. Assignments are in the corpus's token order, whatever the kernel."""

import json
from typing import Any

import numpy as np

from kensan.fast.jtm.model import TopicFit
from kensan.fast.jtm.priors.log_joint import TRACE_NAMES
from kensan.inputs.corpus import Tokens
from kensan.inputs.readers.corpora import CorpusLayout, FileCorpus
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


def to_state(fit: TopicFit) -> tuple[dict[str, Any], Arrays]:
    settings = fit.to_arrays()
    arrays = {name: np.asarray(settings.pop(name)) for name in _SAMPLER}
    arrays["trace"] = np.array(TRACE_NAMES, object)
    for side, tokens in ("word", fit.corpus.words), ("tag", fit.corpus.tags):
        # netCDF's strings hold neither numbers nor NUL, so a vocabulary with such types is spelled in JSON.
        in_json = not all(isinstance(token, str) and token.isprintable() for token in tokens.vocabulary)
        settings[f"{side}_labels_in_json"] = in_json
        arrays[side] = np.array([json.dumps(t) if in_json else t for t in tokens.vocabulary], object)
        arrays[f"{side}_ids"], arrays[f"{side}_offsets"] = tokens.ids, tokens.offsets
    if fit.finished:  # for other programs to read; Kensan works them out again from the assignments
        arrays["phi"], arrays["psi"] = fit.phi.astype(np.float32), fit.psi.astype(np.float32)
    return settings, arrays


def from_state(settings: dict[str, Any], arrays: Arrays, layout: CorpusLayout) -> TopicFit:
    def tokens(side: str) -> Tokens:
        labels = arrays[side].tolist()
        vocabulary = map(json.loads, labels) if settings[f"{side}_labels_in_json"] else labels
        return Tokens(arrays[f"{side}_ids"], arrays[f"{side}_offsets"], tuple(vocabulary))

    corpus = FileCorpus(tokens("word"), tokens("tag"), layout)
    return TopicFit.from_arrays(corpus, settings | {name: arrays[name] for name in _SAMPLER})
