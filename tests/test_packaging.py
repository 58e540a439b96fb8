import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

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
            ["pymc", "arviz", "matplotlib", "numba"],
        ),
    ],
)
def test_slow_libraries_load_only_when_needed(code, heavy, tmp_path):
    loaded = run(sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)", cwd=tmp_path).split()
    assert "kensan" in loaded
    assert not set(heavy) & set(loaded)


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
