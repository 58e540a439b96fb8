"""Problems with known answers."""

from collections.abc import Sequence

import numpy as np

from kensan.inputs import kernels
from kensan.validation.gp.problem import Problem


def worked_example(at: Sequence[float] | None = None) -> Problem:
    """Seven noisy values of ``sin 2x + 0.3x``. The log marginal likelihood is -12.5806098733.

    The new points are `at`, or else 200 from -5 to 6.
    """
    x = np.array([-3, -2, -1.2, 0.5, 1.5, 2.5, 3.5])
    y = np.sin(2 * x) + 0.3 * x + np.random.default_rng(0).normal(0, 0.1, 7)
    x_new = np.linspace(-5, 6, 200) if at is None else np.array(at, float)
    return Problem(kernels.RBF(), 0.01, x[:, None], y, x_new[:, None])


def precision_example() -> Problem:
    """A hundred noisy values of ``sin 2πx``. The best precisions are alpha = 1.314 and beta = 30.82."""
    x = np.linspace(0, 2 * np.pi, 100)
    y = np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.2, 100)
    return Problem(kernels.PRML(1, 16, 1, 1), 1.0, x[:, None], y, np.linspace(0, 2 * np.pi, 400)[:, None])


def exact_parabola() -> Problem:
    """``(1 + xx')²`` with almost no noise. At x = 10 the sd is 8.92e-5; an explicit inverse loses it all."""
    x = np.arange(6.0)
    line = kernels.Constant() + kernels.Linear()
    return Problem(line * line, 1e-10, x[:, None], x**2, np.array([[10.0]]))
