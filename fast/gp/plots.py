"""The picture of a posterior."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from kensan.fast.gp import data
from kensan.fast.gp.posterior import ExactPosterior, Posterior
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import whole_number


def plot_posterior(
    posterior: Posterior, x_new: Any, column: int | str, draws: int, seed: Any, ax: Any
) -> Axes:
    support = posterior._support
    names = posterior.input_names or (("x",) if support.shape[1] == 1 else None)
    if column not in (*(names or ()), *range(support.shape[1])):
        raise InputError(f"There is no input {column!r} to plot against.")
    axis = list(names or ()).index(column) if isinstance(column, str) else column
    if x_new is None:
        low, high = support[:, axis].min(), support[:, axis].max()
        margin = 0.1 * (high - low) or 1.0
        grid = np.tile(np.median(support, axis=0), (600, 1))
        grid[:, axis] = np.linspace(low - margin, high + margin, len(grid))
    else:
        grid = data.inputs_like(x_new, support.shape[1], posterior.input_names, "x_new")
        grid = grid[np.argsort(grid[:, axis])]
    along, latent = grid[:, axis], posterior.predict_latent(grid)

    ax = ax or pyplot.subplots(figsize=(8, 4), layout="constrained")[1]
    band = latent.mean - 2 * latent.sd, latent.mean + 2 * latent.sd
    ax.fill_between(along, *band, color="C0", alpha=0.2, linewidth=0, label="±2 sd of f")
    if whole_number("draws", draws, 0):
        lines = ax.plot(
            along, posterior.draw_latent(grid, draws, seed).T, color="C1", alpha=0.5, linewidth=0.7
        )
        lines[0].set_label("draws of f")
    ax.plot(along, latent.mean, color="C0", linewidth=2, label="mean")
    if isinstance(posterior, ExactPosterior):
        size = np.clip(600 / len(support), 3, 25)
        ax.scatter(support[:, axis], posterior.y, size, "black", linewidths=0, zorder=3, label="data")
    else:
        rug = {"color": "black", "transform": ax.get_xaxis_transform(), "label": "inducing points"}
        ax.plot(support[:, axis], np.full(len(support), 0.02), "|", **rug)
    ax.set_xlabel(names[axis] if names else f"input {axis}", parse_math=False)
    ax.set_ylabel("y")
    if x_new is None and support.shape[1] > 1:
        ax.set_title("f with the other inputs at their medians", fontsize="medium")
    ax.legend(frameon=False)
    return ax
