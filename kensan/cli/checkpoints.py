"""A topic fit that survives being killed."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kensan.fast.jtm.model import JointTopicModel, TopicFit
from kensan.inputs.corpus import Corpus
from kensan.inputs.errors import InputError
from kensan.storage.models import load, save

_log = logging.getLogger(__name__)


def fit_with_checkpoints(
    path: Path, model: JointTopicModel, corpus: Corpus, settings: dict[str, Any], **running: Any
) -> TopicFit:
    """Fit, saving to ``path`` now and then, on Ctrl-C and at the end; or go on from ``path``, if it exists.

    ``settings`` are the arguments of ``model.fit`` that decide the draws, and ``running`` are the others.
    """

    def checkpoint(fit: TopicFit) -> None:
        try:
            save(fit, path, estimates=False)
        except (InputError, MemoryError) as error:  # no reason to give up the sweeps so far
            _log.warning("%s The fit goes on without this checkpoint.", str(error) or "Out of memory.")

    if path.exists():
        saved = load(path)
        if not isinstance(saved, TopicFit) or not _is_same_job(saved, model, corpus, settings):
            raise InputError(
                f"{path} is the checkpoint of a fit with other data or settings. "
                "Repeat that fit to finish it, or delete the file."
            )
        _log.warning("Going on from sweep %d, in %s.", saved.sweeps_done, path)
        fit = replace(saved, corpus=corpus).resume(checkpoint=checkpoint, **running)
    else:
        fit = model.fit(corpus, checkpoint=checkpoint, **settings, **running)
    if fit.finished:
        checkpoint(fit)  # what follows takes more memory, and the system may kill the process for it
    else:
        save(fit, path)
    return fit


def _is_same_job(saved: TopicFit, model: JointTopicModel, corpus: Corpus, settings: dict[str, Any]) -> bool:
    pairs = (saved.model, model), (saved.corpus.words, corpus.words), (saved.corpus.tags, corpus.tags)
    return settings.items() <= vars(saved.settings).items() and all(
        np.array_equal(value, vars(new)[name]) if isinstance(value, np.ndarray) else value == vars(new)[name]
        for old, new in pairs
        for name, value in vars(old).items()
    )
