import subprocess
import sys
from xml.etree import ElementTree

import pytest

SUITE = """
from pathlib import Path

from kensan.validation import as_tests
from kensan.validation.jtm.oracle import right_answer


def frozen(request):
    return {"word_topics": [[0] * sum(map(len, request["words"]))] * request["draws"]}


def log_joint(request):
    return float(right_answer(request)["value"])


test_frozen = as_tests("lda", sample=frozen, log_joint=log_joint)
test_formulas_only = as_tests("lda", log_joint=log_joint)
test_broken = as_tests("lda", ["sh", "-c", "echo started >> starts; exit 9"])
"""
#: The whole batch, and then its first request alone.
STARTS_OF_ONE_RUN = "started\n" * 2


def run_pytest(folder, *options):
    (folder / "test_mine.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "-q", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_each_check_becomes_a_test_of_one_shared_run(tmp_path):
    run = run_pytest(tmp_path, "--junit-xml=out.xml", "--kensan-skip=reach")
    assert run.returncode == 1
    assert "test_frozen: Relaxed by --skip reach." in run.stdout
    cases = {
        case.get("name"): [part for part in case if part.tag != "properties"]
        for case in ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    }
    outcomes = {name: found[0].tag if found else "passed" for name, found in cases.items()}
    assert outcomes["test_frozen[lda.sample.posterior]"] == "failure"
    assert '"task":"jtm.sample"' in cases["test_frozen[lda.sample.posterior]"][0].text
    assert outcomes["test_frozen[lda.log_joint]"] == "passed"
    assert outcomes["test_frozen[lda.estimates]"] == "skipped"
    assert outcomes["test_frozen[enough-evidence]"] == "passed"
    assert outcomes["test_formulas_only[enough-evidence]"] == "failure"
    assert {outcome for name, outcome in outcomes.items() if "broken" in name} == {"failure"}
    assert (tmp_path / "starts").read_text() == STARTS_OF_ONE_RUN


@pytest.mark.thorough
def test_the_workers_of_xdist_share_one_run(tmp_path):
    assert run_pytest(tmp_path, "-n2", "-k", "broken").returncode == 1
    assert (tmp_path / "starts").read_text() == STARTS_OF_ONE_RUN


def test_the_thorough_option_adds_tests_and_collecting_runs_nothing(tmp_path):
    listing = run_pytest(tmp_path, "--collect-only", "--kensan-thorough").stdout
    assert "test_frozen[lda.sample.calibration]" in listing
    assert not (tmp_path / "starts").exists()


def test_the_plugin_is_light():
    script = "import sys, kensan.validation.pytest_plugin; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
