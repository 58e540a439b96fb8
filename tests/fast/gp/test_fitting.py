import numpy as np
import pytest

from kensan import InputError, kernels
from kensan.fast import GaussianProcess
from kensan.fast.gp.optimise.search import ConvergenceWarning
from kensan.inputs import means
from kensan.inputs.examples import CO2
from kensan.validation.gp import examples

pytestmark = pytest.mark.filterwarnings("error")


def wavy(n, p=2):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (n, p))
    return x, np.sin(2 * x[:, 0]) + np.cos(x[:, -1]) + rng.normal(0, 0.2, n)


def co2():
    return np.loadtxt(CO2, delimiter=",", skiprows=1, usecols=(1, 2), unpack=True)


def co2_model(a, l1, b, l2, l3, c, l4, shape, d, l5, noise, fixed=("variance", "period")):
    season = kernels.RBF(b**2, l2) * kernels.Periodic(lengthscale=l3, fixed=fixed)
    rest = kernels.RationalQuadratic(c**2, l4, shape) + kernels.RBF(d**2, l5)
    return GaussianProcess(kernels.RBF(a**2, l1) + season + rest, noise)


def test_the_precision_example():
    example, gp = examples.precision_example(), GaussianProcess(kernels.PRML(1, 16, 1, 1))
    fit = gp.fit_precisions(example.x, example.y, alpha=1, beta=1)
    assert (round(fit.alpha, 3), round(fit.beta, 2)) == (1.314, 30.82)
    before, after = (
        p.predict_latent(example.x_new) for p in (gp.condition(example.x, example.y), fit.posterior)
    )
    assert (after.sd < before.sd / 2).all()
    assert np.mean(np.abs(after.mean - np.sin(2 * np.pi * example.x_new[:, 0])) < 2 * after.sd) > 0.9


def test_co2_at_the_published_values_and_at_the_optimum():
    year, ppm = co2()
    published = co2_model(66, 67, 2.4, 90, 1.3, 0.66, 1.2, 0.78, 0.18, 0.134, 0.19**2)
    assert published.log_marginal_likelihood(year, ppm - ppm.mean()) == pytest.approx(-117.022637, abs=1e-6)
    fit = co2_model(50, 50, 2, 100, 1, 0.5, 1, 1, 0.1, 0.1, 0.01).fit(year, ppm - ppm.mean())
    assert fit.log_marginal_likelihood == pytest.approx(-115.050298, abs=1e-5)
    known = co2_model(44.8, 51.6, 2.64, 91.5, 1.48, 0.536, 0.968, 2.89, 0.188, 0.122, 0.0367)
    assert fit.model.parameters == pytest.approx(known.parameters, rel=0.01)


def test_a_free_period_converges_despite_its_sharp_peak():
    year, ppm = co2()
    fit = co2_model(50, 50, 2, 100, 1, 0.5, 1, 1, 0.1, 0.1, 0.01, fixed="variance").fit(
        year, ppm - ppm.mean()
    )
    assert fit.optimisation.converged
    assert fit.log_marginal_likelihood > -115.05
    assert fit.model.parameters["periodic_2.period"] == pytest.approx(1, abs=1e-3)


def test_motorcycle(real_data):
    time, acceleration = np.loadtxt(
        real_data / "regression/mcycle.csv", delimiter=",", skiprows=1, unpack=True
    )
    fit = GaussianProcess(kernels.RBF()).fit(time, acceleration)
    assert fit.log_marginal_likelihood == pytest.approx(-621.136563, abs=1e-6)
    assert list(fit.model.parameters.values()) == pytest.approx([2046.656, 5.240452, 508.6348], rel=1e-3)


def test_restarts_find_the_seasons_that_one_climb_takes_for_noise():
    gp = GaussianProcess(kernels.RBF(300, 30), 4, "constant")
    assert gp.fit(*co2(), restarts=0).model.kernel.lengthscale > 10
    assert gp.fit(*co2()).model.kernel.lengthscale < 0.6


@pytest.mark.parametrize("n", [80, 400])
@pytest.mark.parametrize("mean", ["constant", "linear"])
def test_units_and_offsets_change_nothing_but_the_units_of_the_result(n, mean):
    (x, y), gp, units = wavy(n), GaussianProcess(kernels.RBF(1, [1, 1]), mean=mean), np.array([86400, 1e-4])
    raw_x = x * units + [1.7e9, 0]
    plain, raw = gp.fit(x, y), gp.fit(raw_x, 1e3 * y + 1e6)
    assert raw.log_marginal_likelihood + n * np.log(1e3) == pytest.approx(
        plain.log_marginal_likelihood, abs=1e-4
    )
    assert raw.model.kernel.lengthscale == pytest.approx(units * plain.model.kernel.lengthscale, rel=1e-2)
    np.testing.assert_allclose((raw.predict_mean(raw_x) - 1e6) / 1e3, plain.predict_mean(x), atol=1e-3)


