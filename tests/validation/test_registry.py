import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kensan import InputError
from kensan.cli.app import app
from kensan.validation import Verdict, check, measure_power

TOY = Path(__file__).parent / "toy"


@pytest.fixture
def coin(tmp_path, monkeypatch):
    """The toy model, installed as another package would be."""
    (installed := tmp_path / "coin-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: coin\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[kensan.models]\ncoin = coin:COIN\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(TOY)
    return import_module("coin")


def test_a_model_from_another_package_is_checked_in_python(coin):
    assert check("coin", sample=coin.answer).verdict is Verdict.PASS
    assert check(coin.COIN, partial(coin.answer, extra_heads=3)).verdict is Verdict.FAIL


@pytest.mark.parametrize(("extra_heads", "status"), [("0", 0), ("3", 1)])
def test_it_is_checked_on_the_command_line(coin, extra_heads, status):
    run = CliRunner().invoke(app, ["check", "coin", "--", sys.executable, str(TOY / "coin.py"), extra_heads])
    assert run.exit_code == status, run.output
    assert "coin.posterior" in run.stdout


def test_its_power_is_measured(coin):
    with ThreadPoolExecutor(1) as executor:
        study = measure_power(["coin"], seeds=3, control_runs=5, executor=executor)
    assert (study.mutants[0].count(Verdict.FAIL), study.controls[0].count(Verdict.PASS)) == (3, 5)


def test_an_unknown_model_is_refused_with_the_choices(coin):
    with pytest.raises(InputError, match=r"choose one of jtm, lda, gp, .*coin"):
        check("die", coin.answer)
