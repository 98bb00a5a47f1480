from typing import Annotated

import typer

from flowcall_cli.arguments import Queue


def command(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 is everywhere.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")
    ] = 8000,
    queue: Queue = None,
) -> None:
    """Serve the HTTP API and the console, until SIGTERM or Ctrl-C."""
    from flowcall.logs import configure_logging
    from flowcall.settings import load_settings
    from flowcall_api.server import serve

    settings = load_settings(queue=queue)
    configure_logging(settings)
    serve(settings, host, port)
