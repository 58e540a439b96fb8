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
    typer.Option("--decimal", help="The decimal mark of every number. [default: as the file shows]"),
]
DateOrderName = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    typer.Option(
        "--date-order", help="The order in every date like 01/02/2024. [default: as the file shows]"
    ),
]
DropMissing = Annotated[
    bool, typer.Option("--drop-missing", help="Leave out rows with a missing value, instead of stopping.")
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding", metavar="NAME", help="Of text files, such as cp1252 or cp932. [default: utf-8]"
    ),
]
SheetName = Annotated[
    str | None,
    typer.Option("--sheet", metavar="NAME", help="Of a workbook. [default: the one with the column]"),
]
FormatName = Annotated[
    Literal["table", "lines", "uci", "ldac"] | None,
    typer.Option("--format", help="How a text file holds its documents. [default: as the file shows]"),
]
Vocabulary = Annotated[
    Path | None,
    typer.Option(
        "--vocabulary",
        metavar="FILE",
        help="The words of UCI or LDA-C counts. [default: the file beside them]",
    ),
]
DataFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="CSV, TSV, JSON, Parquet or Excel; for documents also text, a folder or counts."
    ),
]
Html = Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Write a page with plots.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same results.")]
