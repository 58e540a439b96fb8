"""``kensan fit topics`` and ``kensan fit gp``. The heavy imports wait until a command runs."""

import json
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import kensan
from kensan.cli import options
from kensan.cli.outputs import check_outputs, write_or_rescue
from kensan.cli.scheduler import SchedulerOption, connect
from kensan.inputs.errors import InputError
from kensan.inputs.readers.files import read_text

if TYPE_CHECKING:
    from kensan.inputs.kernels import Kernel

app = typer.Typer(help="Fit a topic model or a Gaussian process to a file.", no_args_is_help=True)

Save = Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model, for `kensan predict`.")]
Json = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the summary as JSON.")]
Prior = Annotated[float | None, typer.Option(metavar="VALUE", help="Fix this prior. [default: learned]")]

_STATIONARY = ("rbf", "matern12", "matern32", "matern52", "rational_quadratic")
_SLOW_ROWS = 5000


@app.command()
def topics(
    file: options.DataFile,
    n_topics: Annotated[int, typer.Option("--topics", metavar="K", help="The number of topics.")],
    save: Save = None,
    csv_file: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Write each document's topic shares.")
    ] = None,
    json_file: Json = None,
    html_file: options.Html = None,
    text: options.Text = None,
    tags: options.Tags = None,
    no_tags: Annotated[bool, typer.Option("--no-tags", help="Ignore the tags: plain LDA.")] = False,
    tag_separator: options.TagSeparator = None,
    tokenizer: options.TokenizerName = None,
    encoding: options.Encoding = None,
    sheet: options.SheetName = None,
    form: options.FormatName = None,
    vocabulary: options.Vocabulary = None,
    stop_words: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Words to leave out, one a line. [default: English, Japanese]"),
    ] = None,
    min_documents: Annotated[
        int | None,
        typer.Option(metavar="N", help="Leave out words in fewer documents. [default: 1 in 200, at most 5]"),
    ] = None,
    max_share: Annotated[
        float, typer.Option(metavar="SHARE", help="Leave out words in more than this share of documents.")
    ] = 1.0,
    alpha: Prior = None,
    beta: Prior = None,
    gamma: Prior = None,
    sweeps: Annotated[int, typer.Option(metavar="N", help="Gibbs sweeps; the first half is burn-in.")] = 500,
    chains: Annotated[int, typer.Option(metavar="N", help="Several show which topics are stable.")] = 1,
    threads: Annotated[int, typer.Option(metavar="N", help="Threads for each chain.")] = 1,
    blocks: Annotated[
        int | None,
        typer.Option(metavar="N", help="The same seed and blocks give the same draws. [default: threads]"),
    ] = None,
    seed: options.Seed = 0,
    checkpoint_seconds: Annotated[
        float, typer.Option(metavar="SECONDS", help="With --save, how often to write a checkpoint.")
    ] = 60,
    scheduler: SchedulerOption = None,
) -> None:
    """Fit the joint topic model to documents and their tags.

    With --save, a long fit leaves checkpoints in MODEL.checkpoint. If it is stopped in any way, the same
    command goes on from there, to the draws of an unbroken run.

    \b
        kensan fit topics articles.csv --topics 20 --save topics.nc --html topics.html
        kensan fit topics papers.jsonl.gz --topics 100 --text title --text abstract --tags subjects
    """
    from kensan.cli.checkpoints import fit_with_checkpoints
    from kensan.cli.topic_summary import summarise

    if tags and no_tags:
        raise InputError("Give --tags or --no-tags, not both.")
    checkpoint = Path(f"{save}.checkpoint") if save else None
    paths = {"--save": save, "--csv": csv_file, "--json": json_file, "--html": html_file}
    files = check_outputs(paths | {"the checkpoint": checkpoint}, inputs=[file, stop_words, vocabulary])
    model = kensan.fast.JointTopicModel(n_topics, alpha, beta, gamma)
    corpus = kensan.read_corpus(
        file,
        text=text or "text",
        tags=() if no_tags else tags,
        tag_separator=tag_separator,
        tokenizer=tokenizer,
        stop_words=read_text(stop_words, encoding).split() if stop_words else None,
        min_documents=min_documents,
        max_share=max_share,
        encoding=encoding,
        sheet=sheet,
        format=form,
        vocabulary=vocabulary,
    )
    settings: dict[str, Any] = {
        "sweeps": sweeps,
        "chains": chains,
        "blocks": threads if blocks is None else blocks,
        "seed": seed,
    }
    with connect(scheduler) as executor, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Interrupted")  # the summary says so
        running: dict[str, Any] = {
            "threads": threads,
            "executor": executor,
            "checkpoint_seconds": checkpoint_seconds,
        }
        if checkpoint:
            fit = fit_with_checkpoints(checkpoint, model, corpus, settings, **running)
        else:
            fit = model.fit(corpus, **settings, **running)
    if save and checkpoint and fit.finished:
        write_or_rescue(save, partial(kensan.save, fit))
        checkpoint.unlink(missing_ok=True)
    summarise(fit, corpus, file.name).publish(files)
    if not fit.finished:
        advice = "The same command goes on from here." if save else "With --save, a fit can be continued."
        typer.echo(f"Interrupted. {advice}", err=True)
        raise typer.Exit(130)


