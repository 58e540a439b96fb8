import json
import subprocess
import sys

import numpy as np
import pytest

from kensan.validation import check
from kensan.validation.core.results import Verdict
from kensan.validation.gp.conformance import pace
from kensan.validation.gp.conformance.cases import quantities
from kensan.validation.gp.conformance.vectors import deterministic_cases
from kensan.validation.gp.mutants import algebra_mistakes, kernel_mistakes
from kensan.validation.gp.mutants.catalogue import CONTROLS, MUTANTS
from kensan.validation.gp.mutants.plain import PlainGP
from kensan.validation.gp.problem import LIKELIHOOD, PREDICT, WITH_MEAN

DECLINE = {"unsupported": "not this"}


def varied(**methods):
    return type("Unlisted", (PlainGP,), methods)().answer


def narrowed(answer, types=("rbf",), tasks=(PREDICT, LIKELIHOOD)):
    """A program with few kernels is checked quickly."""
    return lambda r: answer(r) if r["task"] in tasks and r["kernel"]["type"] in types else DECLINE


def changed(change, answer=None):
    """`change` edits the reply in place."""

    def edited(request):
        reply = (answer or PlainGP().answer)(request)
        change(request, reply)
        return reply

    return edited


def in_single_precision(self, covariance, right):
    return np.linalg.solve(covariance.astype(np.float32), right.astype(np.float32)).astype(float)


def printed(digits):
    def rounded(value):
        if isinstance(value, dict):
            return {name: rounded(part) for name, part in value.items()}
        return np.vectorize(lambda number: float(f"{number:.{digits}g}"))(value)

    return lambda request: rounded(PlainGP().answer(request))


def places(report):
    return " ".join(dict.fromkeys(failure.where for failure in report.failures))


def named(report):
    return {mistake for failure in report.failures for mistake in failure.mistakes[:1]}


@pytest.mark.parametrize(
    "control",
    [pytest.param(c, id=c.name, marks=[] if "eigen" in c.name else [pytest.mark.thorough]) for c in CONTROLS],
)
def test_right_programs_pass(control):
    report = check("gp", control.answer, skip="large")
    assert report
    assert all(result.detectable for result in report.results if result.verdict is Verdict.PASS)


@pytest.mark.thorough
@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_every_mutant_is_caught_and_named(mutant):
    report = check("gp", mutant.answer, skip=() if mutant.name == "subset_of_data" else "large")
    assert named(report) == {mutant.description}


@pytest.mark.parametrize(
    ("mistake", "task"),
    [
        (algebra_mistakes.LogDeterminantHalved, LIKELIHOOD),
        (algebra_mistakes.ExplicitInverse, PREDICT),
        (algebra_mistakes.MeanNotAddedBack, WITH_MEAN),
        (kernel_mistakes.StaleFactor, PREDICT),
    ],
)
@pytest.mark.thorough
def test_each_sort_of_mistake_is_named(mistake, task):
    report = check("gp", narrowed(mistake().answer, tasks=[task]), skip="large")
    assert named(report) == {mistake.description}
    assert ("state is kept" in places(report)) == mistake.stateful


def second_block_left_out(request, reply):
    if "mean" in reply:
        reply["mean"][24:] = 0


def tripled_slope_past_40_rows(request, reply):
    if "value" in reply and len(request["x"]) > 40 and request["kernel"]["type"] == "matern32":
        reply["gradient"]["lengthscale"] *= 3


def nan_on_repeats(request, reply):
    if "value" in reply and len(np.unique(request["x"], axis=0)) < len(request["x"]):
        reply["gradient"]["lengthscale"] *= np.nan


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (changed(second_block_left_out), ["predicted mean is wrong", "25 new points (right with 24"]),
        (
            changed(tripled_slope_past_40_rows),
            ["in lengthscale", "matern32", "n = 41 (right with n = 40)", "3 times"],
        ),
        (changed(nan_on_repeats), ["breaks on gp.log_marginal_likelihood with repeated inputs", "NaN"]),
        (varied(noise=lambda _, v: v if v.real > 1e-8 else 1e-8), ["noise_variance of 1e-08"]),
        (varied(rbf=lambda _, r2: np.where(r2.real > 36, 0, np.exp(-r2 / 2))), ["kernel rbf"]),
        (printed(7), ["7 significant digits"]),
    ],
    ids=["block", "gradient", "nan", "floor on the noise", "cut-off", "digits"],
)
def test_unlisted_mistakes_are_placed_and_not_named(answer, words):
    tasks = [LIKELIHOOD if "likelihood" in words[0] or "in lengthscale" in words else PREDICT]
    report = check("gp", narrowed(answer, ("rbf", "matern32"), tasks), skip=("large", "successive"))
    assert [word for word in words if word not in places(report)] == []
    assert not named(report)
    assert "state" not in places(report)


def test_one_failure_hides_no_other():
    both = changed(tripled_slope_past_40_rows, kernel_mistakes.HalfMissing().answer)
    report = check("gp", narrowed(both, ("rbf", "matern32"), [LIKELIHOOD]), skip="large")
    assert named(report) == {kernel_mistakes.HalfMissing.description}
    assert "Another fault: The gradient in lengthscale is wrong with n = 41" in places(report)


