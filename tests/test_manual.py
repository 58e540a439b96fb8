"""The code in the README, the manual and the notebooks runs, and the manual lists every public name."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kensan

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize(
    "package", [kensan, kensan.fast, kensan.validation], ids=lambda package: package.__name__
)
def test_the_api_page_lists_exactly_the_public_names(package):
    page = (ROOT / "docs/api.md").read_text()
    section = page.partition(f"## `from {package.__name__} import ...`")[2].partition("\n## ")[0]
    layers = {"fast", "inputs", "reference", "validation"}
    assert set(re.findall(r"^ +~kensan\S*\.(\w+)$", section, re.MULTILINE)) == set(package.__all__) - layers


@pytest.mark.thorough
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_blocks_of_a_page_run_in_order(page, tmp_path):
    """As one Python script, so that later blocks see the names and files of earlier ones."""
    script = "\n".join(
        code
        if language == "python"
        else f"__import__('subprocess').run({['bash', '-euc', code]!r}, check=True)"
        for language, code in BLOCK.findall(page.read_text())
    )
    (tmp_path / "page.py").write_text(script)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.thorough
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_saved_with_its_outputs_and_runs(path, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="python3")
