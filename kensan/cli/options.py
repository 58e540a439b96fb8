"""The options that several commands share, most of them about how to read a file."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Text = Annotated[
    list[str] | None,
    typer.Option(
        "--text", metavar="COLUMN", help="The column of text; repeat to join several. [default: text]"
    ),
]
Tags = Annotated[
    list[str] | None,
    typer.Option(
        "--tags", metavar="COLUMN", help="The column of tags; repeat for several. [default: tags, if present]"
    ),
]
TagSeparator = Annotated[
    str | None,
    typer.Option(
        "--tag-separator",
        metavar="TEXT",
        help="What stands between tags. [default: the first of | ; , found]",
    ),
]
TokenizerName = Annotated[
    Literal["words", "japanese", "spaces"] | None,
    typer.Option(
        "--tokenizer",
        help="'spaces' takes text that you have split already, just as it is. [default: words, or japanese "
        "for Japanese text]",
    ),
]
Inputs = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        metavar="COLUMN",
        help="An input column; repeat for several. [default: every column of numbers or dates, but id]",
    ),
]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    typer.Option("--decimal", help="The decimal mark, if the file does not show how to read 1,234."),
]
DateOrderName = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    typer.Option(
        "--date-order", help="The order in dates, if the file does not show how to read 01/02/2024."
    ),
]
DropMissing = Annotated[
    bool, typer.Option("--drop-missing", help="Leave out rows with a missing value, instead of stopping.")
]
DataFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, JSON Lines or Parquet, gzipped or not.")
]
Html = Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Write a page with plots.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same results.")]
