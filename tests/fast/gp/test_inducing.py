import numpy as np
import pytest
from scipy import stats

from kensan import InputError, kernels
from kensan.fast import GaussianProcess
from kensan.fast.gp.kernels.covariance import BLOCK
from kensan.inputs import means
from kensan.reference.gp.formulas import matrix

RNG = np.random.default_rng(0)
N = BLOCK + 70
X, Z, NEW = (RNG.uniform(-3, 3, (n, 2)) for n in (N, 21, 5))
Y = np.sin(X[:, 0]) + RNG.normal(0, 0.3, N)
KERNEL = kernels.Matern32(1.2, [1, 2]) + kernels.Linear(0.3) * kernels.Periodic(1, 2, 3)
NOISES = [0.2, RNG.uniform(0.1, 0.5, N)]


@pytest.mark.parametrize("noise", NOISES)
def test_the_bound_and_predictions_follow_the_dense_formulas(noise):
    posterior = GaussianProcess(KERNEL, noise).condition(X, Y, inducing=Z)
    projection = np.linalg.solve(matrix(KERNEL, Z, Z), matrix(KERNEL, Z, X))
    q, q_new = matrix(KERNEL, X, Z) @ projection, matrix(KERNEL, NEW, Z) @ projection
    c = q + noise * np.eye(N)
    bound = (
        stats.multivariate_normal(cov=c).logpdf(Y) - np.sum((matrix(KERNEL, X, X) - q).diagonal() / noise) / 2
    )
    assert posterior.log_marginal_likelihood == pytest.approx(bound, rel=1e-11)
    latent = posterior.predict_latent(NEW, covariance=True)
    np.testing.assert_allclose(latent.mean, q_new @ np.linalg.solve(c, Y), atol=1e-10)
    expected = matrix(KERNEL, NEW, NEW) - q_new @ np.linalg.solve(c, q_new.T)
    np.testing.assert_allclose(latent.covariance, expected, atol=1e-10)


@pytest.mark.parametrize("noise", NOISES)
def test_the_gradient_matches_central_differences(noise):
    gp = GaussianProcess(KERNEL, noise, means.Linear(0.5, [1, 2]))
    _, gradient = gp.log_marginal_likelihood(X, Y, gradient=True, inducing=Z)
    for name, value in gp.free_parameters.items():
        step = 1e-5 * np.linspace(1, 2, np.size(value)).reshape(np.shape(value))
        moved = [value + s if name.startswith("mean") else value * np.exp(s) for s in (step, -step)]
        up, down = (gp.with_parameters({name: m}).log_marginal_likelihood(X, Y, inducing=Z) for m in moved)
        assert np.sum(gradient[name] * step) == pytest.approx((up - down) / 2, rel=1e-6), name


@pytest.mark.parametrize(("kernel", "singular"), [(KERNEL, False), (kernels.RBF(1, 4), True)])
def test_with_the_data_as_inducing_points_it_is_the_exact_gp(kernel, singular):
    x, y, gp = np.vstack([X[:150], X[:3]]), Y[:153], GaussianProcess(kernel, 0.1, means.Constant(2))
    exact, sparse = gp.condition(x, y), gp.condition(x, y, inducing=x)
    assert len(sparse.inducing) < 140 if singular else len(sparse.inducing) == 150
    assert sparse.log_marginal_likelihood == pytest.approx(exact.log_marginal_likelihood, abs=1e-9)
    np.testing.assert_allclose(sparse.predict_mean(NEW), exact.predict_mean(NEW), atol=1e-8)
    np.testing.assert_allclose(
        sparse.predict_latent(NEW).variance, exact.predict_latent(NEW).variance, atol=1e-8
    )
    gradients = (gp.log_marginal_likelihood(x, y, gradient=True, inducing=z)[1] for z in (None, x))
    np.testing.assert_allclose(*(np.hstack(list(gradient.values())) for gradient in gradients), atol=1e-7)


def test_a_count_chooses_distinct_rows_and_more_of_them_tighten_the_bound():
    gp = GaussianProcess(KERNEL, 0.1)
    few, many = gp.condition(X, Y, inducing=20), gp.condition(X, Y, inducing=100)
    assert len(set(map(tuple, few.inducing)) & set(map(tuple, X))) == 20
    assert few.log_marginal_likelihood < many.log_marginal_likelihood < gp.log_marginal_likelihood(X, Y)
    assert len(gp.condition(np.tile(X[:4], (10, 1)), Y[:40], inducing=1000).inducing) == 4


def test_a_fit_too_large_to_be_exact_recovers_the_truth():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 100_000)
    y = 1e6 + np.sin(x) + rng.normal(0, 0.5, len(x))
    fit = GaussianProcess(kernels.RBF(), mean="constant").fit(x + 1.7e9, y, inducing=24)
    assert fit.optimisation.converged
    assert fit.model.noise_variance == pytest.approx(0.25, rel=4.5 * (2 / len(x)) ** 0.5)
    latent = fit.predict_latent(x[:50] + 1.7e9)
    assert np.abs((latent.mean - 1e6 - np.sin(x[:50])) / latent.sd).max() < 4.5


@pytest.mark.parametrize(
    "inducing", [0, True, 2.5, np.zeros((0, 2)), np.zeros((3, 1)), [[np.nan, 0]], "many"]
)
def test_bad_inducing_points_are_refused(inducing):
    with pytest.raises(InputError, match="inducing"):
        GaussianProcess(KERNEL).condition(X, Y, inducing=inducing)


def test_what_needs_the_data_says_so():
    posterior = GaussianProcess(KERNEL).condition(X, Y, inducing=Z)
    for call in (posterior.leave_one_out, lambda: posterior.add_observations(X, Y)):
        with pytest.raises(InputError, match="needs the exact posterior"):
            call()
