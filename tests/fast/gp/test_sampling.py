import json

import numpy as np
import pytest
from arviz_stats import mcse
from scipy import stats

from kensan import InputError, kernels
from kensan.fast import GaussianProcess
from kensan.fast.gp.sampling import log_prior
from kensan.inputs.hyperpriors import Gamma, HalfNormal, InverseGamma, LogNormal, Normal, SquareOf

X = np.random.default_rng(0).normal(size=(12, 2))
Y = 3 + np.sin(X[:, 0])
GP = GaussianProcess(kernels.RBF(1, [1, 1], fixed="variance"), mean="constant")
PRIORS = {"lengthscale": LogNormal(0, 0.5), "noise_variance": Gamma(5, 50), "mean.intercept": Normal(0, 10)}


def assert_moments(draws, mean, sd):
    """Within four Monte Carlo standard errors, which a right sampler misses once in 16,000."""
    assert abs(draws.mean() - mean) < 4 * mcse(draws, method="mean")
    assert abs(draws.std() - sd) < 4 * mcse(draws, method="sd")


@pytest.mark.parametrize(
    ("prior", "distribution"),
    [
        (LogNormal(0.3, 2), stats.lognorm(2, scale=np.exp(0.3))),
        (HalfNormal(2), stats.halfnorm(scale=2)),
        (Gamma(3, 2), stats.gamma(3, scale=0.5)),
        (InverseGamma(3, 2), stats.invgamma(3, scale=2)),
        (SquareOf(HalfNormal(2)), stats.chi2(1, scale=4)),
    ],
)
def test_log_priors_match_scipy_with_the_jacobian(prior, distribution):
    def expected(u):
        return distribution.logpdf(np.exp(u)) + u

    assert log_prior(prior, 0.7)[0] - log_prior(prior, -1)[0] == pytest.approx(expected(0.7) - expected(-1))
    assert log_prior(prior, 0.7)[1] == pytest.approx((expected(0.70001) - expected(0.69999)) / 2e-5)


def test_posteriordb(real_data):
    data = json.loads((real_data / "regression/posteriordb/gp_pois_regr.json").read_text())
    priors = {
        "lengthscale": Gamma(25, 4),
        "variance": SquareOf(HalfNormal(2)),
        "noise_variance": HalfNormal(1),
    }
    draws = (
        GaussianProcess(kernels.RBF()).sample_hyperparameters(data["x"], data["y"], priors).draws["posterior"]
    )
    assert_moments(draws["lengthscale"].to_numpy(), 6.89343, 1.28970)
    assert_moments(np.sqrt(draws["variance"].to_numpy()), 2.43810, 0.79007)
    assert_moments(draws["noise_variance"].to_numpy(), 1.83169, 0.50018)


def test_a_constant_mean_has_its_conjugate_posterior():
    gp = GaussianProcess(kernels.RBF().held_fixed(), 0.1, "constant", fixed="noise_variance")
    draws = gp.sample_hyperparameters(X, Y, {"mean.intercept": Normal(1, 0.5)}).draws["posterior"]
    weights = np.linalg.solve(gp.prior(X, covariance=True).covariance + 0.1 * np.eye(12), np.ones(12))
    precision = 4 + weights.sum()
    assert_moments(draws["mean.intercept"].to_numpy(), (4 + weights @ Y) / precision, precision**-0.5)


@pytest.mark.parametrize("inducing", [None, 8])
def test_the_predictive_is_the_mixture_over_draws(inducing):
    sampled, again = (
        GP.sample_hyperparameters(X, Y, PRIORS, inducing=inducing, draws=10, tune=150, chains=2)
        for _ in range(2)
    )
    assert sampled.draws["posterior"]["lengthscale"].shape == (2, 10, 2)
    assert sampled.draws["posterior"].to_dataset().equals(again.draws["posterior"].to_dataset())
    parts = [
        posterior.predict_observed(X[:3] + 1, covariance=True) for posterior in sampled.posteriors(thin=2)
    ]
    mixed, means = sampled.predict_observed(X[:3] + 1, covariance=True, thin=2), [part.mean for part in parts]
    assert len(parts) == 10
    np.testing.assert_allclose(mixed.mean, np.mean(means, axis=0))
    expected = np.mean([part.covariance for part in parts], axis=0) + np.cov(means, rowvar=False, bias=True)
    np.testing.assert_allclose(mixed.covariance, expected)
    np.testing.assert_allclose(mixed.variance, expected.diagonal())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lengthscale": None}, "lengthscale needs a prior"),
        ({"variance": Gamma(1, 1)}, "no parameter 'variance'"),
        ({"noise_variance": Normal(0, 1)}, "positive numbers"),
        ({"mean.intercept": Gamma(1, 1)}, "a Normal prior"),
        ({"lengthscale": LogNormal(1000, 1)}, "overflow"),
    ],
)
def test_bad_priors_are_named(change, cause):
    with pytest.raises(InputError, match=cause):
        GP.sample_hyperparameters(X, Y, PRIORS | change)
