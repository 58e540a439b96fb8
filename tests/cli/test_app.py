import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from kensan.cli.app import COMMANDS, app
from kensan.validation import registry


def test_help_loads_no_scientific_library():
    command = [sys.executable, "-X", "importtime", "-m", "kensan", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in run.stdout for name in COMMANDS)
    assert "typer" in run.stderr
    assert "numpy" not in run.stderr


def test_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"kensan {version('kensan')}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    run = CliRunner().invoke(app, [name, "--help"], prog_name="kensan")
    assert run.exit_code == 0
    assert run.output.startswith(f"Usage: kensan {name}")


@pytest.mark.parametrize("arguments", [[], ["chek"], ["check", "hdp", "--", "true"], ["check", "jtm"]])
def test_bad_usage_is_status_2(arguments):
    assert CliRunner().invoke(app, arguments).exit_code == 2


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (ZeroDivisionError(), 2, "Kensan itself crashed"),
        (EOFError(), 2, "EOFError"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_a_crash_never_looks_like_a_failed_check(monkeypatch, error, status, message):
    def crash(model):
        raise error

    monkeypatch.setattr(registry, "find_model", crash)
    run = CliRunner().invoke(app, ["cases", "gp"])
    assert run.exit_code == status
    assert message in run.stderr
