"""The report as text, and the progress that is shown before it."""

import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.text import Text

from kensan.validation.core.results import Findings, Result, Verdict
from kensan.validation.protocol.messages import encode_request, format_request, printable
from kensan.validation.reports import wording

_STYLES = {
    Verdict.PASS: "green",
    Verdict.FAIL: "bold red",
    Verdict.INCONCLUSIVE: "bold yellow",
    Verdict.DECLINED: "dim",
}
_SECONDS_BETWEEN_LOG_LINES = 5
_NARROWEST_COLUMN = 16


def to_text(report: Findings, width: int = 80) -> Text:
    """Every check with its verdict, then what went wrong, then the verdict of the run."""
    blocks = [
        _wrap(report.title, width, style="bold") + "\n" + _wrap(wording.settings(report), width, style="dim"),
        _table(report.results, width),
        *_explanations(report, width),
        *(
            _wrap(reason, width, "Declined: ") + "\n" + _wrap(", ".join(names), width, "  ", "dim")
            for reason, names in wording.declined(report).items()
        ),
        *(_wrap(note, width, "Not reached: ") for note in wording.unreached(report)),
    ]
    if report:
        main = next(r for r in report.results if r.essential and r.verdict is Verdict.PASS)
        blocks.append(_wrap(f"{main.name}: {main.summary}", width))
    ending = _wrap(" ".join([f"{report.verdict.upper()}:", *wording.conclusion(report)]), width)
    ending.stylize(_STYLES[report.verdict], 0, len(report.verdict))
    return Text("\n\n").join([*blocks, ending])


def show(report: Findings) -> None:
    console = Console()
    with console.capture() as styled:
        # Soft wrapping leaves a request on one line, to be copied.
        console.print(to_text(report, min(max(console.width, 60), 110)), soft_wrap=True)
    print(styled.get(), end="", flush=True)


@contextmanager
def showing_progress() -> Iterator[Callable[[Result, int], None]]:
    """A callback that moves a bar on standard error or, in a log, writes a line now and then."""
    columns = SpinnerColumn(), "Checking", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    logged = start = time.monotonic()
    with Progress(*columns, console=console, transient=True, disable=not console.is_interactive) as bar:
        task = bar.add_task("", total=None)

        def advance(result: Result, total: int) -> None:
            nonlocal logged
            bar.update(task, total=total, advance=1)
            if bar.disable and time.monotonic() > logged + _SECONDS_BETWEEN_LOG_LINES:
                logged = time.monotonic()
                done = bar.tasks[0].completed
                print(f"{done:.0f} of {total} checks done after {logged - start:.0f} s", file=sys.stderr)

        yield advance


def _table(results: tuple[Result, ...], width: int) -> Text:
    rows = [("", "check", "effect", "would catch")]
    for result in results:
        effect = wording.effect(result).replace("tolerance", "tol")
        detectable = result.detectable if result.verdict is Verdict.PASS else None
        rows.append((result.verdict, printable(result.name), effect, detectable or ""))
    verdicts, names, effects, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = []
    for verdict, name, effect, detectable in rows:
        lead = f"{verdict:{verdicts}}  {name:{names}}  {effect:>{effects}}  "
        line = _wrap(detectable, max(width, len(lead) + _NARROWEST_COLUMN), lead)
        line.rstrip()
        line.stylize(_STYLES[Verdict(verdict)] if verdict else "dim", 0, len(verdict) or None)
        lines.append(line)
    return Text("\n").join(lines)


def _explanations(report: Findings, width: int) -> Iterator[Text]:
    for result, facts in wording.troubles(report):
        lines = [
            _wrap(f"{result.verdict.upper()} {result.name}", width, style=_STYLES[result.verdict]),
            _wrap(result.summary, width, "  "),
            *(_wrap(text, width, f"  {label:12}", "bold" * (label == "mistake")) for label, text in facts),
        ]
        if result.request is not None:
            request = format_request(result.request)
            whole = "" if request == encode_request(result.request) else " (in full with --json)"
            lines += [Text(f"  To reproduce it, send this request{whole}:"), Text(f"  {request}", "dim")]
        yield Text("\n").join(lines)


def _wrap(text: str, width: int, lead: str = "", style: str = "") -> Text:
    wrapper = textwrap.TextWrapper(width - len(lead), break_long_words=False, break_on_hyphens=False)
    lines = [line for paragraph in printable(text).splitlines() for line in wrapper.wrap(paragraph)]
    return Text.assemble((lead + f"\n{'':{len(lead)}}".join(lines), style))
