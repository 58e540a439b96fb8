"""Lays another account of f over the picture of a posterior."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike


def overlay_draws(ax: Axes, x: ArrayLike, draws: ArrayLike, label: str) -> Axes:
    """Mark the mean and ±2 sd of `draws` of f, whose last axis runs over the points `x` of one input."""
    x = np.ravel(x)
    pooled = np.asarray(draws).reshape(-1, len(x))
    ax.errorbar(
        x, pooled.mean(axis=0), 2 * pooled.std(axis=0), fmt=".", color="C3", capsize=2, lw=1, label=label
    )
    ax.legend(frameon=False)
    return ax
