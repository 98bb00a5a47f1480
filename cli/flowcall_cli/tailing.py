"""Follows jobs as they end, across restarts of the API and of Redis."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from flowcall.exceptions import FlowcallError
from flowcall_cli.api_client import Api, ApiError

_PAUSE_SECONDS = 1


def follow(
    api: Api, query: Mapping[str, Any], after: str | None, tell: Callable[[str], None]
) -> Iterator[Any]:
    """Each job once. A failure of the first connection is raised; later ones are waited out."""
    began = connected = False
    while True:
        try:
            with api.events("/v1/jobs/tail", {**query, "after": after}) as (start, jobs):
                tell("Connected again." if began else "Following jobs. Ctrl-C stops.")
                began = connected = True
                after = start
                for job in jobs:
                    after = job["cursor"]
                    yield job
        except FlowcallError as error:
            if not began or (isinstance(error, ApiError) and error.status < 500):
                raise
        if connected:
            tell(f"Lost {api.name}. Trying again; no job will be missed.")
            connected = False
        time.sleep(_PAUSE_SECONDS)
