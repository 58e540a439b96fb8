"""What a command has to say, written once and shown in the terminal, as JSON or as a page."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from kensan.cli.outputs import to_csv, to_records, write_or_rescue
from kensan.storage.writing import write_atomically
from kensan.validation.protocol.messages import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Figures = Iterable[tuple["Figure", str]]

_ROWS_ON_PAGE = 1000
_WORDING = {
    "leave_one_out": "leave-one-out",
    "r_hat": "R-hat",
    "rmse": "RMSE",
    "_95": " of 95% intervals",
    "_": " ",
}


@dataclass(frozen=True)
class Summary:
    """``rows`` (one for each row of the input) and ``figures`` (with captions) are made only if wanted."""

    title: str
    facts: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    rows: Callable[[], pd.DataFrame]
    figures: Callable[[], Figures]
    #: More for programs to read, in the JSON alone.
    details: dict[str, Any] = field(default_factory=dict)

    def show(self) -> None:
        from rich.console import Console
        from rich.table import Column, Table

        console = Console(markup=False, emoji=False, highlight=False)
        console.print(printable(self.title), style="bold")
        facts = Table.grid(Column(style="dim"), Column(overflow="fold"), padding=(0, 2))
        for name, value in self.facts.items():
            facts.add_row(heading(name), readable(value))
        console.print(facts)
        for frame in self.tables.values():
            table = Table(box=None, pad_edge=False)
            for name in frame:
                justify: Any = "right" if is_number(frame[name]) else "left"
                table.add_column(printable(name), justify=justify, overflow="fold")
            for row in frame.itertuples(index=False):
                table.add_row(*map(readable, row))
            console.print("", table, sep="\n")
        for note in self.notes:
            console.print(f"\n{printable(note)}")

    def to_json(self) -> str:
        tables = {name: to_records(frame) for name, frame in self.tables.items()}
        content = self.facts | tables | self.details | {"notes": self.notes}
        return json.dumps(content, indent=1, allow_nan=False) + "\n"

    def to_html(self) -> str:
        from kensan.validation.reports.page import embed, render

        figures = [(embed(figure, caption), caption) for figure, caption in self.figures()]
        helpers = {"heading": heading, "readable": readable, "is_number": is_number}
        content = {"title": self.title, "summary": self, "figures": figures, "most_rows": _ROWS_ON_PAGE}
        return render("kensan.cli", "summary.html", **content, **helpers)

    def publish(self, files: dict[str, Path]) -> None:
        try:
            self.show()
        finally:  # even if the terminal has gone
            self.write(files)

    def write(self, files: dict[str, Path]) -> None:
        """Write those of ``--csv``, ``--json`` and ``--html`` that were asked for."""
        writers = {"--csv": lambda: to_csv(self.rows()), "--json": self.to_json, "--html": self.to_html}
        for option, writer in writers.items():
            if option in files:
                write_or_rescue(files[option], partial(_write_text, writer()))


def new_figure(n_panels: int, *, height: float, columns: int = 1) -> tuple["Figure", list[Any]]:
    """A figure as wide as the page, and its panels, each ``height`` inches tall."""
    from matplotlib.figure import Figure

    columns = min(columns, n_panels)
    rows = -(-n_panels // columns)
    figure = Figure(figsize=(10, height * rows), dpi=150, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, panel + 1) for panel in range(n_panels)]


def _write_text(text: str, path: Path) -> None:
    write_atomically(path, text.encode(errors="backslashreplace"))


def heading(name: str) -> str:
    """A fact's key in the JSON, as words."""
    for key, words in _WORDING.items():
        name = name.replace(key, words)
    return name


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def readable(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(readable, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:,.1f}" if 1e3 <= abs(value) < 1e12 else f"{value:#.4g}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))
