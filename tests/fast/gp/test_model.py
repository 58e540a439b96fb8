import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kensan import InputError, kernels
from kensan.fast import GaussianProcess
from kensan.fast.gp.model import JitterWarning
from kensan.inputs import means
from kensan.reference.gp.formulas import matrix
from kensan.validation.gp import examples

RNG = np.random.default_rng(0)
X, Y, NEW = RNG.normal(size=(40, 2)), RNG.normal(size=40), RNG.normal(size=(6, 2))
NOISES = RNG.uniform(0.1, 1, 40)
KERNEL, MEAN = kernels.Matern52(1.5, [0.8, 2]), means.Linear(0.5, [1, -2])
GP = GaussianProcess(KERNEL, 0.3, MEAN)


def assert_same(a, b, atol=1e-11):
    np.testing.assert_allclose(a.mean, b.mean, atol=atol, rtol=0)
    np.testing.assert_allclose(a.variance, b.variance, atol=atol, rtol=0)


def test_the_worked_example():
    example, gp = examples.worked_example(), GaussianProcess(kernels.RBF(1.0, 1.0), noise_variance=0.01)
    assert gp.log_marginal_likelihood(example.x, example.y) == pytest.approx(-12.5806098733, abs=1e-9)
    latent = gp.condition(example.x, example.y).predict_latent(example.x_new)
    assert latent.mean[[99, 90, 190]] == pytest.approx([0.9547143680, 0.0453069524, 0.4506520573], abs=1e-9)
    assert latent.sd[[99, 90, 190]] == pytest.approx([0.1011889090, 0.2614892143, 0.9852799847], abs=1e-9)


def test_a_tiny_variance_survives_where_an_explicit_inverse_goes_negative():
    example = examples.exact_parabola()
    posterior = GaussianProcess(example.kernel, 1e-10).condition(example.x, example.y)
    assert posterior.predict_latent([10]).sd[0] == pytest.approx(8.92e-5, rel=2e-3)
    assert posterior.jitter == 0


def test_a_mean_and_a_noise_for_each_point():
    gp, c = GaussianProcess(KERNEL, NOISES, MEAN), matrix(KERNEL, X, X) + np.diag(NOISES)
    value, gradient = gp.log_marginal_likelihood(X, Y, gradient=True)
    a = np.linalg.solve(c, Y - 0.5 - X @ [1, -2])
    assert value == pytest.approx(stats.multivariate_normal(0.5 + X @ [1, -2], c).logpdf(Y))
    assert list(gradient) == ["variance", "lengthscale", "mean.intercept", "mean.slopes"]
    assert [gradient["mean.intercept"], *gradient["mean.slopes"]] == pytest.approx([a.sum(), *a @ X])
    posterior = gp.condition(X, Y)
    assert posterior.predict_mean(NEW) == pytest.approx(0.5 + NEW @ [1, -2] + matrix(KERNEL, NEW, X) @ a)
    observed = posterior.predict_observed(NEW, noise_variance=NOISES[:6])
    assert observed.variance == pytest.approx(posterior.predict_latent(NEW).variance + NOISES[:6])


def test_observations_add_noise_to_the_diagonal_only():
    posterior = GP.condition(X, Y)
    latent, observed = posterior.predict_latent(NEW, True), posterior.predict_observed(NEW, True)
    np.testing.assert_allclose(observed.covariance, latent.covariance + 0.3 * np.eye(6))
    np.testing.assert_array_equal(observed.variance, observed.covariance.diagonal())
    np.testing.assert_allclose(observed.interval(0.9), stats.norm(observed.mean, observed.sd).interval(0.9))


def test_predictions_in_blocks_equal_those_made_at_once():
    posterior, many = GP.condition(X, Y), np.random.default_rng(1).normal(size=(1100, 2))
    assert_same(posterior.predict_latent(many), posterior.predict_latent(many, covariance=True))
    np.testing.assert_array_equal(posterior.predict_mean(many), posterior.predict_latent(many).mean)
    assert posterior.predict_latent(many[:0], covariance=True).covariance.shape == (0, 0)


