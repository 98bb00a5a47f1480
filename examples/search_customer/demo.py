"""Sends Search Customer through the queue, with a Redis, a worker and a CRM of its own."""

import sys
import tempfile
from pathlib import Path

from crm import FUNCTION, running_crm

import flowcall
from flowcall_cli.local.redis import LocalRedis
from flowcall_cli.local.worker import LocalWorker
from flowcall_cli.views.results import print_result


def main() -> int:
    function = flowcall.load_definition(FUNCTION)
    print("Starting a private Redis, a worker and a small CRM.")
    with (
        tempfile.TemporaryDirectory(prefix="flowcall-demo-") as folder,
        LocalRedis(folder, durable=True) as redis,
        LocalWorker(redis.url, log=Path(folder, "worker.log"), allow_private="127.0.0.1"),
        running_crm() as crm,
        flowcall.Client(redis.url, queue="flowcall") as client,
    ):
        print(f'Calling {function.name} with {{"name": "Ada"}} through the queue.\n')
        result = client.call(
            {
                "function": function,
                "parameters": {"name": "Ada"},
                "context": {"region": "eu"},
                "staticParameters": crm,
            }
        )
    print_result(result)
    return 0 if result.status == "ok" else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except flowcall.FlowcallError as error:
        sys.exit(f"demo: {error}")
