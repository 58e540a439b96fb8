"""The adapters in examples/ pass, through the real command."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def kensan(*arguments):
    return subprocess.run([sys.executable, "-m", "kensan", *arguments], capture_output=True, text=True)


def verdicts(tmp_path, model, *command, status=0):
    run = kensan("check", model, "--json", tmp_path / "report.json", "--", *command)
    assert run.returncode == status, run.stdout + run.stderr
    checks = json.loads((tmp_path / "report.json").read_text())["checks"]
    return {check["name"]: check["verdict"] for check in checks}


def compiled(tmp_path, source):
    (tmp_path / "jtm.c").write_text(source)
    subprocess.run([installed("cc"), "-O2", "-o", tmp_path / "jtm", tmp_path / "jtm.c"], check=True)
    return tmp_path / "jtm"


@pytest.mark.parametrize("model", ["jtm", pytest.param("lda", marks=pytest.mark.thorough)])
def test_c(tmp_path, model):
    found = verdicts(tmp_path, model, compiled(tmp_path, (EXAMPLES / "jtm.c").read_text()))
    assert all(verdict == ("pass" if ".sample." in name else "declined") for name, verdict in found.items())


def test_a_bug_planted_in_c_is_caught_and_named(tmp_path):
    source = (EXAMPLES / "jtm.c").read_text().replace("+ s->prior_sum)", "+ K * s->prior[w])")
    run = kensan("check", "lda", "--", compiled(tmp_path, source))
    assert run.returncode == 1
    assert "K*beta" in " ".join(run.stdout.split()).partition("behaves as if")[2][:80]


def test_javascript(tmp_path):
    assert set(verdicts(tmp_path, "gp", installed("node"), EXAMPLES / "gp.js").values()) == {"pass"}


@pytest.mark.thorough
def test_r(tmp_path):
    assert set(verdicts(tmp_path, "gp", installed("Rscript"), EXAMPLES / "gp.R").values()) == {"pass"}


@pytest.mark.thorough
def test_plain_python(tmp_path):
    assert set(verdicts(tmp_path, "jtm", sys.executable, "-S", EXAMPLES / "jtm.py").values()) == {"pass"}


@pytest.mark.parametrize("model", ["jtm", "lda"])
def test_plain_python_gives_the_exported_answers(model):
    answer = runpy.run_path(str(EXAMPLES / "jtm.py"))["answer"]
    cases = json.loads(kensan("cases", model).stdout)["cases"]
    assert len({case["request"]["task"] for case in cases}) == 3
    for case in cases:
        reply = answer(case["request"])
        for name, right in case["reply"].items():
            assert (abs(np.subtract(reply[name], right)) <= case["tolerance"][name]).all()


def test_javascript_gives_the_exported_answers():
    cases = json.loads(kensan("cases", "gp").stdout)["cases"]
    batch = "".join(json.dumps(case["request"]) + "\n" for case in cases)
    output = subprocess.check_output([installed("node"), EXAMPLES / "gp.js"], input=batch, text=True)
    replies = zip(cases, map(json.loads, output.splitlines()), strict=True)
    answered = [(case, reply) for case, reply in replies if "unsupported" not in reply]
    assert len(answered) > len(cases) / 2
    for case, reply in answered:
        for name, value in reply.items():
            assert (abs(np.subtract(value, case["reply"][name])) <= case["tolerance"][name]).all()
