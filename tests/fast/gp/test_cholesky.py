import os
import subprocess
import sys

import numpy as np
import pytest

from kensan.fast.gp.solvers import cholesky
from kensan.inputs.memory import available_bytes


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


@pytest.mark.parametrize("panel", [7, 25, 50])
def test_panels_add_up_to_the_whole_product(panel):
    c, a = positive_definite(50), np.random.default_rng(0).normal(size=(50, 9))
    for transposed in (True, False):
        work = upper_only(c)
        cholesky.add_square(work, -1.0, a.T.copy() if transposed else a, transposed, panel)
        np.testing.assert_allclose(work, upper_only(c - a @ a.T), atol=1e-13)
    work, v = upper_only(c), np.triu(c)
    cholesky.square_less_outer(work, a[:, 0].copy(), panel)
    np.testing.assert_allclose(work, upper_only(v @ v.T - np.outer(a[:, 0], a[:, 0])), atol=1e-13)


# Each ended in a segmentation fault with AVX-512. The first is the largest step of factorising 34,000 rows.
LARGE = {
    "factor": "c = np.zeros((n, n)); cholesky.add_square(c, 1.0, np.ones((400, n)), True)",
    "gradient": "c = np.eye(n); cholesky.square_less_outer(c, np.ones(n)); assert c[0].sum() == 1 - n",
    "joint": "gp.condition(x[:400], x[:400]).predict_latent(x, covariance=True)",
}


@pytest.mark.thorough
@pytest.mark.parametrize("call", LARGE)
def test_two_threads_survive_a_large_symmetric_product(call):
    script = f"""
import numpy as np, kensan
from kensan.fast.gp.solvers import cholesky
n, gp = 17_000, kensan.fast.GaussianProcess(kensan.kernels.RBF())
x = np.linspace(0, 1, n)
{LARGE[call]}
"""
    if available_bytes() < 8 * 2**30:
        pytest.skip("it needs 8 GiB of memory")
    native = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    subprocess.run([sys.executable, "-c", script], env=native | {"OPENBLAS_NUM_THREADS": "2"}, check=True)