@pytest.mark.parametrize("conditioned", [False, True])
def test_draws_have_the_joint_distribution_even_where_it_is_singular(conditioned):
    x, n, posterior = np.vstack([NEW, NEW[:1]]), 20_000, GP.condition(X, Y)
    joint = posterior.predict_latent(x, True) if conditioned else GP.prior(x, True)
    draw = posterior.draw_latent if conditioned else GP.draw_prior
    errors = draw(x, n, seed=0) - joint.mean
    # 35 distinct moments, each within 4.5 standard errors: a false alarm has probability 2e-4.
    assert np.abs(errors.mean(axis=0) / joint.sd).max() < 4.5 / n**0.5
    standard_error = np.sqrt((np.outer(joint.variance, joint.variance) + joint.covariance**2) / n)
    assert np.abs((errors.T @ errors / n - joint.covariance) / standard_error).max() < 4.5
    np.testing.assert_allclose(errors[:, 0], errors[:, -1], atol=1e-7)
    np.testing.assert_array_equal(draw(x, 2, seed=3), draw(x, 2, seed=3))


def test_leave_one_out_equals_leaving_each_out():
    left_out = GaussianProcess(KERNEL, NOISES, MEAN).condition(X, Y).leave_one_out()
    for i in (0, 17, 39):
        others = GaussianProcess(KERNEL, np.delete(NOISES, i), MEAN).condition(
            np.delete(X, i, 0), np.delete(Y, i)
        )
        expected = others.predict_observed(X[[i]], noise_variance=NOISES[i])
        assert (left_out.mean[i], left_out.variance[i]) == pytest.approx((*expected.mean, *expected.variance))


@pytest.mark.parametrize("noise", [None, NOISES[18:]])
def test_adding_observations_equals_conditioning_on_them_all(noise):
    first = GP.condition(X[:17], Y[:17])
    before = first.predict_latent(NEW)
    grown = first.add_observations(X[17:18], Y[17]).add_observations(X[18:], Y[18:], noise)
    whole = GaussianProcess(KERNEL, 0.3 if noise is None else np.r_[[0.3] * 18, noise], MEAN).condition(X, Y)
    assert grown.log_marginal_likelihood == pytest.approx(whole.log_marginal_likelihood, rel=1e-13)
    assert_same(grown.predict_latent(NEW), whole.predict_latent(NEW))
    assert_same(grown.leave_one_out(), whole.leave_one_out())
    assert_same(first.predict_latent(NEW), before, atol=0)


def test_jitter_is_tiny_and_reported():
    x, gp = np.linspace(0, 1, 60), GaussianProcess(kernels.RBF(), 1e-300)
    few = gp.condition(x[::59], np.sin(x[::59]))
    assert few.jitter == 0
    for posterior in (gp.condition(x, np.sin(x)), few.add_observations(x, np.sin(x))):
        assert 0 < posterior.jitter < 1e-13
        latent = posterior.predict_latent(x + 0.001)
        assert latent.variance.min() >= 0
        np.testing.assert_allclose(latent.mean, np.sin(x + 0.001), atol=1e-6)
    with pytest.warns(JitterWarning, match="jitter of"):
        gp.log_marginal_likelihood(x, np.sin(x))


def test_a_posterior_is_unmoved_by_later_changes_to_the_data():
    x, y = X.copy(), Y.copy()
    posterior = GP.condition(x, y)
    x[:], y[:] = 0, 0
    for each in (posterior, pickle.loads(pickle.dumps(posterior))):
        assert_same(each.predict_latent(NEW), GP.condition(X, Y).predict_latent(NEW), atol=0)


def test_dataframes_are_matched_by_name():
    frame, new = pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame(NEW, columns=["a", "b"])
    posterior = GaussianProcess(kernels.RBF(columns="b")).condition(frame, pd.Series(Y))
    expected = GaussianProcess(kernels.RBF()).condition(X[:, 1], Y).predict_latent(NEW[:, 1])
    assert_same(posterior.predict_latent(new.assign(note="text")[["note", "b", "a"]]), expected)
    with pytest.raises(InputError, match=r"lacks the column\(s\) \['a'\]"):
        posterior.predict_latent(new[["b"]])


