"""The picture of a posterior."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from kensan.fast.gp.prediction import draw
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array, whole_number


def plot_posterior(
    posterior: Any, support: Array, grid: Array | None, column: int | str, draws: int, seed: Any, ax: Any
) -> Axes:
    """The ``support`` is the data's inputs or, if the posterior keeps no ``y``, the inducing points."""
    predict, y = posterior.in_seconds().predict_latent, getattr(posterior, "y", None)
    names = posterior.input_names or (("x",) if support.shape[1] == 1 else None)
    if column not in (*(names or ()), *range(support.shape[1])):
        raise InputError(f"There is no input {column!r} to plot against.")
    axis = list(names or ()).index(column) if isinstance(column, str) else column
    if at_medians := grid is None:
        low, high = support[:, axis].min(), support[:, axis].max()
        margin = 0.1 * (high - low) or 1.0
        grid = np.tile(np.median(support, axis=0), (600, 1))
        grid[:, axis] = np.linspace(low - margin, high + margin, len(grid))
    else:
        grid = grid[np.argsort(grid[:, axis])]
    along, latent = grid[:, axis], predict(grid)

    ax = ax or pyplot.subplots(figsize=(8, 4), layout="constrained")[1]
    band = latent.mean - 2 * latent.sd, latent.mean + 2 * latent.sd
    ax.fill_between(along, *band, color="C0", alpha=0.2, linewidth=0, label="±2 sd of f")
    if whole_number("draws", draws, 0):
        lines = ax.plot(along, draw(predict(grid, True), draws, seed).T, color="C1", alpha=0.5, linewidth=0.7)
        lines[0].set_label("draws of f")
    ax.plot(along, latent.mean, color="C0", linewidth=2, label="mean")
    if y is not None:
        size = np.clip(600 / len(support), 3, 25)
        ax.scatter(support[:, axis], y, size, "black", linewidths=0, zorder=3, label="data")
    else:
        rug = {"color": "black", "transform": ax.get_xaxis_transform(), "label": "inducing points"}
        ax.plot(support[:, axis], np.full(len(support), 0.02), "|", **rug)
    ax.set_xlabel(names[axis] if names else f"input {axis}", parse_math=False)
    ax.set_ylabel("y")
    if at_medians and support.shape[1] > 1:
        ax.set_title("f with the other inputs at their medians", fontsize="medium")
    ax.legend(frameon=False)
    return ax
