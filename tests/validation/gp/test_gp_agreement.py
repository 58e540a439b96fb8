from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kensan.fast.gp import means, posterior, prediction, sampling
from kensan.fast.gp.model import GaussianProcess
from kensan.fast.gp.solvers import exact, inducing
from kensan.fast.gp.solvers.predictor import CholeskyPredictor
from kensan.inputs.errors import InputError
from kensan.reference.gp import weight_space
from kensan.reference.gp.plain import CholeskyGP
from kensan.validation import Report
from kensan.validation.core.results import Verdict
from kensan.validation.engine import Settings, run_checks
from kensan.validation.gp import adapter
from kensan.validation.gp.agreement.suite import checks
from kensan.validation.gp.conformance import suite as conformance
from kensan.validation.gp.tasks import TASKS
from kensan.validation.protocol.callables import in_process


def run(*names, data=None):
    chosen = [check for check in [*conformance.checks(False), *checks(False, data)] if check.name in names]
    assert len(chosen) == len(names)
    return Report(
        "", tuple(run_checks(chosen, in_process(adapter.answer, TASKS), Settings())), 0, 0.001, False, 0
    )


def plant(monkeypatch, owner, name, change):
    """Make a function of `fast` return `change` of what it should."""
    right = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **options: change(right(*args, **options)))


@pytest.mark.thorough
def test_the_oracles_are_tied_to_pymc(monkeypatch):
    names = "gp.oracle.marginal", "gp.oracle.latent", "gp.oracle.weight_space"
    assert [result.verdict for result in run(*names).results] == [Verdict.PASS] * 3
    plant(monkeypatch, weight_space, "gaussian_bases", lambda bases: 1.000001 * bases)
    assert run(names[2]).failures


@pytest.mark.thorough
def test_a_bug_in_the_variance_fails_validation_and_is_named(monkeypatch):
    plant(monkeypatch, CholeskyPredictor, "_corrections", lambda terms: [(0.999 * s, w) for s, w in terms])
    report = run("gp.predict.ordinary", "gp.pymc.conditional", "gp.property.linear_regression", "gp.pymc.fit")
    failed = {result.name: result for result in report.failures}
    assert report.exit_status == 1
    assert failed.keys() == {"gp.predict.ordinary", "gp.pymc.conditional", "gp.property.linear_regression"}
    assert "variance" in failed["gp.pymc.conditional"].quantity
    assert "variance" in failed["gp.predict.ordinary"].quantity


def _nudged_fit(fit):
    name = next(name for name in fit.model.parameters if name.endswith("variance"))
    model = fit.model.with_parameters({name: 1.2 * fit.model.parameters[name]})
    return model.condition(fit.x, fit.y) if isinstance(fit, posterior.ExactPosterior) else fit


FAULTS = {
    "gp.oracle.marginal": (CholeskyGP, "log_marginal_likelihood", lambda value: value + 1e-6),
    "gp.pymc.gradient": (exact.ExactSolver, "gradient", lambda g: g._replace(kernel=1.000001 * g.kernel)),
    "gp.pymc.means": (means, "values", lambda m: 1.001 * m),
    "gp.pymc.noise_per_point": (
        prediction,
        "with_noise",
        lambda p: replace(p, variance=np.sort(p.variance) + 1e-6),
    ),
    "gp.pymc.leave_one_out": (exact.ExactSolver, "leave_one_out", lambda pair: (pair[0], 1.001 * pair[1])),
    "gp.pymc.added_observations": (
        posterior.ExactPosterior,
        "add_observations",
        lambda p: replace(p, log_marginal_likelihood=0.0),
    ),
    "gp.pymc.inducing_points": (
        inducing.InducingSolver,
        "gradient",
        lambda g: g._replace(noise=g.noise + 1e-3),
    ),
    "gp.pymc.jitter": (prediction.Prediction, "interval", lambda ends: ends[::-1]),
    "gp.pymc.fit": (GaussianProcess, "fit", _nudged_fit),
    "gp.pymc.precision_form": (
        GaussianProcess,
        "fit_precisions",
        lambda fit: replace(fit, alpha=1 / fit.alpha),
    ),
    "gp.pymc.draws": (prediction, "draw", lambda draws: np.random.default_rng(0).permuted(draws, axis=0)),
    "gp.pymc.mixed_predictive": (sampling, "_mixture", lambda p: replace(p, variance=0.999 * p.variance)),
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", FAULTS)
def test_each_feature_has_a_check_that_fails_when_it_is_broken(monkeypatch, name):
    plant(monkeypatch, *FAULTS[name])
    assert run(name)[name].verdict is Verdict.FAIL


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "fault"),
    [
        (
            "gp.pymc.latent_model",
            (CholeskyPredictor, "_corrections", lambda terms: [(0.99 * s, w) for s, w in terms]),
        ),
        ("gp.pymc.hyperparameters", (sampling, "log_prior", lambda pair: (2 * pair[0], 2 * pair[1]))),
    ],
)
def test_nuts_checks_fail_when_fast_is_broken(monkeypatch, name, fault):
    plant(monkeypatch, *fault)
    assert run(name)[name].verdict is Verdict.FAIL


