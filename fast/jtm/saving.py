"""A fit as plain arrays, numbers and strings, for saving without pickle."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from kensan.fast.jtm.driver import Snapshot
from kensan.fast.jtm.gibbs.chain import Draws
from kensan.fast.jtm.priors.log_joint import TRACE_NAMES
from kensan.fast.jtm.settings import Settings, check_problem, in_range
from kensan.fast.jtm.state import as_topics
from kensan.inputs.corpus import Corpus
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import whole_number
from kensan.inputs.priors import PRIOR_NAMES, Priors


def flatten(n_topics: int, learned: Sequence[str], settings: Settings, snapshot: Snapshot) -> dict[str, Any]:
    word_topics, tag_topics = map(np.stack, zip(*snapshot.assignments, strict=True))
    return {
        **asdict(settings),
        "keep_assignments": int(settings.keep_assignments),
        "n_topics": n_topics,
        "sweeps_done": snapshot.sweeps_done,
        **{name: getattr(snapshot.priors, name) for name in PRIOR_NAMES},
        **{f"learn_{name}": int(name in learned) for name in PRIOR_NAMES},
        "word_topics": word_topics,
        "tag_topics": tag_topics,
        "traces": snapshot.draws.traces,
        "word_topic_draws": snapshot.draws.word_topics,
        "tag_topic_draws": snapshot.draws.tag_topics,
    }


def restore(corpus: Corpus, values: Mapping[str, Any]) -> tuple[dict[str, Any], Settings, Snapshot]:
    """The model's arguments, the settings and the snapshot."""

    def array(name: str, shape: tuple[int, ...] | None = None) -> Any:
        if name not in values:
            raise InputError(f"The fit lacks {name}.")
        value = np.asarray(values[name])
        if shape is not None and value.shape != shape:
            raise InputError(f"The fit's {name} has shape {value.shape}, not {shape}.")
        return value

    def topics(name: str, *shape: int) -> Any:
        value = array(name, shape)
        return as_topics(name, value.ravel(), value.size, n_topics).reshape(shape)

    settings = Settings(**{field.name: array(field.name, ()).item() for field in fields(Settings)})
    n_topics = in_range("n_topics", array("n_topics", ()).item())
    sweeps_done = whole_number("sweeps_done", array("sweeps_done", ()).item(), 0, settings.sweeps)
    priors = Priors(*map(array, PRIOR_NAMES))
    check_problem(corpus, n_topics, priors)
    description: dict[str, Any] = {"n_topics": n_topics}
    for name in PRIOR_NAMES:
        prior = getattr(priors, name)
        learned = whole_number(f"learn_{name}", array(f"learn_{name}", ()).item(), 0, 1)
        description[name] = prior if not learned else "vector" if np.ndim(prior) else None

    n_words, n_tags, kept = len(corpus.words), len(corpus.tags), settings.keep_assignments
    shape = settings.chains, len(settings.kept(range(sweeps_done)))
    traces = array("traces", (*shape, len(TRACE_NAMES)))
    if traces.dtype.kind != "f" or not np.isfinite(traces).all():
        raise InputError("The fit's traces must be finite numbers.")
    draws = Draws(
        traces.astype(np.float64),
        topics("word_topic_draws", *shape, n_words * kept),
        topics("tag_topic_draws", *shape, n_tags * kept),
    )
    last = topics("word_topics", settings.chains, n_words), topics("tag_topics", settings.chains, n_tags)
    return description, settings, Snapshot(sweeps_done, priors, tuple(zip(*last, strict=True)), draws)
