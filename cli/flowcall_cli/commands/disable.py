from flowcall_cli.arguments import FunctionId
from flowcall_cli.terminal import say


def command(function: FunctionId) -> None:
    """Switch a function off, so that new calls of it fail at once."""
    from flowcall_cli.api_client import connect, segment

    with connect() as api:
        api.send("POST", f"/v1/functions/{segment(function)}/disable")
    say(f"{function} is disabled on {api.name}. To undo: flowcall enable {function}")
