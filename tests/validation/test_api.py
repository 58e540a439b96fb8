import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import pytest

from kensan.inputs.errors import InputError
from kensan.validation import api
from kensan.validation.core.checks import Check
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.model import JTM
from kensan.validation.protocol.messages import Declined, ProgramError
from kensan.validation.reports.html import to_html
from kensan.validation.reports.machine import to_json, to_junit


def asks(task, rounds, context):
    """A check that passes when the value is the request's own number."""
    for _ in range(rounds):
        requests = [{"task": task, "numbers": [float(n)]} for n in context.rng.integers(100, size=5)]
        replies = yield requests
        if declined := [reply for reply in replies if isinstance(reply, Declined)]:
            return Result(Verdict.DECLINED, declined[0].reason)
    right = all(reply["value"] == asked["numbers"][0] for asked, reply in zip(requests, replies, strict=True))
    return Result(Verdict.PASS if right else Verdict.FAIL, "Echo.", observed=float(replies[0]["value"]))


@pytest.fixture(autouse=True)
def small_suite(monkeypatch):
    checks = [
        Check("late", lambda context: asks("jtm.log_joint", 2, context), essential=True),
        Check("early", lambda context: asks("other.value", 1, context)),
    ]
    model = replace(
        JTM, tasks={**JTM.tasks, "other.value": JTM.tasks["jtm.log_joint"]}, checks=lambda _: checks
    )
    monkeypatch.setattr(api, "find_model", lambda *_: model)


def echo(request):
    return {"value": request["numbers"].pop()}  # Changing the request must not disturb the check.


def test_every_way_in_gives_the_same_results():
    script = "import json, sys\nfor s in sys.stdin: print(json.dumps({'value': json.loads(s)['numbers'][0]}))"
    with ThreadPoolExecutor(2) as executor:
        reports = [
            api.check("jtm", echo, seed=3),
            api.check("jtm", echo, seed=3, executor=executor),
            api.check("jtm", [sys.executable, "-S", "-c", script], seed=3),
        ]
    assert all(reports)
    assert len({tuple(result.observed for result in report.results) for report in reports}) == 1


def test_progress_comes_as_results_do_and_the_report_keeps_the_suites_order():
    seen = []
    report = api.check("jtm", echo, progress=lambda result, total: seen.append((result.name, total)))
    assert seen == [("early", 2), ("late", 2)]
    assert [result.name for result in report.results] == ["late", "early"]


def test_tasks_without_a_callable_are_declined():
    report = api.check("jtm", log_joint=lambda request: request["numbers"][0])
    assert [result.verdict for result in report.results] == [Verdict.PASS, Verdict.DECLINED]


def test_an_exception_in_a_callable_gives_no_verdict():
    with ThreadPoolExecutor(1) as executor, pytest.raises(ProgramError, match="KeyError: 'seed'") as caught:
        api.check("jtm", log_joint=lambda request: request["seed"], executor=executor)
    assert caught.value.request["task"] == "jtm.log_joint"


def test_a_failure_before_a_broken_protocol_is_not_lost(tmp_path):
    script = f"""if mkdir {tmp_path}/once; then sed 's/.*/{{"value": -1}}/'; else echo oops; fi"""
    with pytest.raises(ProgramError, match="Before that, it had failed early: Echo"):
        api.check("jtm", ["sh", "-c", script])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: {"value": float("nan")}, "is NaN"),
        (lambda: {"error": "not positive definite"}, "not positive definite"),
        (lambda: {}, "`value` is missing"),
    ],
)
def test_breaking_on_one_problem_fails_its_check_and_the_run_goes_on(fault, cause):
    calls = count()
    report = api.check("jtm", lambda request: fault() if next(calls) == 2 else echo(request))
    assert [result.verdict for result in report.results] == [Verdict.FAIL, Verdict.PASS]
    assert cause in report["late"].summary
    assert report["late"].request["task"] == "jtm.log_joint"


def test_nan_for_every_request_is_a_failure():
    assert api.check("jtm", log_joint=lambda request: float("nan")).exit_status == 1


def test_a_task_that_never_works_hides_no_wrong_answer():
    report = api.check("jtm", log_joint=lambda request: 1 / 0, value=lambda request: -1.0)
    assert [result.summary[:5] for result in report.failures] == ["The p", "Echo."]


def test_skipped_checks_are_left_out_and_the_report_says_so():
    report = api.check("jtm", echo, skip="ea*y")
    assert [result.name for result in report.results] == ["late"]
    for form in (repr, to_html, to_junit):
        assert "Relaxed by --skip ea*y." in form(report)
    assert json.loads(to_json(report))["relaxations"]["skip"] == ["ea*y"]
    assert api.check("jtm", echo, skip=["late"]).verdict is Verdict.INCONCLUSIVE


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either"),
        ({"implementation": echo, "sample": echo}, "either"),
        ({"predict": echo}, "no task of jtm: these are sample, advance"),
        (
            {"implementation": echo, "skip": "erly"},
            "No check matches skip 'erly'. The checks are late, early",
        ),
        ({"implementation": echo, "jitter": 1e-6}, "jitter does not apply to the checks of jtm"),
        ({"implementation": echo, "tolerate": -1}, "0 or more"),
        ({"implementation": echo, "precision": "half"}, "float64 or float32"),
        ({"sample": 3}, "must be a callable"),
        ({"implementation": []}, "list of strings"),
        ({"implementation": ["run", 3]}, "list of strings"),
        ({"implementation": echo, "timeout": 5}, "command only"),
        ({"implementation": ["true"], "executor": object()}, "callables only"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        api.check("jtm", **arguments)
