"""The program's entry: its commands, and the one place where an error becomes an exit status."""

import io
import os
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
    "chat",
    "graph",
    "test",
    "dev",
    "deploy",
    "call",
    "jobs",
    "changes",
    "rollback",
    "disable",
    "enable",
    "erase",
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


def _print_usage_error(message: str) -> None:
    if message.startswith("Usage:"):  # a group with no command shows its help
        print(message, file=sys.stderr)
    else:
        print_error(f"{' '.join(message.split())} (see --help)")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
    try:
        sys.exit(app(prog_name="flowcall", standalone_mode=False))
    except typer.TyperException as error:
        _print_usage_error(error.format_message())
        sys.exit(error.exit_code)
    except FlowcallError as error:
        print_error(str(error))
        sys.exit(2 if isinstance(error, UsageError | FileError | ConfigurationError) else 1)
    except Exception as error:
        if os.environ.get("FLOWCALL_TRACEBACK"):
            raise
        cause = f"{type(error).__name__}: " + str(error).partition("\n")[0]
        print_error(f"Unexpected {cause}. FLOWCALL_TRACEBACK=1 shows where.")
        sys.exit(1)
