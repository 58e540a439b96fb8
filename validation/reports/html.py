"""The report as one HTML page with plots, and as the output of a notebook's cell."""

from markupsafe import Markup

from kensan.validation.core.results import Findings, Result, Verdict
from kensan.validation.protocol.messages import ProgramError, format_request
from kensan.validation.reports import page, wording


def to_html(outcome: Findings | ProgramError) -> str:
    """A page that needs no other file, with a plot for every check that has evidence."""
    if isinstance(outcome, ProgramError):
        return page.render(__package__, "error.html", title="kensan: no verdict", error=outcome)
    worst_first = [Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, Verdict.DECLINED]
    detailed = sorted(outcome.results, key=lambda result: worst_first.index(result.verdict))
    return _render("report.html", outcome, detailed)


def to_notebook(report: Findings) -> str:
    """The table of checks, and the first one that went wrong in detail."""
    in_doubt = [result for result in report.results if result.verdict is Verdict.INCONCLUSIVE]
    return _render("cell.html", report, [*report.failures, *in_doubt][:1])


def _render(template: str, report: Findings, detailed: list[Result]) -> str:
    helpers = {"wording": wording, "plot": _plot, "format_request": format_request}
    return page.render(__package__, template, title=report.title, report=report, detailed=detailed, **helpers)


def _plot(result: Result) -> Markup:
    if result.evidence is None:
        return Markup()
    from kensan.validation.reports.plots import plot_evidence

    return page.embed(plot_evidence(result.evidence), f"The evidence for {result.name}")
