"""``kensan check``, ``kensan validate`` and ``kensan cases``."""

import json
import pkgutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

import kensan
from kensan.cli import options
from kensan.cli.outputs import check_outputs
from kensan.cli.scheduler import SchedulerOption, connect
from kensan.inputs.errors import InputError
from kensan.validation.protocol.messages import PROTOCOL_VERSION, ProgramError

if TYPE_CHECKING:
    from kensan.validation.reports.report import Report

Model = Annotated[
    str,
    typer.Argument(
        help="jtm (the joint topic model), lda, gp, model FILE.py (any PyMC model), or a plugin's."
    ),
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same checks.")]
Thorough = Annotated[
    bool, typer.Option("--thorough", help="Add the slow checks, and look for smaller faults.")
]
FalseAlarmRate = Annotated[
    float, typer.Option(metavar="RATE", help="How often, at most, the run fails a right implementation.")
]
JsonFile = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the report as JSON.")]
JunitFile = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Write it as JUnit XML.")]
HtmlFile = Annotated[
    Path | None, typer.Option("--html", metavar="FILE", help="Write it as a page with plots.")
]

_WRITERS = {"--json": "machine:to_json", "--junit": "machine:to_junit", "--html": "html:to_html"}


def check(
    model: Model,
    command: Annotated[
        list[str],
        typer.Argument(help="After --, your program and its arguments. It runs without a shell."),
    ],
    seed: Seed = 0,
    thorough: Thorough = False,
    false_alarm_rate: FalseAlarmRate = 0.001,
    precision: Annotated[
        Literal["float64", "float32"], typer.Option(help="The precision in which the program computes.")
    ] = "float64",
    jitter: Annotated[float, typer.Option(metavar="X", help="What the GP adds to the diagonal.")] = 0.0,
    tolerate: Annotated[
        float,
        typer.Option(metavar="SD", help="Pass a sampler whose bias is shown to be under SD posterior sds."),
    ] = 0.0,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Leave out the checks whose names match.")
    ] = None,
    own_data: Annotated[
        bool, typer.Option("--own-data", help="Send only the data in FILE.py: the program has them built in.")
    ] = False,
    timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="The longest wait for one reply. [default: 120; thorough: 1200]"
        ),
    ] = None,
    json_file: JsonFile = None,
    junit_file: JunitFile = None,
    html_file: HtmlFile = None,
) -> None:
    """Check your own program, in any language, against the reference.

    The program reads one JSON request a line from its standard input, and writes one JSON reply a line.
    The manual's page on the protocol shows each, and kensan init writes a program to start from.

    \b
        kensan check jtm -- python3 examples/jtm.py
        kensan check gp --html report.html -- node examples/gp.js
        kensan check model mixture.py -- ./sampler

    Exit status: 0 pass; 1 fail; 2 bad usage or a program that broke; 3 inconclusive.
    """
    from kensan.validation import api
    from kensan.validation.registry import find_model

    files = _fresh_reports(json_file, junit_file, html_file, command)
    subject: str | Path = model
    if find_model(model).stated:
        if len(command) < 2 or not command[0].endswith(".py"):
            raise InputError(
                f"Name the model's file and then your program: kensan check {model} FILE.py -- COMMAND"
            )
        subject, command = Path(command[0]), command[1:]
    run = partial(
        api.check, subject, command, seed=seed, thorough=thorough, own_data=own_data, timeout=timeout
    )
    run = partial(run, precision=precision, jitter=jitter, tolerate=tolerate, skip=skip or ())
    _run_and_report(partial(run, false_alarm_rate=false_alarm_rate), files)


