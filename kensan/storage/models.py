"""Saving and loading fitted models."""

import json
from dataclasses import asdict
from importlib.metadata import version

from kensan.fast.gp import saving as gp_state
from kensan.fast.gp.posterior import ExactPosterior, InducingPosterior, Posterior
from kensan.fast.jtm.model import TopicFit
from kensan.inputs.errors import InputError
from kensan.inputs.readers.corpora import CorpusLayout
from kensan.inputs.readers.sheets import FilePath
from kensan.inputs.readers.tables import Input, TableLayout
from kensan.storage import layouts, topics
from kensan.storage.container import as_damage, read_container, write_container

type Fitted = TopicFit | Posterior
type Layout = CorpusLayout | TableLayout

_GP_DIMENSIONS: dict[str, tuple[str, ...]] = {
    "x": ("observation", "input"),
    "y": ("observation",),
    "inducing": ("point", "input"),
    "weights": ("point",),
    "factor": ("point", "other_point"),
    "inner_factor": ("point", "other_point"),
}


def save(fit: Fitted, path: FilePath, *, layout: Layout | None = None) -> None:
    """Write a topic fit, finished or not, or a GP posterior to one netCDF file, replacing it atomically.

    The file holds the training data too, unless it is of a GP on inducing points.

    :param layout: how new files are to be read. A fit on a corpus from ``read_corpus`` knows it already.
        For a GP, give the ``layout`` of the table; else the inputs are found by the DataFrame's names.
    """
    layout = layout_of(fit, layout)
    if isinstance(fit, TopicFit):
        kind, dimensions, (settings, arrays) = "topics", topics.DIMENSIONS, topics.to_state(fit)
    else:
        kind, dimensions, (settings, arrays) = "gp", _GP_DIMENSIONS, gp_state.to_state(fit)
    attributes = {
        "kensan_version": version("kensan"),
        "model": kind,
        "settings": json.dumps(settings),
        "layout": json.dumps(asdict(layout)),
    }
    write_container(path, attributes, arrays, dimensions)


def load(path: FilePath) -> Fitted:
    """The fit that :func:`save` wrote. No code in the file can run, and all that is in it is checked."""
    return load_with_layout(path)[0]


def load_with_layout(path: FilePath) -> tuple[Fitted, Layout]:
    attributes, arrays = read_container(path)
    with as_damage(path):
        kind = attributes["model"]
        settings, saved_layout = json.loads(attributes["settings"]), json.loads(attributes["layout"])
        if kind == "topics":
            layout = layouts.corpus_layout(saved_layout)
            return topics.from_state(settings, arrays, layout), layout
        if kind == "gp":
            posterior = gp_state.from_state(settings, arrays)
            return posterior, layout_of(posterior, layouts.table_layout(saved_layout))
        raise InputError(f"it holds an unknown kind of model, {kind!r:.40}")


def layout_of(fit: Fitted, layout: Layout | None = None) -> Layout:
    """The given layout if it suits the fit, or by default what the fit itself tells of its data."""
    if isinstance(fit, TopicFit):
        layout = layout or getattr(fit.corpus, "layout", CorpusLayout())
        if not isinstance(layout, CorpusLayout):
            raise InputError("A topic fit's layout must be that of a corpus from read_corpus.")
        return layout
    if not isinstance(fit, ExactPosterior | InducingPosterior):
        raise InputError(
            f"Expected a topic fit or a GP posterior, as fit() returns, not a {type(fit).__name__}."
        )
    n_inputs = (fit.x if isinstance(fit, ExactPosterior) else fit.inducing).shape[1]
    names = fit.input_names or (("x",) if n_inputs == 1 else [f"x{i}" for i in range(n_inputs)])
    layout = layout or TableLayout(tuple(map(Input, names)), "y")
    given = tuple(column.name for column in layout.inputs) if isinstance(layout, TableLayout) else ()
    if len(given) != n_inputs or fit.input_names not in (None, given):
        raise InputError(f"The GP has the inputs {list(names)}, but the layout has {list(given)}.")
    return layout
