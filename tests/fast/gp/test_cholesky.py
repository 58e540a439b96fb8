import numpy as np
import pytest

from kensan.fast.gp.solvers import cholesky


def positive_definite(n):
    a = np.random.default_rng(n).normal(size=(n, n))
    return a @ a.T / n + np.eye(n)


def upper_only(matrix):
    """NaN under the diagonal spoils any result that reads it, and shows any write."""
    return np.where(np.tri(len(matrix), k=-1), np.nan, matrix)


@pytest.mark.parametrize("n", [1, 2, 15, 16, 17, 31, 32, 33, 49, 100, 257])
def test_every_routine_matches_numpy_and_keeps_to_its_triangle(n):
    c = positive_definite(n)
    u, work = np.linalg.cholesky(c).T, upper_only(c)
    assert cholesky.factorise(work) == pytest.approx(np.linalg.slogdet(c)[1] / 2)
    np.testing.assert_allclose(work, upper_only(u), atol=1e-13)

    for m in (0, 1, 16, 35):
        for transposed in (True, False):
            b = np.random.default_rng(m).normal(size=(n, m))
            expected = np.linalg.solve(u.T if transposed else u, b)
            if m:
                vector = b[:, 0].copy()
                cholesky.solve_vector(work, vector, transposed)
                np.testing.assert_allclose(vector, expected[:, 0], atol=1e-12)
            cholesky.solve(work, b, transposed)
            np.testing.assert_allclose(b, expected, atol=1e-12)

    a = np.linspace(0, 1, n)
    cholesky.invert(work)
    cholesky.square_less_outer(work, a)
    np.testing.assert_allclose(work, upper_only(np.linalg.inv(c) - np.outer(a, a)), atol=1e-12)


@pytest.mark.parametrize("row", [0, 20, 49])
@pytest.mark.parametrize("diagonal", [0.0, -1.0, np.nan, np.inf])
def test_a_bad_pivot_anywhere_is_a_failure(row, diagonal):
    c = positive_definite(50)
    c[row, row] = diagonal
    assert not np.isfinite(cholesky.factorise(c))
