"""Pictures of a check's evidence."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from kensan.validation.core.results import Margins, Ranks
from kensan.validation.reports.page import plot_text
from kensan.validation.reports.wording import told_apart

_MOST_ROWS, _LONGEST_LABEL, _COLUMNS = 12, 72, 3
_WITHIN, _BEYOND = "#1a7f37", "#cf222e"


def plot_evidence(evidence: Margins | Ranks) -> Figure:
    return _plot_comparison(evidence) if isinstance(evidence, Margins) else _plot_ranks(evidence)


def _plot_comparison(evidence: Margins) -> Figure:
    """The errors that are largest against their tolerance, over the band in which they would pass."""
    with np.errstate(all="ignore"):
        error = evidence.observed - evidence.expected
        scaled = np.where(error == 0, 0, error / evidence.tolerance)
    scaled = np.nan_to_num(scaled).clip(-1e18, 1e18)
    shown = np.argsort(-abs(scaled), kind="stable")[:_MOST_ROWS]
    scaled, rows = scaled[shown], np.arange(len(shown))
    colours = np.where(abs(scaled) > 1, _BEYOND, _WITHIN).tolist()
    reach = max(1.2, 1.15 * abs(scaled).max(initial=0))

    figure = Figure(figsize=(9.4, 0.9 + 0.22 * len(shown)), layout="constrained")
    axes = figure.subplots()
    axes.axvspan(-1, 1, color=_WITHIN, alpha=0.12, linewidth=0)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.hlines(rows, 0, scaled, colors=colours)
    axes.scatter(scaled, rows, c=colours, s=20, clip_on=False)
    if reach > 30:
        decades = int(np.ceil(np.log10(reach)))
        reach = 10.0**decades
        axes.set_xscale("symlog", linthresh=1, linscale=decades / 5)
        axes.set_xticks([-reach, -1, 1, reach])
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.set(xlim=(-reach, reach), ylim=(max(len(shown), 1) - 0.5, -0.5))
    axes.set_xlabel("error / tolerance (shaded: passing)", fontsize=9)
    axes.set_yticks(rows, [_label(evidence.labels[index]) for index in shown])
    values = axes.secondary_yaxis("right")
    pairs = (told_apart(evidence.expected[index], evidence.observed[index]) for index in shown)
    values.set_yticks(rows, [f"{observed} ({expected})" for expected, observed in pairs])
    for side in (axes, values):
        side.tick_params(labelsize=8.5)
    axes.annotate(
        "observed (expected)", (1, 1), (7, 4), "axes fraction", "offset points", size=8.5, color="grey"
    )
    return figure


def _plot_ranks(evidence: Ranks) -> Figure:
    """How far each quantity's ranks are from uniform, as ArviZ's difference of ECDFs."""
    import arviz_plots
    import matplotlib.pyplot as plt
    import xarray

    ranks = {
        plot_text(name).replace("/", " over "): (f"draw_{index}", values)
        for index, (name, values) in enumerate(evidence.by_quantity.items())
    }
    columns = min(_COLUMNS, len(ranks))
    plots = arviz_plots.plot_ecdf_pit(
        xarray.DataTree.from_dict({"prior_sbc": xarray.Dataset(ranks)}),
        sample_dims=[dimension for dimension, _ in ranks.values()],
        backend="matplotlib",
        col_wrap=columns,
        # The check's own p-value is corrected for all that it tried; ArviZ's would contradict it.
        visuals={
            "p_value_text": False,
            "suspicious_points": False,
            "xlabel": False,
            "title": {"size": 9},
        },
        figure_kwargs={
            "figsize": (3 * columns, 2 * -(-len(ranks) // columns)),
            "layout": "constrained",
            "sharey": False,
        },
    )
    figure: Figure = plots.viz["figure"].item()
    for name, (_, values) in ranks.items():
        # The Dvoretzky-Kiefer-Wolfowitz band, which holds the whole curve 99 times in 100.
        half_width = np.sqrt(np.log(2 / 0.01) / (2 * len(values)))
        plots.get_target(name, {}).axhspan(-half_width, half_width, color=_WITHIN, alpha=0.12, linewidth=0)
    figure.supylabel("ECDF minus uniform", fontsize=9)
    figure.supxlabel("rank (shaded: 99% band)", fontsize=9)
    plt.close(figure)
    return figure


def _label(text: str) -> str:
    return plot_text(text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…")