def validate(
    model: Annotated[str | None, typer.Argument(help="jtm or gp; by default, all.")] = None,
    corpus: Annotated[Path | None, typer.Option(metavar="FILE", help="Validate on your documents.")] = None,
    table: Annotated[Path | None, typer.Option(metavar="FILE", help="Validate on your table.")] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column to predict.")] = None,
    seed: Seed = 0,
    thorough: Thorough = False,
    false_alarm_rate: FalseAlarmRate = 0.001,
    json_file: JsonFile = None,
    junit_file: JunitFile = None,
    html_file: HtmlFile = None,
    scheduler: SchedulerOption = None,
    text: options.Text = None,
    tags: options.Tags = None,
    tag_separator: options.TagSeparator = None,
    tokenizer: options.TokenizerName = None,
    inputs: options.Inputs = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrderName = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = None,
    sheet: options.SheetName = None,
    form: options.FormatName = None,
    vocabulary: options.Vocabulary = None,
) -> None:
    """Check Kensan's fast code against the PyMC reference, on built-in problems or on your data.

    \b
        kensan validate
        kensan validate --corpus articles.csv --text body
        kensan validate --table concrete.csv --target strength

    Exit status: 0 pass; 1 fail; 2 bad usage or bad input; 3 inconclusive.
    """
    files = _fresh_reports(json_file, junit_file, html_file, [corpus, table, vocabulary])
    if not corpus and any([text, tags, tag_separator, tokenizer, form, vocabulary]):
        raise InputError(
            "--text, --tags, --tag-separator, --tokenizer, --format and --vocabulary need --corpus FILE."
        )
    if not (corpus or table) and (encoding or sheet):
        raise InputError("--encoding and --sheet need --corpus FILE or --table FILE.")
    if not table and any([target, inputs, decimal, date_order, drop_missing]):
        raise InputError("--target, --input, --decimal, --date-order and --drop-missing need --table FILE.")
    if table and target is None:
        raise InputError("--table needs --target COLUMN, the column to predict.")
    documents = data = None
    if corpus:
        documents = kensan.read_corpus(
            corpus,
            text=text or "text",
            tags=tags,
            tag_separator=tag_separator,
            tokenizer=tokenizer,
            encoding=encoding,
            sheet=sheet,
            format=form,
            vocabulary=vocabulary,
        )
    if table and target is not None:
        rows = kensan.read_table(
            table,
            target,
            inputs=inputs or (),
            drop_missing=drop_missing,
            decimal=decimal,
            date_order=date_order,
            encoding=encoding,
            sheet=sheet,
        )
        data = rows.x, rows.y
    from kensan.validation import selfcheck

    with connect(scheduler) as executor:
        run = partial(selfcheck.validate, model, corpus=documents, data=data, executor=executor)
        _run_and_report(partial(run, seed=seed, thorough=thorough, false_alarm_rate=false_alarm_rate), files)


def cases(model: Model) -> None:
    """Print the requests that have one right answer, with their replies and tolerances, as JSON.

    A test suite in any language can replay them without Python.

    \b
        kensan cases gp > gp-cases.json
    """
    from kensan.validation.registry import find_model

    lines = ",\n".join(json.dumps(case, allow_nan=False) for case in find_model(model).cases())
    typer.echo(f'{{"protocol": {PROTOCOL_VERSION}, "model": {json.dumps(model)}, "cases": [\n{lines}\n]}}')


def _fresh_reports(
    json_file: Path | None,
    junit_file: Path | None,
    html_file: Path | None,
    inputs: Sequence[str | Path | None],
) -> dict[str, Path]:
    """However this run ends, CI must not find the report of an earlier one."""
    files = check_outputs({"--json": json_file, "--junit": junit_file, "--html": html_file}, inputs)
    for path in filter(Path.is_file, files.values()):
        path.write_bytes(b"")
    return files


def _run_and_report(run: Callable[..., "Report"], files: dict[str, Path]) -> NoReturn:
    from kensan.validation.reports import terminal

    try:
        with terminal.showing_progress() as progress:
            report = run(progress=progress)
    except Exception as error:
        _write(error if isinstance(error, ProgramError) else ProgramError(str(error) or repr(error)), files)
        raise
    try:
        terminal.show(report)
    finally:
        _write(report, files)
    raise typer.Exit(report.exit_status)


def _write(outcome: "Report | ProgramError", files: dict[str, Path]) -> None:
    for option, path in files.items():
        writer = pkgutil.resolve_name(f"kensan.validation.reports.{_WRITERS[option]}")
        path.write_text(writer(outcome), encoding="utf-8")
