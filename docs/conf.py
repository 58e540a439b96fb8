"""Sphinx settings. Build with ``uv run --group docs sphinx-build -W docs docs/_build``."""

import os

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

# Without the compiler, Numba's kernels are plain functions that can be documented.
os.environ["NUMBA_DISABLE_JIT"] = "1"

project = "Kensan"
html_title = "Kensan"
html_theme = "furo"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
extensions = [
    "myst_parser",
    "sphinx.ext.apidoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.viewcode",
]
exclude_patterns = ["_build", "source/modules.rst"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

apidoc_modules = [
    {
        "path": "../kensan",
        "destination": "source",
        "exclude_patterns": ["**/cli", "**/__main__.py"],
        "follow_links": True,
        "module_first": True,
        "automodule_options": {"members", "undoc-members", "ignore-module-all"},
    }
]
autodoc_member_order = "bysource"
autodoc_typehints = "none"
add_module_names = False
default_role = "code"
# A link to our own code must resolve. There is no inventory of other projects to link to offline.
nitpicky = True
nitpick_ignore_regex = [("py:.*", r"(?!kensan\.).*|.*\._\w+")]
# Annotations of fields are looked up by their bare names, which two packages may share.
suppress_warnings = ["ref.python"]

html_math_renderer = "mathml"

_LAZY_PACKAGES = ("kensan", "kensan.fast", "kensan.validation")


def _write_mathml(translator, node):
    """Browsers draw MathML themselves, so formulas need no script and no network."""
    block = isinstance(node, nodes.math_block)
    formula = tex2mathml(node.astext(), as_block=block)
    formula = formula.replace("<mo>&ApplyFunction;", '<mo class="apply">&ApplyFunction;')
    translator.body.append(f'<div class="math-wrapper">{formula}</div>' if block else formula)
    raise nodes.SkipNode


def _skip_borrowed(app, what, name, member, skip, options):
    """Lazy exports are documented where they are defined, and scikit-learn's routing methods not at all."""
    exported = what == "module" and app.env.current_document.autodoc_module in _LAZY_PACKAGES
    return True if exported or (name.startswith("set_") and name.endswith("_request")) else None


def setup(app):
    app.connect("autodoc-skip-member", _skip_borrowed)
    app.add_html_math_renderer("mathml", (_write_mathml, None), (_write_mathml, None))
