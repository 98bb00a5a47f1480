"""The flow that `chat` and `graph` are given."""

from pathlib import Path

import typer

from flowcall_cli.terminal import print_error
from flowcall_engine import Flow, FlowError, load_flow


def open_flow(path: Path) -> Flow:
    """Each mistake or warning is a line on standard error. A mistake ends the command."""
    try:
        flow = load_flow(path)
    except FlowError as error:
        for problem in error.problems:
            print_error(str(problem))
        raise typer.Exit(2) from None
    for warning in flow.warnings:
        print_error(f"warning: {warning}")
    return flow
