"""The program's entry: its commands, and the one place where an error becomes an exit status."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from flowcall.exceptions import ConfigurationError, FileError, FlowcallError
from flowcall_cli.arguments import UsageError
from flowcall_cli.terminal import print_error

# The modules of flowcall_cli.commands, in the order that --help lists them.
COMMANDS = [
    "init",
    "run",
    "test",
    "call",
    "worker",
    "serve",
    "doctor",
    "health",
]

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for name in COMMANDS:
    command = import_module(f"flowcall_cli.commands.{name}").command
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command(name)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"flowcall {version('flowcall')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """Runs the JavaScript functions of conversational flows."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
    try:
        app(prog_name="flowcall")
    except FlowcallError as error:
        print_error(str(error))
        sys.exit(2 if isinstance(error, UsageError | FileError | ConfigurationError) else 1)