@pytest.mark.parametrize("inducing", [None, 30])
@pytest.mark.parametrize(
    "gp",
    [
        GaussianProcess(kernels.Matern32(1, [1, 1]), mean="linear"),
        GaussianProcess(
            kernels.RBF(fixed="variance"), 0.1, means.Linear(2, fixed="intercept"), "noise_variance"
        ),
        GaussianProcess(kernels.PRML(), np.linspace(0.02, 0.08, 250), "constant"),
        GaussianProcess(kernels.RBF().held_fixed(), 0.1, "constant", "noise_variance"),
        GaussianProcess(kernels.RationalQuadratic() + kernels.Linear() * kernels.Basis(np.cos)),
    ],
)
def test_a_fit_is_flat_in_every_free_parameter_and_leaves_the_rest(gp, inducing):
    x, y = wavy(250)
    fit = gp.fit(x, y, inducing=inducing)
    value, gradient = fit.model.log_marginal_likelihood(x, y, gradient=True, inducing=inducing)
    assert value == pytest.approx(fit.log_marginal_likelihood)
    assert np.abs(np.hstack(list(gradient.values()))).max() < 0.05
    for name in gp.parameters.keys() - gp.free_parameters.keys():
        np.testing.assert_array_equal(fit.model.parameters[name], gp.parameters[name])


def test_a_fit_that_is_cut_short_says_so():
    with pytest.warns(ConvergenceWarning, match="limit of 2 iterations"):
        fit = GaussianProcess(kernels.RBF()).fit(*wavy(50), max_iterations=2)
    assert not fit.optimisation.converged


def test_data_without_noise_reach_the_bound_and_name_it():
    x = np.linspace(0, 10, 40)
    fit = GaussianProcess(kernels.RBF()).fit(x, np.sin(x))
    assert fit.optimisation.at_bounds == ("noise_variance",)
    np.testing.assert_allclose(fit.predict_mean(x[1:] - 0.1), np.sin(x[1:] - 0.1), atol=1e-4)


@pytest.mark.filterwarnings("ignore::kensan.fast.gp.optimise.search.ConvergenceWarning")
@pytest.mark.parametrize("n", [1, 2, 30])
@pytest.mark.parametrize("level", [0.0, 1e6])
def test_constant_columns_and_outputs_are_fitted(n, level):
    x = np.column_stack([np.arange(n), np.full(n, 0.1)])
    fit = GaussianProcess(kernels.RBF(1, [1, 1]), mean="linear").fit(x, np.full(n, level))
    assert fit.predict_observed(x + np.array([0.5, 1])).mean == pytest.approx(level)


def test_a_seed_repeats_the_fit_and_progress_counts_up():
    gp, counts = GaussianProcess(kernels.RBF()), []
    fit = gp.fit(*wavy(300), restarts=5, seed=4, progress=lambda count, _: counts.append(count))
    assert fit.model.parameters == gp.fit(*wavy(300), restarts=5, seed=4).model.parameters
    assert counts == sorted(set(counts))
    assert 10 < counts[-1] <= fit.optimisation.evaluations


@pytest.mark.parametrize(
    "option", [{"restarts": -1}, {"restarts": 1.5}, {"max_iterations": 0}, {"seed": "a"}]
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        GaussianProcess(kernels.RBF()).fit(*wavy(5), **option)


@pytest.mark.parametrize("unit", [1e8, 1e10, 1e12, 1e30])
def test_huge_outputs_are_fitted_as_well_from_the_default_values(unit):
    gp = GaussianProcess(kernels.RBF(), mean="constant")
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 5, n := (30, 100, 300)[seed % 3])
        y = np.sin(x) + rng.normal(0, 0.1, n)
        in_units = gp.fit(x, y * unit).log_marginal_likelihood + n * np.log(unit)
        assert in_units == pytest.approx(gp.fit(x, y).log_marginal_likelihood, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_flag_that_is_seldom_set_does_not_cut_its_rows_off(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.uniform(0, 10, 600), np.arange(600) < 3])
    fit = GaussianProcess(kernels.RBF(lengthscale=[1, 1])).fit(x, np.sin(x[:, 0]) + rng.normal(0, 0.1, 600))
    grid = np.linspace(0, 10, 20)
    assert fit.predict_mean(np.column_stack([grid, np.ones(20)])) == pytest.approx(np.sin(grid), abs=0.3)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1e80), (1, 1e-170), (1e-170, 1)])
def test_ranges_whose_squares_do_not_fit_are_refused(x_unit, y_unit):
    x, y = wavy(20)
    with pytest.raises(InputError, match="Rescale it"):
        GaussianProcess(kernels.RBF()).fit(x * x_unit, y * y_unit)