TABLE_CHECKS = "gp.table.slices", "gp.table.full_size"


def raw_table(x_scale, y_scale):
    """Timestamps a second apart, a column that never varies, repeated rows, and outputs far from zero."""
    rng = np.random.default_rng(1)
    x = np.column_stack([1.7e9 + np.arange(60), np.full(60, 7.0), x_scale * rng.normal(size=60)])
    return x[rng.integers(60, size=60)], y_scale * (1e6 + rng.normal(size=60))


@pytest.mark.parametrize(
    "data", [raw_table(1e-40, 1e40), raw_table(1e40, 1e-40), (np.ones((1, 1)), np.zeros(1))]
)
def test_raw_columns_of_any_scale_pass(data):
    assert [result.verdict for result in run(*TABLE_CHECKS, data=data).results] == [Verdict.PASS] * 2


def filtered_frame():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=40, tz="UTC"), "u": rng.normal(size=40)})
    return frame.assign(y=rng.normal(size=40), count=pd.array(range(40), "Int64"))[frame.u > -0.5]


FORMS = {
    "frame": lambda frame: (frame[["u", "count"]], frame.y),
    "series": lambda frame: (frame.u, frame[["y"]]),
    "lists": lambda frame: (frame[["u", "y"]].to_numpy().tolist(), frame.y.tolist()),
    "dates": lambda frame: (frame[["day", "u"]], frame.y),
    "dates as the index": lambda frame: (frame.set_index("day").index, frame.set_index("day").y),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_table_passes_in_any_form_that_fast_takes(form):
    report = run(*TABLE_CHECKS, data=form(filtered_frame()))
    assert [result.verdict for result in report.results] == [Verdict.PASS] * 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (filtered_frame(), "pair"),
        (([1, 2, 3, 4], [1, 2]), "4 row"),
        (([1, 2], [1, np.nan]), "missing value"),
        ((["a", "b"], [1, 2]), "text"),
    ],
)
def test_a_bad_table_is_refused_before_any_check_runs(data, message):
    with pytest.raises(InputError, match=message):
        checks(False, data)


def test_a_wrong_mean_fails_on_raw_columns(monkeypatch):
    plant(monkeypatch, posterior.Posterior, "_mean", lambda mean: mean * (1 + 1e-12))
    assert len(run(*TABLE_CHECKS, data=raw_table(1e40, 1e-40)).failures) == 2


def test_a_column_whose_square_overflows_is_refused():
    with pytest.raises(InputError, match="Rescale"):
        run("gp.table.full_size", data=raw_table(1, 1e120))


def test_concrete_passes(real_data):
    table = np.loadtxt(real_data / "regression" / "concrete.csv", delimiter=",", skiprows=1)
    report = run(*TABLE_CHECKS, data=(table[:, :-1], table[:, -1]))
    assert [result.verdict for result in report.results] == [Verdict.PASS] * 2
    assert "all 1030 rows" in report["gp.table.full_size"].summary
