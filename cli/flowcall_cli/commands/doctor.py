from typing import Annotated

import typer

from flowcall_cli.arguments import AsJson
from flowcall_cli.terminal import console, plain, print_json

_STYLES = {"ok": "green", "warning": "bold yellow", "failure": "bold red"}


def command(
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on a warning too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check that a worker could run here.

    Looks at the key, Redis and its persistence, V8 and the sandbox's confinement. Exits with 1
    on a failure.
    """
    from flowcall.logs import configure_logging
    from flowcall.settings import load_settings
    from flowcall_cli.checkup import examine
    from flowcall_cli.dev.marker import on_dev

    settings = on_dev(load_settings())
    configure_logging(settings)
    findings = list(examine(settings))
    refused = ("failure", "warning") if strict else ("failure",)
    passed = not any(finding.status in refused for finding in findings)
    if as_json:
        print_json({"ok": passed, "findings": [finding._asdict() for finding in findings]})
    else:
        for check, status, detail in findings:
            console().print(plain(f"{status:<8}", _STYLES[status]), plain(f"{check:<12} {detail}"))
    raise typer.Exit(0 if passed else 1)
