"""Lays several accounts of one posterior over each other."""

from collections.abc import Sequence

import arviz_plots
import numpy as np
from arviz_base import from_dict
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from kensan.validation.posteriors import Draws, Exact

_COLUMNS = 3


def plot_posteriors(*sources: Draws | Exact, labels: Sequence[str] | None = None) -> Figure:
    """One panel a quantity: the density of each source's draws, and a dashed line at each exact mean.

    `labels` picks components, such as ``"next_word[0, 2]"``; by default all are shown.
    """
    sampled = {source.name: source.scalars() for source in sources if isinstance(source, Draws)}
    labels = list(labels or next(iter(sampled.values())))
    size = min(scalars[label].size for scalars in sampled.values() for label in labels)
    columns = min(_COLUMNS, len(labels))
    plots = arviz_plots.plot_dist(
        {
            name: from_dict({"posterior": {label: _thin(scalars[label], size) for label in labels}})
            for name, scalars in sampled.items()
        },
        kind="kde",
        backend="matplotlib",
        col_wrap=columns,
        visuals={"credible_interval": False, "point_estimate": False, "point_estimate_text": False},
        figure_kwargs={
            "figsize": (3 * columns, 0.4 + 2 * -(-len(labels) // columns)),
            "layout": "constrained",
        },
    )
    handles = [Line2D([], [], color=f"C{index}", label=name) for index, name in enumerate(sampled)]
    for exact in (source for source in sources if isinstance(source, Exact)):
        means = exact.scalars()
        for label in labels:
            line = plots.get_target(label, {}).axvline(means[label], color="black", ls="--", label=exact.name)
        handles.append(line)
    figure: Figure = plots.viz["figure"].item()
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles), frameon=False)
    return figure


def _thin(draws: np.ndarray, size: int) -> np.ndarray:
    """ArviZ wants every source to have the same number of draws."""
    return draws.ravel()[None, np.linspace(0, draws.size - 1, size).astype(int)]
