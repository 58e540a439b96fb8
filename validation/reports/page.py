"""Self-contained HTML pages: one shell, embedded figures, and templates in which text stays text."""

import base64
import io
import warnings
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from kensan.validation.protocol.messages import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render(package: str, template: str, **values: Any) -> str:
    """Fill a template that lies in `package`. Every value is escaped.

    For a whole page, it extends ``page.html``, fills the block ``body`` and is given a `title`.
    """
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name, "") for name in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)


def embed(figure: "Figure", description: str) -> Markup:
    """The figure as an image that needs no other file. The browser draws its text, so any script shows."""
    import matplotlib

    image = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "kensan"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(image, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return Markup('<img src="{}" alt="{}">').format(source, printable(description))


def plot_text(text: object) -> str:
    """Text for a plot's label, which Matplotlib will not read as mathematics."""
    return printable(str(text)).replace("$", r"\$")
