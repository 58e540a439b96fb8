import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kensan.cli.app import app
from kensan.validation.protocol.messages import encode_request

TOOLS = {"python": "python3", "c": "cc", "javascript": "node", "r": "Rscript", "julia": "julia"}


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Runs ``kensan init`` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, ["init", *arguments])


class Starter:
    """What ``kensan init`` wrote, run by the very command that it printed."""

    def __init__(self, run):
        assert run.exit_code == 0, run.output
        self.command = run.stdout.splitlines()[-1].strip()

    def check(self, *options):
        command = self.command.replace(" -- ", f" --json report.json {' '.join(options)} -- ")
        run = self._shell(command)
        assert run.returncode in (0, 1), run.stdout + run.stderr
        return json.loads(Path("report.json").read_text())

    def ask(self, requests, encode=encode_request):
        build, _, check = self.command.partition("kensan check")
        batch = "".join(encode(request) + "\n" for request in requests)
        run = self._shell(build + check.partition(" -- ")[2], batch)
        assert (run.returncode, run.stderr) == (0, "")
        replies = [json.loads(line) for line in run.stdout.splitlines()]
        assert len(replies) == len(requests)
        return replies

    def _shell(self, command, batch=None):
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(
            command, shell=True, input=batch, env=environment, capture_output=True, text=True
        )


@pytest.fixture(params=TOOLS)
def language(request):
    return request.param


@pytest.fixture
def starter(init, language):
    if not shutil.which(TOOLS[language]):
        pytest.skip(f"{TOOLS[language]} is not installed")
    return lambda model, *options: Starter(init(model, "--language", language, *options))
