import numpy as np
import pytest

from kensan import InputError
from kensan.fast import GaussianProcess
from kensan.inputs import kernels as k
from kensan.reference.gp import refined


def matrix(kernel, x):
    return GaussianProcess(kernel).prior(x, covariance=True).covariance


def bumps(x):
    return np.exp(-((x[:, :1] - np.linspace(-2, 2, 3)) ** 2))


KERNELS = [
    *(
        kind(1.3, scale)
        for kind in (k.RBF, k.Matern12, k.Matern32, k.Matern52)
        for scale in (0.7, [0.7, 2, 1.1])
    ),
    k.RationalQuadratic(1.3, [0.7, 2, 1.1], 0.6),
    k.Periodic(1.3, 0.9, 1.7),
    k.Periodic(1.3, [0.9, 2, 1.2], [1.7, 0.4, 9]),
    k.Periodic(1.3, 0.9, 1.7, fixed="period"),
    k.Linear(0.4, columns=[2, 0]),
    k.Constant(2.5),
    k.PRML(1.2, 3, 0.5, 0.3),
    k.Basis(bumps, 0.8, [[2, 1, 0], [1, 2, 1], [0, 1, 2]]) + k.Basis(columns=[1, 2]) * k.Basis(np.cos),
    (k.RBF(2, [1, 2], columns=[1, 0], fixed="variance") + k.Constant(0.3))
    * (k.Linear(0.5) + k.Matern32(1, 3))
    + k.PRML(fixed=["t1", "t3"]) * k.RationalQuadratic(0.7, 2, 3, columns=2) * k.Periodic(columns=0),
]


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: "-".join(leaf.type for leaf in kernel.leaves))
def test_values_gradients_and_predictions_match_the_reference(kernel):
    rng = np.random.default_rng(0)
    x, y, x_new = rng.normal(size=(37, 3)), rng.normal(size=37), rng.normal(size=(19, 3))
    x[5] = x_new[0] = x[20]
    gp = GaussianProcess(kernel, 0.2)

    value, gradient = gp.log_marginal_likelihood(x, y, gradient=True)
    assert value == pytest.approx(refined.log_marginal_likelihood(kernel, 0.2, x, y), rel=1e-12)
    expected = refined.gradient(kernel, 0.2, x, y)
    assert list(gradient) == [*kernel.free_parameters, "noise_variance"]
    for name in gradient:
        np.testing.assert_allclose(gradient[name], expected[name], rtol=1e-9, atol=1e-10, err_msg=name)

    mean, covariance = refined.predict(kernel, 0.2, x, y, x_new)
    latent = gp.condition(x, y).predict_latent(x_new, covariance=True)
    np.testing.assert_allclose(latent.mean, mean, atol=1e-11)
    np.testing.assert_allclose(latent.covariance, covariance, atol=1e-11)


def test_timestamps_lose_nothing():
    assert matrix(k.RBF(), [1.7e9, 1.7e9 + 1])[0, 1] == pytest.approx(0.6065306597, abs=1e-10)
    x = np.arange(20) / 8
    for kernel in (k.Matern52(1, 0.3), k.Periodic(period=0.7)):
        np.testing.assert_array_equal(matrix(kernel, x + 1.7e9), matrix(kernel, x))


def test_the_periodic_kernel_is_a_product_over_axes():
    np.testing.assert_allclose(matrix(k.Periodic(), [[0, 0], [1, 0], [0, 1]]), np.ones((3, 3)))


@pytest.mark.parametrize("kind", [k.RBF, k.Matern12, k.Matern32, k.Matern52, k.RationalQuadratic])
@pytest.mark.parametrize(("lengthscale", "limit"), [(1e-200, np.eye(3)), (1e200, np.ones((3, 3)))])
def test_extreme_length_scales_give_their_limits(kind, lengthscale, limit):
    x, kernel = [[0, 0], [1, 1], [2, 5]], kind(1, [lengthscale] * 2)
    np.testing.assert_allclose(matrix(kernel, x), limit, atol=1e-200)
    _, gradient = GaussianProcess(kernel).log_marginal_likelihood(x, [1, 2, 3], gradient=True)
    np.testing.assert_allclose(gradient["lengthscale"], 0, atol=1e-100)


def test_basis_functions_give_bayesian_linear_regression():
    rng = np.random.default_rng(0)
    x, y, x_new, prior = (
        rng.normal(size=(20, 1)),
        rng.normal(size=20),
        rng.normal(size=(5, 1)),
        np.diag([1, 2, 3]),
    )
    weights = np.linalg.inv(np.linalg.inv(prior) + bumps(x).T @ bumps(x) / 0.1)
    latent = (
        GaussianProcess(k.Basis(bumps, covariance=prior), 0.1).condition(x, y).predict_latent(x_new, True)
    )
    np.testing.assert_allclose(latent.mean, bumps(x_new) @ weights @ bumps(x).T @ y / 0.1)
    np.testing.assert_allclose(latent.covariance, bumps(x_new) @ weights @ bumps(x_new).T, atol=1e-13)


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (k.Basis(bumps, covariance=np.eye(2)), "3 functions, but a covariance for 2"),
        (k.Basis(lambda x: np.ones((1, 2))), "gave shape"),
        (k.Basis(lambda x: x * np.nan), "NaN"),
    ],
)
def test_bad_basis_functions_are_refused(kernel, cause):
    with pytest.raises(InputError, match=cause):
        matrix(kernel, [1, 2, 3])
