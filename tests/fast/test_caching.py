import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

SOURCES = {
    "caller": """
from kensan.fast.compiled.jit import by_table, compiled
from plugged import callee
from plugged.settings import OFFSET

@by_table
def weight(table): ...

@compiled
def call(table):
    return callee.value() + OFFSET + weight(table)
""",
    "callee": "from kensan.fast.compiled.jit import jit\nvalue = jit()(lambda: 1)\nunused = lambda: 7",
    "settings": "OFFSET = 10",
    "tables": """
from typing import NamedTuple

class Table(NamedTuple):
    low: int
    high: int

    def weight(table):
        return 100 * table.low
""",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import a package afresh with some text replaced. Returns its result, and whether that was cached."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "plugged").mkdir()

    def run(old="", new=""):
        for name, source in SOURCES.items():
            (tmp_path / "plugged" / f"{name}.py").write_text(source.replace(old, new))
        for name in [name for name in sys.modules if name.startswith("plugged")]:
            del sys.modules[name]
        importlib.invalidate_caches()
        call = importlib.import_module("plugged.caller").call
        return call(importlib.import_module("plugged.tables").Table(1, 2)), bool(call.stats.cache_hits)

    return run


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("lambda: 1", "lambda: 2", (112, False)),
        ("OFFSET = 10", "OFFSET = 20", (121, False)),
        ("100 *", "300 *", (311, False)),
        ("low: int\n    high: int", "high: int\n    low: int", (211, False)),
        ("lambda: 7", "lambda: 8", (111, True)),
        ("@compiled", "# A comment.\n@compiled", (111, True)),
    ],
)
def test_code_is_compiled_anew_exactly_when_something_that_it_uses_changes(run, old, new, expected):
    assert [run(), run(old, new)] == [(111, False), expected]


def test_a_failed_write_costs_only_the_time_to_compile_again(run, monkeypatch):
    def full_disk(path, content, write=Path.write_bytes):
        write(path, content[: len(content) // 2])
        raise OSError("No space left on device")

    run()
    with monkeypatch.context() as patched:
        patched.setattr(Path, "write_bytes", full_disk)
        assert run("lambda: 1", "lambda: 2") == (112, False)
    assert [run("lambda: 1", "lambda: 2") for _ in range(2)] == [(112, False), (112, True)]


def test_code_runs_with_nowhere_to_keep_it(run, monkeypatch, tmp_path):
    # Files where the folders would be: permissions alone would not stop root.
    for blocked in ("cache", "plugged/__pycache__", "home"):
        (tmp_path / blocked).touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    assert [run(), run()] == [(111, False)] * 2


def test_nothing_is_compiled_past_this_cache():
    root = Path(__file__).parents[2]
    sources = [path for layer in ("fast", "validation") for path in (root / layer).rglob("*.py")]
    assert {path.parent.name for path in sources if "from numba" in path.read_text()} == {"compiled"}


SMALL_FITS = """
import numba, kensan
gp = kensan.fast.GaussianProcess(kensan.kernels.Matern32())
print(gp.log_marginal_likelihood([0, 1, 3], [1, 2, 0], gradient=True))
print(kensan.fast.JointTopicModel(2).fit(kensan.Corpus.from_tokens([["a", "b"], ["b"]]), 20).traces)
assert numba.config.DISABLE_JIT == (type(numba.njit(lambda: 0)) is type(lambda: 0))
"""


@pytest.mark.parametrize("cold", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_switching_numba_off_changes_no_result(cold, tmp_path):
    def results(**settings):
        return subprocess.check_output([sys.executable, "-c", SMALL_FITS], env=os.environ | settings)

    cache = {"NUMBA_CACHE_DIR": str(tmp_path)} if cold else {}
    assert results(NUMBA_DISABLE_JIT="1", **cache) == results()
