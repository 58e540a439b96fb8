import ast
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from typer.testing import CliRunner

import kensan
from kensan.cli.app import COMMANDS, app

ROOT = Path(__file__).parents[1]
LAYERS = ("fast", "inputs", "reference", "validation")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import kensan", ["numpy"]),
        (
            "from kensan.fast import GaussianProcess, JointTopicModel",
            ["pymc", "arviz", "matplotlib", "sklearn"],
        ),
        (
            "from kensan.validation import check\n"
            "for model in 'jtm', 'gp': check(model, lambda request: {'unsupported': 'no'})",
            ["pymc", "arviz", "matplotlib"],
        ),
    ],
)
def test_slow_libraries_load_only_when_needed(code, heavy, tmp_path):
    loaded = run(sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)", cwd=tmp_path).split()
    assert "kensan" in loaded
    assert not set(heavy) & set(loaded)


def test_every_module_is_an_attribute_whatever_was_imported_before(tmp_path):
    code = """
import pickle, kensan, kensan.validation.jtm
kensan.reference.jtm.collapsed.log_joint, kensan.validation.jtm.strategies, kensan.inputs.readers.tables
assert not hasattr(kensan.reference, "nothing") and not hasattr(kensan, "__main__")
assert pickle.loads(pickle.dumps(kensan.reference)) is kensan.reference  # as for a function sent to Dask
"""
    run(sys.executable, "-c", code, cwd=tmp_path)


@pytest.mark.thorough
def test_pymc_samples_with_no_home_folder_and_numba_switched_off(tmp_path):
    (tmp_path / "file").touch()
    hostile = {"HOME": str(tmp_path / "file" / "home"), "NUMBA_DISABLE_JIT": "1"}
    code = """
import kensan, pymc
with pymc.Model() as model:
    pymc.Normal("x")
assert kensan.reference.running.sample(model, 10)["posterior"]["x"].shape == (4, 10)
"""
    run(sys.executable, "-c", code, cwd=tmp_path, env=os.environ | hostile)


def test_windows_is_refused_at_once(monkeypatch):
    packages = kensan, kensan.fast, kensan.validation
    CliRunner().invoke(app, ["check", "jtm", "--", "no-such-program"])  # libraries load for the true platform
    monkeypatch.setattr(sys, "platform", "win32")
    for package in packages:
        with pytest.raises(OSError, match="does not support Windows"):
            getattr(package, package.__all__[0])
    for command in COMMANDS:
        result = CliRunner().invoke(app, [command])
        assert result.exit_code == 2 and "does not support Windows" in result.output


def test_every_library_that_is_imported_is_declared():
    def plain(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {
        plain(r)
        for group in (project["dependencies"], *project["optional-dependencies"].values())
        for r in group
    }
    imported = set()
    for path in (path for folder in ("kensan", *LAYERS) for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]
                )
                imported |= {name.partition(".")[0] for name in names}
    providers = packages_distributions()
    libraries = imported - {"kensan", *sys.stdlib_module_names}
    assert {
        name for name in libraries if not declared & set(map(plain, providers.get(name, [name])))
    } == set()


@pytest.mark.thorough
def test_the_wheel_holds_every_module_and_each_imports(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    tracked = run("git", "ls-files", cwd=ROOT).splitlines()
    # Without the symlinks, as on a checkout that cannot make them.
    for name in tracked:
        if not (ROOT / name).is_symlink():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_bytes((ROOT / name).read_bytes())
    run(sys.executable, "-c", "import setuptools.build_meta as b; b.build_wheel('..')", cwd=source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)

    wanted = {f"kensan/{name}" for name in tracked if name.split("/")[0] in LAYERS}
    wanted |= {name for name in tracked if name.startswith("kensan/") and name[7:] not in LAYERS}
    assert {name for name in wanted if not (site / name).exists()} == set()

    modules = [n[:-3].replace("/", ".").removesuffix(".__init__") for n in wanted if n.endswith(".py")]
    modules.remove("kensan.__main__")
    code = "import importlib, sys\nfor name in sys.argv[1:]: print(importlib.import_module(name).__file__)"
    files = run(
        sys.executable, "-c", code, *modules, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}
    )
    assert all(Path(file).is_relative_to(site) for file in files.splitlines())
