"""The notebooks use only what the API reference calls public, and show nothing of the machine they ran on."""

import ast
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
SECTION = re.compile(r"^## `from (\S+) import \.\.\.`\n(.*?)(?=^## )", re.MULTILINE | re.DOTALL)
PACKAGES = {
    package: re.findall(r"~kensan\S*\.(\w+)$", section, re.MULTILINE)
    for package, section in SECTION.findall((ROOT / "docs/api.md").read_text())
}


def is_public(dotted):
    """A public package, or a public name in one, followed by nothing private."""
    inside = (f"{package}.{name}." for package, names in PACKAGES.items() for name in names)
    return dotted in PACKAGES or (f"{dotted}.".startswith(tuple(inside)) and "._" not in dotted)


def private_names(code):
    used = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            used += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            used += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            used.append(f"kensan.{node.attr}" if node.attr.startswith("_") else ast.unparse(node))
    return [name for name in used if re.fullmatch(r"kensan[\w.]*", name) and not is_public(name)]


@pytest.mark.parametrize(
    "code",
    [
        "from kensan.validation.core.posteriors import compare_posteriors",
        "from kensan.fast import jtm",
        "import kensan.reference.gp.precise",
        "kensan.validation.engine.Settings()",
        "posterior._predictor",
    ],
)
def test_an_internal_name_is_noticed(code):
    assert private_names(code)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_uses_public_names_and_shows_no_paths(path):
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    assert not private_names("\n".join("".join(cell["source"]) for cell in cells))
    outputs = json.dumps([cell["outputs"] for cell in cells])
    assert not re.search(r"[\s\"'(]/(tmp|home|root|usr|Users)/|site-packages|\"stderr\"", outputs)
