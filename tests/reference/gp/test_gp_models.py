import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from kensan.inputs import hyperpriors, kernels, means
from kensan.inputs.errors import InputError
from kensan.reference.gp import evaluation, formulas
from kensan.reference.gp.models import Specification, inducing_model, marginal_model
from kensan.reference.running import interpret
from kensan.validation.gp import examples
from kensan.validation.gp.conformance.cases import quantities
from kensan.validation.gp.conformance.oracle import right_answers
from kensan.validation.gp.problem import Problem


def test_worked_example_has_no_jitter():
    p = examples.worked_example()
    data = Specification(p.kernel, p.noise_variance), p.x, p.y
    mean, covariance = evaluation.predict(*data, p.x_new[[99, 90, 190]])
    assert evaluation.log_marginal_likelihood(*data) == pytest.approx(-12.5806098733, abs=1e-9)
    assert_allclose(mean, [0.9547143680, 0.0453069524, 0.4506520573], rtol=0, atol=1e-9)
    assert_allclose(
        covariance.diagonal() ** 0.5, [0.1011889090, 0.2614892143, 0.9852799847], rtol=0, atol=1e-9
    )


@pytest.mark.parametrize("kernel", [kernels.RBF(), kernels.Matern12(), kernels.Periodic(period=3)], ids=repr)
def test_pymc_conventions_are_neutralised_even_at_timestamps(kernel):
    x, y = 1.7e9 + np.array([[0.0], [1], [1]]), np.array([0.3, -1, 2])
    right = stats.multivariate_normal(cov=formulas.matrix(kernel, x, x) + 0.1 * np.eye(3)).logpdf(y)
    assert evaluation.log_marginal_likelihood(Specification(kernel, 0.1), x, y) == pytest.approx(
        right, abs=1e-12
    )


def test_second_example_peaks_at_its_known_precisions():
    p = examples.precision_example()
    density = evaluation.differentiable(Specification(kernels.Constant() * p.kernel, 1.0), p.x, p.y)
    for name, (low, high) in {
        "constant_0.variance": (1.3135, 1.3145),
        "noise_variance": (30.815, 30.825),
    }.items():
        best = {"constant_0.variance": 1 / 1.314, "noise_variance": 1 / 30.82}
        assert density(best | {name: 1 / low})[1][name] < 0 < density(best | {name: 1 / high})[1][name]


@pytest.mark.parametrize(
    ("prior", "distribution"),
    [
        (hyperpriors.LogNormal(0.5, 0.25), stats.lognorm(0.25, scale=np.exp(0.5))),
        (hyperpriors.HalfNormal(2), stats.halfnorm(scale=2)),
        (hyperpriors.Gamma(25, 4), stats.gamma(25, scale=1 / 4)),
        (hyperpriors.InverseGamma(3, 0.5), stats.invgamma(3, scale=0.5)),
        (hyperpriors.SquareOf(hyperpriors.HalfNormal(2)), stats.halfnorm(scale=2)),
    ],
)
def test_hyperpriors_have_their_stated_densities(prior, distribution):
    model = marginal_model(Specification(kernels.RBF(), 0.1, priors={"variance": prior}), [0.0], [1.0])
    density, variance = interpret(model, [model.varlogp_nojac, model["variance"]])(np.log(1.7))
    assert density == pytest.approx(
        distribution.logpdf(1.7), abs=1e-7
    )  # PyMC keeps some constants in float32
    assert variance == pytest.approx(1.7**2 if isinstance(prior, hyperpriors.SquareOf) else 1.7)


def test_what_pymc_cannot_state_is_refused():
    with pytest.raises(InputError, match="no parameter 'width'"):
        marginal_model(
            Specification(kernels.RBF(), 0.1, priors={"width": hyperpriors.HalfNormal(1)}), [0], [1]
        )
    with pytest.raises(InputError, match="one noise variance"):
        inducing_model(Specification(kernels.RBF(), [0.1, 0.2]), [0, 1], [1, 2], [0])


def test_the_oracles_for_means_and_inducing_points_give_pymcs_answers():
    kernel, noise = kernels.Matern32(1.3, [0.7, 2.0]) + kernels.Linear(0.5), 0.2
    rng = np.random.default_rng(0)
    x, y, x_new, z = (
        rng.normal(size=(6, 2)),
        rng.normal(size=6),
        rng.normal(size=(2, 2)),
        rng.normal(size=(3, 2)),
    )
    for mean, inducing in ((means.Linear(0.4, [-0.25, 1.5]), None), (None, z)):
        gp = Specification(kernel, noise, mean or means.Zero())
        value, gradient = evaluation.differentiable(gp, x, y, inducing)({})
        its_mean, covariance = evaluation.predict(gp, x, y, x_new, inducing)
        right = quantities({"mean": its_mean, "covariance": covariance, "value": value, "gradient": gradient})
        ours = right_answers(Problem(kernel, noise, x, y, x_new, mean, inducing), set(right), jitter=0.0)
        for name, answer in right.items():
            np.testing.assert_allclose(ours[name], answer, rtol=1e-9)
