"""The ``kensan`` command. To start quickly, it imports a subcommand only when that is called."""

import atexit
import gc
import io
import os
import pkgutil
import sys
import traceback
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from kensan.environment import require_supported_platform
from kensan.inputs.errors import InputError

#: Where each subcommand lives, as a function or a ``typer.Typer``, and its line in the help.
COMMANDS = {
    "init": ("init:init", "Write a starter program for check, in one of five languages."),
    "check": ("checking:check", "Check your own program, in any language."),
    "validate": ("checking:validate", "Check Kensan's fast code against the PyMC reference."),
    "cases": ("checking:cases", "Print requests with their right answers, as JSON."),
    "power": ("power:power", "Measure how often the checks catch known mistakes."),
    "fit": ("fit:app", "Fit a topic model or a Gaussian process to a file."),
    "predict": ("predict:predict", "Apply a saved model to a file."),
}


class _LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, short_help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        target = pkgutil.resolve_name(f"kensan.cli.{COMMANDS[args[0]][0]}")
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(target, typer.Typer):
            holder.add_typer(target, name=name)
        else:
            holder.command(name)(target)
        return name, typer.main.get_group(holder).commands[args[0]], rest

    def invoke(self, ctx: Any) -> Any:
        """Status 1 means that a check failed, so no error may end with it."""
        try:
            require_supported_platform()
            return super().invoke(ctx)
        except (typer.Exit, typer.TyperException):
            raise
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(141) from None
        except Exception as error:
            _complain(error)


def _complain(error: Exception) -> NoReturn:
    from kensan.validation.protocol.messages import ProgramError, printable

    message = str(error) or type(error).__name__
    if not isinstance(error, InputError | ProgramError | OSError | MemoryError):
        message = f"Kensan itself crashed, which is a bug.\n{traceback.format_exc()}"
    typer.echo(f"Error: {printable(message)}", err=True)
    raise typer.Exit(2)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"kensan {version('kensan')}")
        raise typer.Exit


app = typer.Typer(
    cls=_LazyGroup,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def kensan(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Is this implementation of a topic model or a Gaussian process right?

    Exit status: 0 pass; 1 fail; 2 bad usage, bad input or a program that broke; 3 inconclusive.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Importing makes millions of objects that live to the end. Searching them for garbage, then and at exit,
    # would take a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="kensan")