@app.command()
def gp(
    file: options.DataFile,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    save: Save = None,
    csv_file: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Write the fitted value for each row.")
    ] = None,
    json_file: Json = None,
    html_file: options.Html = None,
    inputs: options.Inputs = None,
    drop_missing: options.DropMissing = False,
    decimal: options.Decimal = None,
    date_order: options.DateOrderName = None,
    encoding: options.Encoding = None,
    sheet: options.SheetName = None,
    kernel: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help=f"{', '.join(_STATIONARY)}; or a .json file that holds any kernel in the protocol's form.",
        ),
    ] = "rbf",
    mean: Annotated[
        Literal["constant", "linear", "zero"], typer.Option(help="The mean function.")
    ] = "constant",
    inducing: Annotated[
        int | None, typer.Option(metavar="M", help="Approximate with M inducing points, for a large table.")
    ] = None,
    restarts: Annotated[int, typer.Option(metavar="N", help="More starts for the optimiser.")] = 3,
    seed: options.Seed = 0,
) -> None:
    """Fit a Gaussian process to a table, by maximum marginal likelihood.

    It has a length scale for each input, and reports in the table's own units. Dates are valid inputs.

    \b
        kensan fit gp concrete.csv --target strength --save concrete.nc --html concrete.html
        kensan fit gp sales.csv --target units --input date --input price --kernel matern52
    """
    from rich.console import Console

    from kensan.cli.gp_summary import summarise
    from kensan.fast.gp.optimise.search import ConvergenceWarning

    paths = {"--save": save, "--csv": csv_file, "--json": json_file, "--html": html_file}
    files = check_outputs(paths, inputs=[file, None if kernel in _STATIONARY else kernel])
    table = kensan.read_table(
        file,
        target,
        inputs=inputs or (),
        drop_missing=drop_missing,
        decimal=decimal,
        date_order=date_order,
        encoding=encoding,
        sheet=sheet,
    )
    model = kensan.fast.GaussianProcess(_kernel(kernel, len(table.columns)), mean=mean)
    if inducing is None and len(table.y) > _SLOW_ROWS:
        typer.echo(
            f"An exact fit to {len(table.y):,} rows takes a while; --inducing 500 is quicker.", err=True
        )
    with Console(stderr=True).status("Fitting") as status, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the summary says so

        def progress(evaluations: int, best: float) -> None:
            status.update(f"Fitting: {evaluations} evaluations, log marginal likelihood {best:,.2f}")

        fit = model.fit(
            table.frame, table.y, inducing=inducing, restarts=restarts, seed=seed, progress=progress
        )
    if save:
        write_or_rescue(save, partial(kensan.save, fit))
    summarise(fit, table, file.name).publish(files)


def _kernel(name: str, n_inputs: int) -> "Kernel":
    if name in _STATIONARY:
        return kensan.kernels.TYPES[name](lengthscale=[1.0] * n_inputs)
    if not name.lower().endswith(".json"):
        raise InputError(f"--kernel must be {', '.join(_STATIONARY)} or a .json file, not {name!r}.")
    try:
        return kensan.kernels.from_json(json.loads(read_text(Path(name))))
    except json.JSONDecodeError as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
