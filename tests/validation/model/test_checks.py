"""Right and wrong samplers for a normal with unknown mean and precision, through every way in."""

import runpy
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pymc as pm
import pytest

import kensan
from kensan.validation import Verdict, as_tests, check
from kensan.validation.model.stated import from_pymc

EXAMPLES = Path(__file__).parents[3] / "examples" / "models"
answer = runpy.run_path(str(EXAMPLES / "serving.py"))["answer"]
SLOW = pytest.mark.thorough
Y = np.random.default_rng(0).normal(size=6)
BOTH = ("sample", "advance")


def normal(flat=False):
    with pm.Model() as model:
        mean = pm.Flat("mean") if flat else pm.Normal("mean", 0, 2)
        pm.Normal("y", mean, tau=pm.Gamma("precision", 2, 1), observed=Y)
    return model


@cache
def quick(flat=False, own_data=False, effort=0.04):
    return from_pymc(normal(flat), own_data, effort)


def gibbs(state, data, rng, prior=1 / 4, shape=2, widen=1, stale=False, built_in=False):
    y = Y if built_in else data["y"]
    precision = prior + len(y) * state["precision"]
    mean = rng.normal(y.sum() * state["precision"] / precision, widen * precision**-0.5)
    squares = ((y - (state["mean"] if stale else mean)) ** 2).sum()
    return {"mean": mean, "precision": rng.gamma(shape + len(y) / 2) / (1 + squares / 2)}


def log_density(mean, precision, y):
    return (
        -(mean**2) / 8 + (1 + len(y) / 2) * np.log(precision) - precision * (1 + ((y - mean) ** 2).sum() / 2)
    )


def metropolis(state, data, rng, step, always=False):
    new = {
        "mean": state["mean"] + step * rng.normal(),
        "precision": state["precision"] * np.exp(step * rng.normal()),
    }
    gain = log_density(**new, **data) - log_density(state["mean"], state["precision"], **data)
    return (
        new
        if always or rng.random() < np.exp(min(gain, 9)) * new["precision"] / state["precision"]
        else state
    )


def program(sweep, tasks=BOTH):
    start = {"mean": 0.0, "precision": 1.0}
    return dict.fromkeys(tasks, partial(answer, start=lambda data, rng: start, sweep=sweep))


test_right_sampler = as_tests(quick(), false_alarm_rate=1e-5, **program(gibbs))


@pytest.mark.parametrize(
    ("slip", "tasks", "where"),
    [
        ({"shape": 3}, ["advance"], "the update of precision: precision is shifted up"),
        ({"widen": 1.3}, ["sample"], "the update of mean: mean is too wide"),
        pytest.param({"widen": 0.8}, ["advance"], "the update of mean: mean is too narrow", marks=SLOW),
        pytest.param(
            {"stale": True}, BOTH, "the update of precision or mean: they are wrongly coupled", marks=SLOW
        ),
    ],
)
def test_a_failure_names_the_variable_and_how(slip, tasks, where):
    model = quick(effort=0.5) if "stale" in slip else quick()
    (failure,) = check(model, **program(partial(gibbs, **slip), tasks)).failures
    assert failure.where.startswith(where)


def test_a_variable_that_never_moves_fails():
    def sweep(state, data, rng):
        return gibbs(state, data, rng) | {"precision": state["precision"]}

    assert "precision never moves" in check(quick(), **program(sweep))["model.movement"].where


@SLOW
def test_accepting_every_proposal_is_a_failure_and_not_built_in_data():
    assert (
        check(quick(), **program(partial(metropolis, step=0.5, always=True)))["model.invariance"].verdict
        == "fail"
    )


@SLOW
@pytest.mark.parametrize("tasks", [BOTH, ["sample"]])
@pytest.mark.parametrize("step", [1e-5, 0.02, 6])
def test_slow_mixing_is_no_failure(step, tasks):
    assert not check(quick(), **program(partial(metropolis, step=step), tasks)).failures


def test_built_in_data_are_pointed_out():
    sampler = program(partial(gibbs, built_in=True))
    report = check(quick(), skip="own-data", **sampler)
    assert report.verdict is Verdict.INCONCLUSIVE and "--own-data" in report["model.reads-data"].summary
    assert check(quick(own_data=True), false_alarm_rate=1e-5, **sampler)


@SLOW
@pytest.mark.parametrize("task", BOTH)
def test_an_improper_prior_leaves_the_chains(task):
    report = check(quick(flat=True, effort=0.1), **program(partial(gibbs, prior=0), [task]))
    assert report and "the prior of mean is improper" in report["model.own-data"].unreached[0]
    assert check(quick(flat=True, effort=0.1), **program(partial(gibbs, prior=0, shape=1), [task])).failures


@SLOW
def test_a_tolerated_bias_must_be_shown_to_be_small():
    sampler = program(partial(gibbs, shape=2.3))
    assert check(quick(effort=0.3), tolerate=0.4, **sampler)
    assert check(quick(effort=0.3), tolerate=0.02, **sampler).failures


@pytest.mark.parametrize(("jacobian", "slope", "wrong"), [(0, 4, None), (1, 4, "precision"), (0, 2, "mean")])
def test_the_log_density_and_its_gradient(jacobian, slope, wrong):
    def density(request):
        (mean, precision), y = request["state"].values(), np.array(request["data"]["y"])
        value = log_density(mean, precision, y) + jacobian * np.log(precision) + y[0]
        return {"value": value, "gradient": {"mean": precision * (y - mean).sum() - mean / slope}}

    report = check(quick(), log_density=density)
    assert [failure.where.split()[-1] for failure in report.failures] == ([wrong] if wrong else [])
    assert not report, "formulas alone are no pass"


def test_a_model_file_that_cannot_be_used_is_refused(tmp_path):
    path = tmp_path / "mine.py"
    for text, reason in (
        ("x = 1", "must define `model`"),
        ("\n1 / 0", "line 2"),
        ("model = list", "not a list"),
    ):
        path.write_text(text)
        with pytest.raises(kensan.InputError, match=reason):
            check(path, ["true"])


@SLOW
@pytest.mark.parametrize(("widen", "verdict"), [(1, "pass"), (1.3, "fail")])
def test_draws_that_the_user_has(widen, verdict):
    request = {"task": "model.sample", "data": {"y": Y}, "burn_in": 100, "draws": 2000, "thin": 1}
    chains = [program(partial(gibbs, widen=widen))["sample"](request | {"seed": seed}) for seed in range(4)]
    comparison = kensan.compare(normal(), draws={name: [each[name] for each in chains] for name in chains[0]})
    assert comparison.verdict == verdict and "sd of mean" in set(comparison.table.quantity)
    assert widen == 1 or "mean is too wide" in comparison["identities"].where


@SLOW
@pytest.mark.parametrize("name", ["mixture", "hierarchical", "probit", "hmm", "jtm"])
def test_the_examples_pass(name):
    model = from_pymc(EXAMPLES / f"{name}_model.py", effort=0.3)
    assert check(model, [sys.executable, EXAMPLES / f"{name}_sampler.py"])
