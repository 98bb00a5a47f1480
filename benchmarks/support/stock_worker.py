"""What flowcall is measured against: a stock RQ worker that makes a MiniRacer for each job.

It is set up as well as such a worker can be: JSON jobs, no scheduler, everything imported before
a fork, and no checks on inputs or outputs. Like flowcall's, it logs to a file.
"""

import json
import sys
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

import rq
from py_mini_racer import MiniRacer
from redis import Redis


def execute(source: str, parameters: dict[str, Any], url: str | None) -> Any:
    """A bare isolate has no fetch, so Python makes the request and hands over the answer."""
    answer = "null"
    if url is not None:
        parts = urlsplit(url)
        connection = HTTPConnection(parts.netloc)
        connection.request("GET", f"{parts.path}?{parts.query}")
        answer = connection.getresponse().read().decode()
        connection.close()
    run = f"((parameters, answer) => {{ {source} }})({json.dumps(parameters)}, {answer})"
    with MiniRacer() as isolate:
        return json.loads(isolate.eval(f"JSON.stringify({run})"))


def work() -> None:
    kind, redis_url = sys.argv[1:]
    "".encode("idna")  # else each forked job would import this codec to connect
    worker = getattr(rq, kind)([kind], connection=Redis.from_url(redis_url), serializer="json")
    worker.work()
