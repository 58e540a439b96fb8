"""The density in NumPy is PyMC's, its integrals are exact, and exact draws satisfy its identities."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from pymc.logprob.basic import conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from scipy import integrate, stats
from scipy.special import gammaln

from kensan import InputError
from kensan.reference.running import INTERPRETED
from kensan.validation.model.density.factors import total
from kensan.validation.model.density.graphs import take
from kensan.validation.model.density.simulation import Simulator
from kensan.validation.model.density.statement import Statement
from kensan.validation.model.statistics.identities import Identities
from kensan.validation.model.statistics.tally import Evidence
from kensan.validation.model.statistics.target import Target

SLOW = pytest.mark.thorough


def collapsed(simulator, omitted, number):
    states = simulator(number, np.random.default_rng(1))
    target = Target(simulator.statement, set(simulator.statement.variables) - set(omitted), states)
    return target, {name: x for name, x in states.items() if name not in omitted}


@pytest.mark.parametrize(
    "name",
    [
        "mixture",
        "constrained",
        *(pytest.param(n, marks=SLOW) for n in ("topics", "matrices", "series", "forward_algorithm")),
    ],
)
def test_the_density_is_pymcs(simulator, name):
    statement = simulator(name).statement
    states = statement.start if simulator(name).obstacle else simulator(name)(3, np.random.default_rng(0))
    inputs = {rv: rv.type(name=rv.name) for rv in statement.model.basic_RVs}
    logs = [*conditional_logp(inputs).values(), *statement.model.potentials]
    right = sum(log.sum() for log in replace_rvs_by_values(logs, rvs_to_values=inputs))
    function = pytensor.function(list(inputs.values()), right, mode=INTERPRETED)
    for i, found in enumerate(total(statement.factors, states)):
        assert found == pytest.approx(function(**{n: x[..., i] for n, x in states.items()}), rel=1e-7)


def test_dirichlets_integrate_to_the_collapsed_joint(simulator):
    target, states = collapsed(simulator("topics"), ["theta", "phi"], 5)

    def polya(rows, columns, shape, prior):
        counts = np.zeros(shape)
        np.add.at(counts, (rows, columns), 1)
        whole = prior * shape[1]
        return (gammaln(counts + prior) - gammaln(prior)).sum() + (
            gammaln(whole) - gammaln(counts.sum(1) + whole)
        ).sum()

    for z, w, found in zip(states["z"].T, states["w"].T, total(target.factors, states), strict=True):
        assert found == pytest.approx(polya([0, 0, 0, 1, 1], z, (2, 3), 0.1) + polya(z, w, (3, 4), 0.3))


def test_a_normal_a_gamma_and_a_beta_integrate_to_a_students_t(simulator):
    target, states = collapsed(simulator("spike_and_slab"), ["slopes", "precision", "share"], 5)
    x = np.array(target.statement.given["x"])
    for chosen, y, found in zip(
        states["chosen"].T, states["y"].T, total(target.factors, states), strict=True
    ):
        likelihood = stats.multivariate_t(shape=(np.eye(4) + x * chosen @ x.T) * 2 / 3, df=6).logpdf(y)
        prior = stats.betabinom(3, 0.2, 0.2).logpmf(chosen.sum()) - np.log([1, 3, 3, 1][chosen.sum()])
        assert found == pytest.approx(likelihood + prior)


def test_a_prior_with_a_bound_is_not_taken_for_a_gamma():
    with pm.Model() as model:
        pm.Poisson("y", pm.Uniform("rate", 0, 2) * pm.Gamma("exposure", 2, 1), observed=[1, 3])
    simulator = Simulator(Statement(model))
    assert [variable.name for variable in collapsed(simulator, ["rate"], 50)[0].redrawn] == ["rate"]
    target, states = collapsed(simulator, ["exposure"], 50)
    rate, y = states["rate"][0], states["y"][:, 0]
    right, _ = integrate.quad(
        lambda e: stats.gamma(2).pdf(e) * stats.poisson(rate * e).pmf(y).prod() / 2, 0, 80
    )
    assert total(target.factors, take(states, [0]))[0] == pytest.approx(np.log(right))


@pytest.mark.parametrize(
    ("name", "omitted", "redrawn"),
    [
        ("mixture", ["z"], 0),
        ("change_point", ["rates"], 0),
        ("constrained", [], 0),
        ("not_conjugate", ["sd"], 1),
        pytest.param("mixture", [], 0, marks=SLOW),
        pytest.param("mixture", ["weights", "means", "variances"], 0, marks=SLOW),
        pytest.param("topics", [], 0, marks=SLOW),
        pytest.param("spike_and_slab", [], 0, marks=SLOW),
        pytest.param("matrices", [], 0, marks=SLOW),
        pytest.param("matrices", ["mean"], 0, marks=SLOW),
        pytest.param("series", [], 0, marks=SLOW),
    ],
)
def test_exact_draws_satisfy_the_identities_and_those_of_other_data_do_not(simulator, name, omitted, redrawn):
    target, states = collapsed(simulator(name), omitted, 8192)
    assert len(target.redrawn) == redrawn

    def p_value(states):
        identities = Identities(target, states, np.arange(8192) % 256, 0.3, np.random.default_rng(0))
        return Evidence(identities.tallies, 0.001).p_value

    assert p_value(states) > 1e-4
    assert p_value(states | {name: np.roll(states[name], 1, axis=-1) for name in target.statement.own}) < 1e-9


def test_observed_data_are_simulated_under_both_their_names(simulator):
    states = simulator("change_point")(2, np.random.default_rng(0))
    first, second = simulator("change_point").statement.data(states)
    assert first["counts"] == first["y"] == states["y"][:, 0].tolist() != second["y"]


@pytest.mark.parametrize(
    ("state", "obstacle"),
    [
        (lambda: pm.Normal("y", pm.Flat("a"), observed=1), "the prior of a is improper"),
        (lambda: pm.Potential("pull", -(pm.Normal("a") ** 2)), "has a Potential"),
        (lambda: pm.Normal("y", tau=pm.Gamma("a", 1e-4, 1e-4), observed=1), "so vague"),
        (lambda: pm.CustomDist("a", logp=lambda a: -(a**2)), "PyMC cannot draw"),
        (lambda: pm.Normal("y", pm.Normal("a") * (x := pm.Data("x", [1.0, 2])), observed=x), "both observed"),
    ],
)
def test_what_rules_out_simulation(state, obstacle):
    with pm.Model() as model:
        state()
    assert obstacle in Simulator(Statement(model)).obstacle


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        (lambda: pm.Normal("y", observed=1), "no free variable"),
        (lambda: pm.Normal("a", shape=5000), "5,000 unknowns"),
        (lambda: pm.CustomDist("a", random=lambda rng, size: rng.random(size)), "density has no value"),
    ],
)
def test_a_model_that_cannot_be_checked_is_refused(state, reason):
    with pm.Model() as model:
        state()
    with pytest.raises(InputError, match=reason):
        Statement(model)
