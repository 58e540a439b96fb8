import json
import subprocess
import sys

import numpy as np
import pytest

from kensan.validation.core.results import Verdict
from kensan.validation.engine import Settings, run_checks
from kensan.validation.gp import adapter
from kensan.validation.gp.conformance.cases import quantities
from kensan.validation.gp.conformance.suite import MAX_ROUNDS, checks
from kensan.validation.gp.conformance.vectors import deterministic_cases
from kensan.validation.gp.mutants import algebra_mistakes, kernel_mistakes
from kensan.validation.gp.mutants.catalogue import CONTROLS, MUTANTS
from kensan.validation.gp.mutants.plain import PlainGP
from kensan.validation.gp.tasks import TASKS
from kensan.validation.protocol.callables import in_process


def run(answer, thorough=False, only=""):
    """The results by name, and the batches that were sent."""
    batches = []

    def implementation(requests):
        batches.append(requests)
        return in_process(answer, TASKS)(requests)

    chosen = [check for check in checks(thorough) if only in check.name]
    return {r.name: r for r in run_checks(chosen, implementation, Settings(0, thorough))}, batches


def failures(answer, **options):
    return [result for result in run(answer, **options)[0].values() if result.verdict is Verdict.FAIL]


def varied(**methods):
    return type("Unlisted", (PlainGP,), methods)().answer


def printed(digits):
    def rounded(value):
        if isinstance(value, dict):
            return {name: rounded(part) for name, part in value.items()}
        return np.vectorize(lambda number: float(f"{number:.{digits}g}"))(value)

    return lambda request: rounded(PlainGP().answer(request))


def with_variance(change):
    def predict(self, *problem):
        reply = PlainGP.predict(self, *problem)
        return {"mean": reply["mean"], "variance": change(reply["variance"])}

    return varied(predict=predict)


@pytest.mark.parametrize(
    "answer",
    [*(control.answer for control in CONTROLS), adapter.answer, printed(12)],
    ids=[*(control.name for control in CONTROLS), "fast", "twelve_digits"],
)
def test_right_programs_pass_in_two_rounds(answer):
    results, batches = run(answer)
    assert {result.verdict for result in results.values()} == {Verdict.PASS}
    assert all(result.detectable for result in results.values())
    assert len(batches) == 2


@pytest.mark.parametrize(
    "mutant",
    [
        pytest.param(mutant, id=mutant.name, marks=[pytest.mark.thorough] if position % 4 else [])
        for position, mutant in enumerate(MUTANTS)
        if not mutant.needs_thorough
    ],
)
def test_every_mutant_is_caught_and_named(mutant):
    results, batches = run(mutant.answer)
    named = {result.mistakes[:1] for result in results.values() if result.verdict is Verdict.FAIL}
    assert named == {(mutant.description,)}
    assert len(batches) <= MAX_ROUNDS


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(varied(noise=lambda _, v: 1.01 * v), id="noise off by 1%"),
        pytest.param(varied(noise=lambda _, v: v if v.real > 1e-8 else 1e-8), id="floor on the noise"),
        pytest.param(varied(rbf=lambda _, r2: np.where(r2.real > 30, 0, np.exp(-r2 / 2))), id="cut-off"),
        pytest.param(with_variance(lambda v: np.maximum(v, 1e-10)), id="floor on the variance"),
        pytest.param(with_variance(lambda v: np.r_[v[:128], 0 * v[128:]]), id="second block left out"),
        pytest.param(printed(7), id="seven digits"),
    ],
)
def test_unlisted_mistakes_are_caught_and_not_blamed_on_listed_ones(answer):
    assert {failure.mistakes for failure in failures(answer, only="predict")} == {()}


def test_a_failure_is_shrunk_to_a_request_that_reproduces_it():
    mutant = algebra_mistakes.ObservedVarianceForLatent()
    [failure] = failures(mutant.answer, only="predict.ordinary")
    request = json.loads(json.dumps(failure.request))
    assert (len(request["x"]), len(request["x_new"]), failure.quantity) == (1, 1, "variance[0]")
    assert failure.observed == pytest.approx(mutant.answer(request)["variance"][0])
    assert failure.expected == pytest.approx(PlainGP().answer(request)["variance"][0])


def test_a_kernel_that_would_break_the_factorisation_gets_a_verdict_first():
    not_positive_definite = kernel_mistakes.WrongMatern52Coefficient((5**0.5, 5, 5**0.5))
    failure, *_ = failures(not_positive_definite.answer)
    assert "each with the kernel matern52" in failure.summary


def test_declining_a_task_is_reported_and_is_no_pass():
    def answer(request):
        return {"unsupported": "no predictions"} if "x_new" in request else PlainGP().answer(request)

    results, _ = run(answer)
    assert {(r.verdict, r.summary) for r in results.values() if r.essential} == {
        (Verdict.DECLINED, "no predictions")
    }
    assert results["gp.log_marginal_likelihood.ordinary"].verdict is Verdict.PASS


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
        "assert not {'pymc', 'arviz_stats', 'numba', 'kensan.fast.gp'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.thorough
def test_large_problems_pass_an_unblocked_solver_and_catch_a_subset_of_the_data():
    [control] = (control for control in CONTROLS if control.name == "unblocked_elimination")
    results, _ = run(control.answer, thorough=True, only="large")
    assert [result.verdict for result in results.values()] == [Verdict.PASS] * 2
    for mutant in (m for m in MUTANTS if m.needs_thorough):
        [failure] = failures(mutant.answer, thorough=True, only="predict.large")
        assert failure.mistakes == (mutant.description,)
