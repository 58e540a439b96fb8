"""Turns each check into a test of your own suite.

Pytest loads this module wherever Kensan is installed, so the checks are imported only when they are used.
"""

import hashlib
import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from kensan.validation.protocol.messages import ProgramError
    from kensan.validation.reports.report import Report

#: The last test. Skipped tests look harmless, so it fails when too much was declined for a pass.
_EVIDENCE = "enough-evidence"
_OPTIONS: dict[str, dict[str, Any]] = {
    "seed": {"type": int, "help": "the seed of Kensan's checks"},
    "thorough": {"action": "store_true", "help": "add Kensan's slow checks"},
    "precision": {"help": "float32 for a program that computes in single precision"},
    "jitter": {"type": float, "help": "what the GP adds to the diagonal"},
    "tolerate": {"type": float, "help": "the bias that a sampler may have, in posterior sds"},
    "skip": {"action": "append", "help": "leave out the checks whose names match"},
}


def as_tests(model: Any, implementation: Any = None, **options: Any) -> Callable[..., None]:
    """One test for each check, to be assigned to a name that starts with ``test_``::

        test_sampler = as_tests("jtm", ["./sampler"])

    It takes the arguments of :func:`kensan.validation.api.check`. The tests share one run, and so one
    false-alarm budget. An inconclusive check fails its test, and a declined one is skipped.
    """

    outcomes: dict[pytest.Config, Report | ProgramError] = {}

    def run(config: pytest.Config) -> "Report | ProgramError":
        from kensan.validation.api import check
        from kensan.validation.protocol.messages import ProgramError

        try:
            return check(model, implementation, **_overridden(options, config))
        except ProgramError as error:
            return error

    @pytest.mark.kensan(model, options)
    def test(kensan_check: str, request: pytest.FixtureRequest) -> None:
        from kensan.validation.core.results import Verdict
        from kensan.validation.reports import wording

        __tracebackhide__ = True
        if request.config not in outcomes:
            outcomes[request.config] = _once_among_workers(partial(run, request.config), request)
        report = outcomes[request.config]
        if isinstance(report, Exception):
            pytest.fail(str(report) if kensan_check == _EVIDENCE else report.cause, pytrace=False)
        if kensan_check == _EVIDENCE:
            request.node.user_properties += [("kensan", caveat) for caveat in wording.caveats(report)]
            if wording.lacks_evidence(report):
                pytest.fail(wording.NO_EVIDENCE, pytrace=False)
        elif (result := report[kensan_check]).verdict is Verdict.DECLINED:
            pytest.skip(wording.account(result))
        elif result.verdict is not Verdict.PASS:
            pytest.fail(f"{result.verdict}: {wording.account(result)}", pytrace=False)

    return test


def _once_among_workers[T](run: Callable[[], T], request: pytest.FixtureRequest) -> T:
    """Under pytest-xdist, the first worker to get here makes the run, and the others read its outcome."""
    if not hasattr(request.config, "workerinput"):
        return run()
    from filelock import FileLock

    shared: Path = request.getfixturevalue("tmp_path_factory").getbasetemp().parent
    name = f"{request.node.parent.nodeid}::{request.node.originalname}"
    path = shared / f"kensan-{hashlib.sha256(name.encode()).hexdigest()}"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            path.write_bytes(pickle.dumps(run()))
        return pickle.loads(path.read_bytes())


def _overridden(options: dict[str, Any], config: pytest.Config) -> dict[str, Any]:
    given = {name: config.getoption(f"--kensan-{name}") for name in _OPTIONS}
    return options | {name: value for name, value in given.items() if value is not None}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kensan")
    for name, how in _OPTIONS.items():
        group.addoption(f"--kensan-{name}", default=None, **how)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "kensan: a check made by kensan.validation.as_tests")


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """Green tests say nothing, so the relaxations in force and what was not reached are told here."""
    for test in (test for outcome in ("passed", "failed") for test in terminalreporter.getreports(outcome)):
        for name, caveat in getattr(test, "user_properties", ()):
            if name == "kensan":
                terminalreporter.write_line(f"{test.nodeid.partition('[')[0]}: {caveat}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "kensan_check" in metafunc.fixturenames and (mark := metafunc.definition.get_closest_marker("kensan")):
        from kensan.validation.core.relaxations import Relaxations, as_patterns
        from kensan.validation.registry import find_model

        model, options = mark.args
        options = _overridden(options, metafunc.config)
        skipping = Relaxations(skip=as_patterns(options.get("skip", ())))
        checks = find_model(model).chosen_checks(options.get("thorough", False), skipping)
        metafunc.parametrize("kensan_check", [*(check.name for check in checks), _EVIDENCE])
