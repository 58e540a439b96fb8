import json
import sys
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from kensan.cli.app import app
from kensan.validation import Report, selfcheck
from kensan.validation.core.results import Result, Verdict

DECLINES = ["sed", 's/.*/{"unsupported": "[red]not yet"}/']


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def kensan(*arguments):
    return CliRunner().invoke(app, arguments)


def test_declining_everything_is_inconclusive_in_every_report(tmp_path):
    reports = "--json", "r.json", "--junit", "r.xml", "--html", "r.html"
    run = kensan("check", "lda", "--seed", "5", "--false-alarm-rate", "0.01", *reports, "--", *DECLINES)
    assert run.exit_code == 3
    assert "Declined: [red]not yet" in run.stdout
    written = json.loads((tmp_path / "r.json").read_text())
    assert (written["verdict"], written["seed"], written["false_alarm_rate"]) == ("inconclusive", 5, 0.01)
    assert ElementTree.parse("r.xml").find(".//error") is not None
    assert "INCONCLUSIVE" in (tmp_path / "r.html").read_text()


def test_a_broken_program_is_status_2_and_replaces_an_earlier_report(tmp_path):
    (tmp_path / "r.json").write_text('{"verdict": "pass"}')
    run = kensan("check", "lda", "--json", "r.json", "--", sys.executable, "-S", "-c", "import numpi")
    assert run.exit_code == 2
    for part in ("exited with status 1", '"task":"jtm.sample"', "No module named 'numpi'"):
        assert part in run.stderr
    assert json.loads((tmp_path / "r.json").read_text())["verdict"] == "error"


def test_timeout():
    run = kensan("check", "lda", "--timeout", "0.1", "--", "sleep", "600")
    assert run.exit_code == 2
    assert "within 0.1 s" in run.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--html", "nowhere/r.html"], "Cannot write --html"),
        (["--json", "started"], "would overwrite"),
        (["--seed", "-1"], "seed"),
        (["--false-alarm-rate", "5"], "between 0 and 1"),
    ],
)
def test_bad_options_are_refused_before_the_run(tmp_path, options, cause):
    run = kensan("check", "lda", *options, "--", "touch", "started")
    assert run.exit_code == 2
    assert cause in run.stderr
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    "arguments",
    [["validate", "--corpus", "gone.csv"], ["validate", "--target", "y"], ["check", "ldq", "true"]],
)
def test_no_earlier_report_outlives_a_run_that_broke(tmp_path, arguments):
    (tmp_path / "r.xml").write_text("all passed")
    assert kensan(*arguments, "--junit", "r.xml").exit_code == 2
    assert "all passed" not in (tmp_path / "r.xml").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--table", "t.csv"], "needs --target"),
        (["--target", "y"], "need --table"),
        (["--text", "body"], "need --corpus"),
        (["--corpus", "missing.csv"], "missing.csv"),
    ],
)
def test_validate_refuses_options_that_do_not_fit(options, cause):
    run = kensan("validate", *options)
    assert run.exit_code == 2
    assert cause in run.stderr


def test_validate_hands_over_the_files_and_exits_with_the_verdict(tmp_path, monkeypatch):
    given = {}

    def record(model, **options):
        given.update(options)
        return Report("validate", (Result(Verdict.FAIL, "Wrong.", name="gp.variance"),), 0, 0.001, False, 1)

    monkeypatch.setattr(selfcheck, "validate", record)
    (tmp_path / "t.csv").write_text("a,b,Y,Body,kind\n1,2,3,red fox,x\n4,5,6,blue whale,y\n")
    table = "--table", "t.csv", "--target", "y", "--input", "b"
    run = kensan("validate", *table, "--corpus", "t.csv", "--text", "body", "--tags", "kind", "--thorough")
    assert run.exit_code == 1
    assert "FAIL gp.variance" in run.stdout
    assert [array.tolist() for array in given["data"]] == [[[2], [5]], [3, 6]]
    assert (len(given["corpus"].words), len(given["corpus"].tags), given["thorough"]) == (4, 2, True)
