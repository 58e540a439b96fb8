import pytest

from kensan import InputError
from kensan.validation import Report
from kensan.validation.core.checks import Check
from kensan.validation.core.results import Result, Verdict
from kensan.validation.engine import Settings, run_checks


def dialogue(*batches):
    def run(context):
        heard = []
        for batch in batches:
            heard += yield [{"task": name} for name in batch]
        return Result(Verdict.PASS, repr(heard), observed=context.rng.random())

    return run


def test_requests_travel_together_and_each_check_hears_its_own_replies():
    rounds = []

    def implementation(requests):
        rounds.append([request["task"] for request in requests])
        return [name.upper() for name in rounds[-1]]

    checks = [Check("long", dialogue(["a", "b"], ["c"]), 3), Check("short", dialogue(["x"]), 1)]
    short, long = run_checks(checks, implementation, Settings(false_alarm_rate=0.004))
    assert rounds == [["a", "b", "x"], ["c"]]
    assert (long.summary, short.summary) == ("['A', 'B', 'C']", "['X']")
    assert (long.level, short.level) == pytest.approx((0.003, 0.001))


def test_a_check_draws_the_same_numbers_whatever_runs_beside_it():
    def draw(seed, *names):
        return list(run_checks([Check(name, dialogue()) for name in names], list, Settings(seed)))[
            -1
        ].observed

    assert draw(0, "b") == draw(0, "a", "b")
    assert len({draw(0, "b"), draw(1, "b"), draw(0, "a")}) == 3


@pytest.mark.parametrize(
    ("essential", "other", "status"),
    [
        ("pass", "declined", 0),
        ("declined", "pass", 3),
        ("pass", "inconclusive", 3),
        ("inconclusive", "fail", 1),
    ],
)
def test_a_pass_needs_evidence(essential, other, status):
    results = Result(Verdict(essential), "", essential=True), Result(Verdict(other), "")
    assert Report("", results, 0, 0.001, False, 0).exit_status == status


@pytest.mark.parametrize(
    "bad", [{"seed": -1}, {"seed": 0.5}, {"false_alarm_rate": 0}, {"false_alarm_rate": 1}]
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError):
        Settings(**bad)
