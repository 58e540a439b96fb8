import numpy as np
import pytest

from kensan import kernels
from kensan.fast import GaussianProcess
from kensan.fast.gp.optimise import newton, search
from kensan.fast.gp.optimise.lbfgs import Climber
from kensan.fast.gp.problem import Problem
from kensan.reference.gp.formulas import derivatives, matrix


def wavy(n, noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (n, 3))
    return x, 5 + np.sin(2 * x[:, 0]) * np.cos(x[:, 1]) + 0.1 * x[:, 2] + rng.normal(0, noise, n)


@pytest.mark.parametrize("with_design", [False, True])
def test_the_average_information_is_its_formula(with_design):
    kernel = kernels.Matern52(1.3, [1, 2, 3]) * kernels.Periodic(period=4, fixed="variance") + kernels.PRML()
    x, y = wavy(37, 0.2)
    design = np.column_stack([np.ones(len(x)), x[:, 0]]) if with_design else None
    precision = np.linalg.inv(matrix(kernel, x, x) + 0.1 * np.eye(len(x)))
    if with_design:
        precision -= precision @ design @ np.linalg.solve(design.T @ precision @ design, design.T @ precision)
    changes = [d for name in kernel.free_parameters for d in derivatives(kernel, x, name)]
    moved = np.array([change @ precision @ y for change in (*changes, 0.1 * np.eye(len(x)))])
    solver = Problem(GaussianProcess(kernel, 0.1), x, y).solve(design=design)
    np.testing.assert_allclose(solver.information(), moved @ precision @ moved.T / 2, rtol=1e-8, atol=1e-10)


def test_a_climb_stops_at_a_bound_and_survives_a_wrong_curvature():
    def surface(position, height):
        value = -np.cosh(position - [1, 7]).sum()
        return value, (-np.sinh(position - [1, 7]), 0.01 * np.eye(2)) if value > height else None

    summit = newton.climb(Climber(np.full(2, -5.0), np.full(2, 5.0), 1e-10, 0, 100), surface, np.zeros(2))
    assert summit.converged
    assert summit.position == pytest.approx([1, 5], abs=1e-4)


def fit_both_ways(monkeypatch, noise):
    gp, data = GaussianProcess(kernels.RBF(lengthscale=[1, 1, 1]), mean="constant"), wavy(300, noise)
    plain = gp.fit(*data)
    monkeypatch.setattr(search, "NEWTON_ROWS", 300)
    return plain, gp.fit(*data)


def test_newton_reaches_the_summit_of_lbfgs_in_fewer_evaluations(monkeypatch):
    plain, quick = fit_both_ways(monkeypatch, 0.2)
    assert quick.optimisation.converged
    assert quick.log_marginal_likelihood == pytest.approx(plain.log_marginal_likelihood, abs=1e-4)
    assert quick.optimisation.evaluations < plain.optimisation.evaluations


@pytest.mark.filterwarnings("ignore::kensan.fast.gp.optimise.search.ConvergenceWarning")
def test_where_rounding_rules_the_climb_is_left_to_lbfgs(monkeypatch):
    plain, quick = fit_both_ways(monkeypatch, 0)
    assert quick.optimisation.evaluations > plain.optimisation.evaluations
    assert quick.model.parameters == plain.model.parameters


def test_lbfgs_finishes_a_climb_that_ran_out_of_steps(monkeypatch):
    monkeypatch.setattr(newton, "_MAX_STEPS", 1)
    plain, quick = fit_both_ways(monkeypatch, 0.2)
    assert quick.optimisation.converged
    assert quick.log_marginal_likelihood == pytest.approx(plain.log_marginal_likelihood, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_inputs_without_effect_neither_wander_nor_cut_rows_off(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.integers(5, size=1000), np.ones(1000), np.arange(1000) == 0])
    gp = GaussianProcess(kernels.RBF(lengthscale=[1, 1, 1]), mean="constant")
    _, constant, flag = gp.fit(x, x[:, 0] ** 2 + rng.normal(size=1000), restarts=0).model.kernel.lengthscale
    assert constant == pytest.approx(1, rel=0.01)
    assert flag > 0.3
