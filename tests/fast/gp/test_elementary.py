import mpmath
import numpy as np
import pytest
from numba import njit

from kensan.fast.compiled import elementary, vectors
from kensan.fast.compiled.memory import load, store


def applied(function, x):
    @njit
    def run(rows):
        for i in range(len(rows)):
            store(rows[i], 0, function(load(rows[i], 0)))
        return rows

    return run(np.reshape(x, (-1, vectors.WIDTH)).copy()).ravel()


@pytest.mark.parametrize(
    ("function", "exact", "x"),
    [
        (
            elementary.decay,
            lambda t: mpmath.exp(-t),
            np.r_[np.linspace(0, 3, 800), np.geomspace(1e-20, 708, 800)],
        ),
        (elementary.log1p, mpmath.log1p, np.r_[np.linspace(0, 4, 800), np.geomspace(1e-300, 1e300, 800)]),
        (elementary.sin_pi, mpmath.sinpi, np.r_[np.linspace(-0.5, 0.5, 800), np.geomspace(1e-300, 0.5, 800)]),
    ],
)
def test_within_three_units_in_the_last_place(function, exact, x):
    with mpmath.workdps(30):
        expected = np.array([float(exact(mpmath.mpf(t))) for t in x])
    np.testing.assert_array_max_ulp(applied(function, x), expected, 3)


def test_decay_ends_in_zero():
    assert not applied(elementary.decay, np.r_[np.geomspace(709, 1e308, 15), np.inf]).any()
