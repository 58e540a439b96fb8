"""Saving and loading fitted models."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version

from kensan.fast.gp import saving as gp_state
from kensan.fast.gp.data import DATES
from kensan.fast.gp.posterior import ExactPosterior, InducingPosterior, Posterior
from kensan.fast.jtm.model import TopicFit
from kensan.inputs.errors import InputError
from kensan.inputs.readers.files import FilePath
from kensan.inputs.readers.layouts import CorpusLayout, Input, TableLayout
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


def save(fit: Fitted, path: FilePath, *, layout: Layout | None = None, estimates: bool = True) -> None:
    """Write a topic fit, finished or not, or a GP posterior to one netCDF file, replacing it atomically.

    The file holds the training data too, unless it is of a GP on inducing points.

    :param layout: how new files are to be read. A fit on a corpus from ``read_corpus``, or on the ``frame``
        of a table, knows it already. After a fit on a table's ``x``, give the table's ``layout``.
    :param estimates: add a finished topic fit's ``phi`` and ``psi`` for other programs, if memory allows.
    """
    layout = layout_of(fit, layout)
    if isinstance(fit, TopicFit):
        kind, dimensions, (settings, arrays) = "topics", topics.DIMENSIONS, topics.to_state(fit, estimates)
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
        if attributes["format_version"] == 1:
            saved_layout = layouts.from_version_1(saved_layout)
        if kind == "topics":
            layout = layouts.corpus_layout(saved_layout)
            return topics.from_state(settings, arrays, layout), layout
        if kind == "gp":
            posterior = gp_state.from_state(settings, arrays)
            table = layouts.table_layout(saved_layout)
            return _remembering(posterior, table), layout_of(posterior, table)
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
    layout = layout or _remembered(fit, names)
    given = tuple(column.name for column in layout.inputs) if isinstance(layout, TableLayout) else ()
    if len(given) != n_inputs or fit.input_names not in (None, given):
        raise InputError(f"The GP has the inputs {list(names)}, but the layout has {list(given)}.")
    return layout


def _remembered(fit: Posterior, names: Sequence[str]) -> TableLayout:
    """The layout that came with the fit's data, for the columns that still hold what was read."""
    read = (
        layouts.table_layout(json.loads(fit.columns.layout)) if fit.columns.layout else TableLayout((), "y")
    )
    if fit.input_names is None and read.inputs:
        return read
    by_name = {column.name: column for column in read.inputs}
    inputs = [by_name.get(name, Input(name)) for name in names]
    for position, kind in enumerate(fit.columns.kinds or ()):
        if inputs[position].is_date != (kind == DATES):
            inputs[position] = Input(names[position], kind == DATES)
    return TableLayout(tuple(inputs), read.target)


def _remembering(fit: Posterior, layout: TableLayout) -> Posterior:
    """The fit with its layout, so that saving it again loses nothing."""
    kinds = zip(fit.columns.kinds or (), layout.inputs, strict=False)
    if any(column.is_date and kind != DATES for kind, column in kinds):  # it was given the dates as seconds
        fit = fit.in_seconds()
    return replace(fit, columns=replace(fit.columns, layout=json.dumps(asdict(layout))))
