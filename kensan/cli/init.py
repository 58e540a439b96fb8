"""``kensan init``: a starter adapter, put together from a language's frame and a model's part."""

import shlex
from pathlib import Path
from typing import Annotated, NamedTuple

import jinja2
import typer

from kensan.cli.outputs import check_outputs
from kensan.inputs.errors import InputError
from kensan.validation.core.model import Starters
from kensan.validation.registry import find_model
from kensan.validation.starters import TEMPLATES


class Language(NamedTuple):
    suffix: str
    run: str
    #: What has to run first, if anything.
    build: str = ""


LANGUAGES = {
    "python": Language(".py", "python3 {source}"),
    "c": Language(".c", "{program}", build="cc -O2 -o {program} {source} -lm && "),
    "javascript": Language(".js", "node {source}"),
    "r": Language(".R", "Rscript {source}"),
    "julia": Language(".jl", "julia {source}"),
}


def init(
    model: Annotated[str, typer.Argument(help="The model, as you would name it to kensan check.")],
    language: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(LANGUAGES)}.")] = "python",
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The file to write. [default: MODEL_adapter.py, .c, ...]"),
    ] = None,
) -> None:
    """Write a program that passes kensan check, with one marked place for your own code.

    It needs nothing but its language. No file is ever overwritten.
    """
    starters = find_model(model).starters
    if starters is None:
        raise InputError(f"The model {model} offers no starter.")
    chosen = _choose(language, model, starters)
    source = output or Path(f"{model}_adapter{chosen.suffix}")
    if source.suffix.lower() != chosen.suffix.lower() or not str(source).isprintable():
        raise InputError(f"--output needs a name that ends in {chosen.suffix}, not {str(source)!r}.")

    model_files = [source.with_name(name) for name in starters.model_files]
    if source in model_files:
        raise InputError(f"{source} is the name of the model's own file. Choose another with --output FILE.")
    names = {"source": shlex.quote(str(source)), "program": shlex.quote(f"./{source.stem}")}
    check = shlex.join(["kensan", "check", model, *map(str, model_files)])
    command = f"{chosen.build.format(**names)}{check} -- {chosen.run.format(**names)}"

    texts = {source: _render(starters, f"adapter{chosen.suffix}", command)}
    for path in model_files:
        text = _render(starters, path.name, command)
        # The starter in another language may have written this very file.
        if not (path.is_file() and path.read_bytes() == text.encode()):
            texts[path] = text
    _write_new(texts)
    typer.echo(
        f"Wrote {' and '.join(map(str, texts))}. It passes as it stands; check it with:\n\n    {command}"
    )


def _choose(name: str, model: str, starters: Starters) -> Language:
    offered = {
        known: language
        for known, language in LANGUAGES.items()
        if (starters.folder / f"adapter{language.suffix}.jinja").is_file()
    }
    for known, language in offered.items():
        if name.lower() in (known, language.suffix[1:]):
            return language
    raise InputError(f"There is no starter for {model} in {name!r}: choose one of {', '.join(offered)}.")


def _render(starters: Starters, name: str, command: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([starters.folder, TEMPLATES / "protocol"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{name}.jinja").render(command=command)


def _write_new(texts: dict[Path, str]) -> None:
    """Every path is checked before any is written."""
    for path in texts:
        if path.exists() or path.is_symlink():
            raise InputError(
                f"{path} exists, so nothing was written. Move it, or write elsewhere with --output."
            )
        check_outputs({"--output": path}, [])
    for path, text in texts.items():
        with path.open("xb") as file:
            file.write(text.encode())
