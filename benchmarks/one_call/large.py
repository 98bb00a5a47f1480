"""A 900 KB input, returned as the output, beside 90 KB: through the queue, with masking on."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

from benchmarks.support.figures import Figure, interleaved
from benchmarks.support.rig import Rig

_SMALL, LARGE = 90_000, 900_000
_SECRET = "sk-4f9a1c7e20b6d835"
_TEXT = {"type": "string"}
_ROW = {"properties": {"id": {"type": "integer"}, "name": _TEXT, "paid": {"type": "boolean"}}}
# Each shape's schema, and its value with so many parts. Numbers keep it from packing to nothing.
_SHAPES: dict[str, tuple[dict[str, Any], Callable[[range], Any]]] = {
    "one string": (_TEXT, lambda parts: "".join(f"order {n * n:011} shipped. " for n in parts)),
    "rows": (
        {"type": "array", "items": {"type": "object", **_ROW}},
        lambda parts: [{"id": 10**5 + n, "name": f"Ada {n * n:011}", "paid": True} for n in parts],
    ),
    "non-ASCII": (_TEXT, lambda parts: "".join(f"注文 {n * n:011} expédiée 📦" for n in parts)),
}


def measure(rig: Rig) -> Iterator[Figure]:
    _ = rig.worker
    for shape in _SHAPES:
        trials = {str(size): partial(_timed, rig, *echo(shape, size)) for size in (_SMALL, LARGE)}
        small, large = map(median, interleaved(trials, rig.size(15, quick=3)).values())
        yield Figure(f"{shape}: 90 KB", small, "ms")
        yield Figure(f"{shape}: 900 KB", large, "ms")
        # Linear growth is 10 times, and a square would be 100. The rest is room for noise.
        yield Figure(f"{shape}: 900 KB / 90 KB", large / small, "times", at_most=12)


def echo(shape: str, size: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """A call that returns `size` bytes of its input, and the masked response that it should get."""
    schema, make = _SHAPES[shape]
    part = len(json.dumps(make(range(100)), ensure_ascii=False).encode()) / 100
    data = make(range(int(size / part)))
    function = {
        "name": "Echo",
        "parameters": {"properties": {"data": schema, "key": {**_TEXT, "secret": True}}},
        "response": {"properties": {"data": schema, "note": _TEXT}},
        "source": "return { response: { data: parameters.data, note: `by ${parameters.key}` } };",
    }
    call = {"function": function, "parameters": {"data": data, "key": _SECRET}}
    return call, {"data": data, "note": "by [secret]"}


def _timed(rig: Rig, call: dict[str, Any], response: dict[str, Any]) -> float:
    time.sleep(0.02)
    start = time.perf_counter()
    result = rig.client.call(call)
    seconds = time.perf_counter() - start
    if result.response != response:
        raise RuntimeError(f"A call went wrong or was not masked: {result.error}")
    return seconds * 1000
