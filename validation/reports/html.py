"""The report as one HTML page with plots, and as the output of a notebook's cell."""

from markupsafe import Markup

from kensan.validation.core.results import Findings, Margins, Result
from kensan.validation.protocol.messages import ProgramError, format_request
from kensan.validation.reports import page, wording


def to_html(outcome: Findings | ProgramError) -> str:
    """A page that needs no other file, with a plot of the evidence for each thing that went wrong."""
    if isinstance(outcome, ProgramError):
        return page.render(__package__, "error.html", title="kensan: no verdict", error=outcome)
    return _render("report.html", outcome, most=None)


def to_notebook(report: Findings) -> str:
    """The table of checks, and the first thing that went wrong in detail."""
    return _render("cell.html", report, most=1)


def _render(template: str, report: Findings, most: int | None) -> str:
    values = {"wording": wording, "plot": _plot, "format_request": format_request}
    troubles = wording.troubles(report)[:most]
    return page.render(__package__, template, title=report.title, report=report, troubles=troubles, **values)


def _plot(result: Result) -> Markup:
    """One number needs no picture."""
    if result.evidence is None or (isinstance(result.evidence, Margins) and len(result.evidence.labels) < 2):
        return Markup()
    from kensan.validation.reports.plots import plot_evidence

    return page.embed(plot_evidence(result.evidence), f"The evidence for {result.name}")
