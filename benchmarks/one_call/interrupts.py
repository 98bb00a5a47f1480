"""How soon an interrupt is answered over HTTP, by another API process than the one at work."""

import os
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

from benchmarks.support.api_process import ApiProcess
from benchmarks.support.figures import Figure
from benchmarks.support.rig import Rig
from flowcall_cli.local.worker import LocalWorker

_TARGET_MS = 250
_KEY = secrets.token_hex(32)
_SCRIPT = "Leave the building now."
_SLOW_MS = 5000
_UNDER_WAY_SECONDS = 0.2

Send = Callable[..., dict[str, Any]]


def _flow(rig: Rig) -> dict[str, Any]:
    """As a real line's: a function reports the emergency, and another writes a note at the end."""
    post = "await fetch('{}', {{ method: 'POST' }})".format
    gas = {"to": "gas", "when": {"matches": r"\bgas\b"}, "interrupts": True}
    return {
        "name": "Line",
        "start": "menu",
        "onEnd": ["note"],
        "global": {"transitions": [gas]},
        "states": {
            "menu": {"functions": ["pay"]},
            "gas": {"preResponse": {"report": "note"}, "response": _SCRIPT, "final": True},
        },
        "functions": [
            {"name": "pay", "source": post(rig.slow_url(_SLOW_MS))},
            {"name": "note", "source": post(rig.slow_url(0))},
        ],
    }


def measure(rig: Rig) -> Iterator[Figure]:
    busy, other = _serve(rig), _serve(rig)
    log = rig.folder / "worker.log"
    with LocalWorker(rig.redis_url, log=log, key=_KEY, allow_private="127.0.0.1"):
        busy("PUT", "/v1/flows/line", _flow(rig))
        yield from _interrupt(rig, "during a function", busy, other, {"call": "pay"})
        yield from _interrupt(rig, "during the model", busy, other, {"text": "my bill"})
    yield from _interrupt(rig, "with no worker", busy, other, {"call": "pay"})


def _interrupt(rig: Rig, case: str, busy: Send, other: Send, slow: dict) -> Iterator[Figure]:
    times = []
    with ThreadPoolExecutor(1) as pool:
        for _ in range(rig.size(100, quick=2)):
            route = f"/v1/conversations/{secrets.token_hex(8)}/steps"
            busy("POST", route, {"start": {"flow": "line"}})
            under_way = pool.submit(busy, "POST", route, slow)
            time.sleep(_UNDER_WAY_SECONDS)
            began = time.perf_counter()
            answer = other("POST", route, {"text": "wait, I smell gas"})
            times.append((time.perf_counter() - began) * 1000)
            if answer["response"] != _SCRIPT or not under_way.result()["interrupted"]:
                raise RuntimeError(f"An interrupt went wrong, so there is no figure: {answer}")
    yield Figure(f"{case}: median", median(times), "ms")
    yield Figure(f"{case}: slowest", max(times), "ms", at_most=_TARGET_MS)


def _serve(rig: Rig) -> Send:
    """Starts an API process, whose model takes a request and never answers."""
    silent = rig.stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=1024))
    environment = {
        **os.environ,
        "FLOWCALL_REDIS_URL": rig.redis_url,
        "FLOWCALL_KEY": _KEY,
        "FLOWCALL_MODEL_URL": f"http://127.0.0.1:{silent.getsockname()[1]}/v1",
        "FLOWCALL_MODEL": "silent",
    }
    api = ApiProcess(rig.folder / "api.log")
    rig.stack.callback(api.kill)
    api.start(environment)
    return api.send