def test_kernels_that_differ_in_their_columns_alone_are_tried():
    def answer(request):
        parts = request["kernel"].get("kernels", [])
        if len(parts) > 1 and "kernel" in parts[0] and parts[0]["kernel"] == parts[1].get("kernel"):
            parts[1] = parts[0]
        return PlainGP().answer(request)

    program = narrowed(answer, ("rbf", "sum"), [PREDICT])
    assert "all parameters equal" in places(check("gp", program, skip=("large", "extreme", "successive")))


def test_a_failure_comes_with_a_request_that_reproduces_it():
    mutant = algebra_mistakes.ObservedVarianceForLatent()
    failure = check("gp", narrowed(mutant.answer, tasks=[PREDICT]), skip="large").failures[0]
    request = json.loads(json.dumps(failure.request))
    entry = int(failure.quantity.removeprefix("variance[")[0])
    assert failure.observed == pytest.approx(mutant.answer(request)["variance"][entry])
    assert failure.expected == pytest.approx(PlainGP().answer(request)["variance"][entry])
    assert "too high by the noise variance" in failure.where


@pytest.mark.parametrize(
    ("methods", "options", "hint"),
    [
        ({"noise": lambda _, v: v + 3e-7}, {"jitter": 3e-7}, "--jitter 3e-07"),
        ({"solve": in_single_precision}, {"precision": "float32"}, "--precision float32"),
    ],
)
def test_a_relaxation_is_suggested_passes_and_hides_no_bug(methods, options, hint):
    right = narrowed(varied(**methods))
    assert check("gp", right, skip="large", **options)
    wrong = narrowed(changed(second_block_left_out, varied(**methods)), tasks=[PREDICT])
    strict = check("gp", wrong, skip=("large", "extreme"))
    assert hint in strict.failures[0].hint
    assert "25 new points" in places(strict)
    slightly = narrowed(varied(**methods, amplitude=lambda _, v: 1.001 * v), tasks=[PREDICT])
    assert check("gp", slightly, skip=("large", "extreme"), **options).verdict is Verdict.FAIL


def test_what_is_declined_is_left_out_of_every_axis():
    def answer(request):
        kernel, x = request["kernel"], np.array(request["x"])
        if kernel.get("variance") != 1 or x.shape[1] > 1 or np.any(np.diff(x[:, 0]) < 0):
            return DECLINE
        return changed(second_block_left_out)(request)

    report = check("gp", narrowed(answer, ["matern52"]), skip="large")
    assert "25 new points" in places(report)
    assert "rbf" in report.results[0].unreached[0]


def test_declining_predictions_is_no_pass():
    report = check("gp", narrowed(PlainGP().answer, tasks=[LIKELIHOOD]), skip="large")
    assert report.verdict is Verdict.INCONCLUSIVE
    assert {(r.verdict, r.summary) for r in report.results if r.essential} == {(Verdict.DECLINED, "not this")}


def test_an_adapter_that_takes_every_other_task_for_a_prediction_passes():
    def answer(request):
        task = LIKELIHOOD if request["task"] == LIKELIHOOD else PREDICT
        return narrowed(printed(12))(request | {"task": task})

    report = check("gp", answer, skip="large")
    assert report
    assert report["gp.with_mean"].verdict is report["gp.inducing"].verdict is Verdict.DECLINED


@pytest.mark.parametrize("seconds_a_step", [1e-12, 1e-7])
def test_sizes_follow_the_programs_speed(monkeypatch, seconds_a_step):
    clock, sizes = [0.0], set()
    monkeypatch.setattr(pace.Stopwatch, "__init__", lambda self: setattr(self, "began", clock[0]))
    monkeypatch.setattr(pace.Stopwatch, "seconds", property(lambda self: clock[0] - self.began))

    def answer(request):
        n, m = len(request["x"]), len(request["x_new"])
        clock[0] += seconds_a_step * (n**3 + m**2)
        sizes.add((n, m))
        return PlainGP().answer(request)

    one_input = narrowed(lambda r: answer(r) if len(r["x"][0]) == 1 else DECLINE, tasks=[PREDICT])
    report = check("gp", one_input, skip=("ordinary", "extreme", "successive"))
    assert report
    assert clock[0] < pace.SLOW_SECONDS
    late = any("for lack of time" in note for result in report.results for note in result.unreached)
    assert (max(sizes)[0], late) == ((2063, False) if seconds_a_step < 1e-9 else (523, True))
    assert max(m for _, m in sizes) == 5003


def test_exported_cases_pass_a_right_program_and_fail_an_explicit_inverse():
    cases = json.loads(json.dumps(deterministic_cases(), allow_nan=False))

    def passes(program, case):
        right, allowed = quantities(case["reply"]), quantities(case["tolerance"])
        given = quantities(program.answer(case["request"]))
        assert given.keys() == right.keys() == allowed.keys()
        return all(np.all(abs(given[name] - right[name]) <= allowed[name]) for name in right)

    assert all(passes(PlainGP(), case) for case in cases)
    assert not all(passes(algebra_mistakes.ExplicitInverse(), case) for case in cases)


def test_listing_the_checks_loads_no_heavy_library():
    code = (
        "import sys; from kensan.validation.gp.conformance import suite as a;"
        "from kensan.validation.gp.agreement import suite as b; a.checks(True); b.checks(True);"
        "assert not {'pymc', 'arviz_stats', 'numba', 'kensan.fast.gp.model'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