def test_dates_are_seconds_whatever_their_unit_or_zone():
    dates = pd.Series(pd.to_datetime(["2024-01-01 00:00", "2024-01-01 00:01"]))
    zoned = dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for same in (
        dates.dt.as_unit("ns"),
        dates.dt.as_unit("s").to_frame(),
        zoned,
        dates.to_numpy(),
    ):
        assert GaussianProcess(kernels.RBF()).condition(same, [0, 1]).x.tolist() == [
            [1704067200],
            [1704067260],
        ]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda: GP.condition(X, np.where(np.arange(40) == 7, np.nan, Y)),
            r"y has a missing value \(NaN\) at row 7",
        ),
        (lambda: GP.condition(X, np.ma.masked_greater(Y, 0)), "missing value"),
        (lambda: GP.condition(X * np.inf, Y), "x has -?inf"),
        (lambda: GP.condition(pd.DataFrame({"a": pd.array([1, None]), "b": 1}), [1, 2]), "Column 'a'"),
        (
            lambda: GP.condition(pd.DataFrame({"a": ["u", "v"], "b": 1}), [1, 2]),
            "Column 'a' of x must hold real",
        ),
        (lambda: GP.condition(X + 1j, Y), "complex"),
        (lambda: GP.condition([[1, 2], [3]], [1, 2]), "real numbers"),
        (lambda: GP.condition(X, Y[1:]), r"shape \(40,\), not \(39,\)"),
        (lambda: GP.condition(X[:0], Y[:0]), "no observations"),
        (lambda: GP.condition(X[None], Y), r"shape \(n,\) or \(n, p\)"),
        (lambda: GP.condition(X, Y).predict_latent([1, 2, 3]), r"x_new must have shape \(n, 2\)"),
        (lambda: GP.condition(X, Y).draw_latent(NEW, draws=0), "draws must be"),
        (lambda: GP.draw_prior(NEW, seed=-1), "seed must be"),
        (lambda: GaussianProcess(KERNEL, 0), "noise_variance must be a positive"),
        (lambda: GaussianProcess(KERNEL, np.nan), "NaN"),
        (lambda: GaussianProcess(KERNEL, NOISES[1:]).condition(X, Y), "39 values for 40"),
        (
            lambda: GaussianProcess(KERNEL, NOISES).condition(X, Y).predict_observed(NEW),
            "give noise_variance",
        ),
        (
            lambda: GaussianProcess(KERNEL, NOISES).condition(X, Y).add_observations(X, Y),
            "give noise_variance",
        ),
        (lambda: GaussianProcess(kernels.RBF), "kernel must be"),
        (lambda: GaussianProcess(KERNEL, mean="quadratic"), "zero, constant, linear"),
        (lambda: GaussianProcess(KERNEL, fixed="variance"), "no parameter 'variance'"),
        (lambda: GaussianProcess(kernels.Linear(1e300)).condition(X * 1e100, Y), "overflow"),
        (lambda: GP.condition(np.zeros((10**6, 2)), np.zeros(10**6)), "inducing"),
        (lambda: GP.fit(np.zeros((10**6, 2)), np.zeros(10**6)), "inducing"),
        (lambda: GP.condition(X, Y).draw_latent(np.zeros((10**6, 2))), "GiB of memory"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_the_gradient_needs_no_second_matrix():
    x = np.random.default_rng(0).normal(size=(600, 2))
    GP.log_marginal_likelihood(X, Y, gradient=True)
    tracemalloc.start()
    GP.log_marginal_likelihood(x, x[:, 0], gradient=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.25 * 8 * 600**2


def test_importing_the_model_loads_no_heavy_library():
    script = "import sys, kensan.fast.gp.model; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"pymc", "arviz", "nutpie", "pandas", "sklearn", "matplotlib"} & set(loaded.split())


def test_a_list_of_dates_means_what_a_column_of_them_does():
    days = pd.date_range("2024-01-01", periods=5)
    posterior = GaussianProcess(kernels.RBF(lengthscale=1e5)).condition(days, np.arange(5))
    for listed in (list(days), list(days.date), list(days.tz_localize("UTC").tz_convert("Asia/Tokyo"))):
        assert posterior.predict_mean(listed).tolist() == posterior.predict_mean(days).tolist()
