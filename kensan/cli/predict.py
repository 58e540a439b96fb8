"""``kensan predict``."""

from pathlib import Path
from typing import Annotated

import typer

import kensan
from kensan.cli import options
from kensan.cli.outputs import check_outputs, to_csv


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `kensan fit --save`.")],
    file: options.DataFile,
    csv_file: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Write the CSV here instead of printing it.")
    ] = None,
    json_file: Annotated[
        Path | None, typer.Option("--json", metavar="FILE", help="Write the rows as JSON instead.")
    ] = None,
    html_file: options.Html = None,
    text: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Topics: the text, if not named as in the fit.")
    ] = None,
    tags: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Topics: use these tags, which are not named as in the fit."),
    ] = None,
    use_tags: Annotated[
        bool, typer.Option("--use-tags", help="Topics: infer from the file's tags as well as its words.")
    ] = False,
    top_tags: Annotated[int, typer.Option(metavar="N", min=0, help="Topics: how many tags to predict.")] = 3,
    seed: options.Seed = 0,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="COLUMN", help="GP: each input in turn, if not named as in the fit."),
    ] = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrderName = None,
    encoding: options.Encoding = None,
    sheet: options.SheetName = None,
    form: options.FormatName = None,
    vocabulary: options.Vocabulary = None,
) -> None:
    """Apply a saved model to a file, and print CSV with one row for each of the file's.

    A topic model gives each topic's share and the likeliest tags. A Gaussian process gives mean, sd_latent
    (of the function), sd_observed (of a new observation) and the 95% interval for a new observation.

    \b
        kensan predict topics.nc new-articles.csv > topics.csv
        kensan predict concrete.nc new-mixes.csv --json strengths.json
    """
    files = check_outputs(
        {"--csv": csv_file, "--json": json_file, "--html": html_file}, [model, file, vocabulary]
    )
    answers = kensan.predict_file(
        model,
        file,
        text=text or (),
        tags=tags or (),
        use_tags=use_tags,
        top_tags=top_tags,
        seed=seed,
        inputs=inputs or (),
        decimal=decimal,
        date_order=date_order,
        encoding=encoding,
        sheet=sheet,
        format=form,
        vocabulary=vocabulary,
    )
    if files:
        from kensan.cli import gp_summary, topic_summary
        from kensan.cli.summary import Summary

        kind = gp_summary if "sd_latent" in answers else topic_summary
        title, facts = f"Predictions of {model.name} for {file.name}", {"rows": len(answers)}
        tables = {"predictions": answers}
        Summary(title, facts, tables, [], lambda: answers, lambda: kind.prediction_figures(answers)).write(
            files
        )
    if not (csv_file or json_file):
        typer.echo(to_csv(answers).encode(), nl=False)
