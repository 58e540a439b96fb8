import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from kensan.inputs import kernels
from kensan.reference.gp import formulas, precise, refined, weight_space
from kensan.validation.gp import examples
from kensan.validation.gp.strategies import problems

both_oracles = pytest.mark.parametrize("oracle", [precise, refined])


@both_oracles
def test_worked_example(oracle):
    p = examples.worked_example()
    data = p.kernel, p.noise_variance, p.x, p.y
    mean, covariance = oracle.predict(*data, p.x_new[[99, 90, 190]])
    assert oracle.log_marginal_likelihood(*data) == pytest.approx(-12.5806098733, abs=1e-9)
    assert_allclose(mean, [0.9547143680, 0.0453069524, 0.4506520573], rtol=0, atol=1e-9)
    assert_allclose(
        covariance.diagonal() ** 0.5, [0.1011889090, 0.2614892143, 0.9852799847], rtol=0, atol=1e-9
    )


@both_oracles
def test_keeps_the_variance_that_an_explicit_inverse_loses(oracle):
    p = examples.exact_parabola()
    _, covariance = oracle.predict(p.kernel, p.noise_variance, p.x, p.y, p.x_new)
    assert covariance.item() ** 0.5 == pytest.approx(8.92e-5, rel=1e-3)


def test_timestamps_keep_their_distance():
    x = np.array([[1.7e9], [1.7e9 + 1]])
    assert formulas.matrix(kernels.RBF(), x, x)[0, 1] == pytest.approx(0.6065306597, abs=1e-10)


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="longdouble is only float64 here")
@settings(max_examples=15)
@given(problems(n_points=(10, 14), noise=(1e-8, 1e-7)))
def test_refinement_beats_float64_on_ill_conditioned_problems(p):
    # cond(C) reaches 1e9, so float64 alone is off by up to 1e-7.
    data = p.kernel, p.noise_variance, p.x, p.y
    for ours, exact in zip(refined.predict(*data, p.x_new), precise.predict(*data, p.x_new), strict=True):
        assert_allclose(ours, exact, rtol=1e-9, atol=1e-9)
    assert refined.log_marginal_likelihood(*data) == pytest.approx(
        precise.log_marginal_likelihood(*data), abs=1e-9
    )


def test_more_gaussian_bases_come_closer_to_the_rbf_kernel():
    x = np.linspace(-2, 2, 9)[:, None]
    bases = [weight_space.gaussian_bases(x, np.linspace(-8, 8, count), 1.0) for count in (9, 17, 65)]
    errors = [abs(b @ b.T - formulas.matrix(kernels.RBF(), x, x)).max() for b in bases]
    assert errors[0] > 0.1 > errors[1] > 1e-14 > errors[2]
