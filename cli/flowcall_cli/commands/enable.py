from flowcall_cli.arguments import FunctionId
from flowcall_cli.terminal import say


def command(function: FunctionId) -> None:
    """Switch a disabled function on again."""
    from flowcall_cli.api_client import connect, segment

    with connect() as api:
        api.send("POST", f"/v1/functions/{segment(function)}/enable")
    say(f"{function} is enabled on {api.name}.")
