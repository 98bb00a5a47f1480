"""The worker's and its sandboxes' memory over 100,000 mixed calls.

Ids, conversations, tags and secrets differ in every call. Over 4,000 calls have a name, schema and
4 KB source never seen before: 2,000 early, to fill the bounded caches, and then enough for a cache
with no bound to show.
"""

import random
import time
from collections.abc import Iterator

import psutil

from benchmarks.support.callers import Expected, call_all
from benchmarks.support.figures import Figure
from benchmarks.support.rig import Rig

_PARTS, _PART = 10, 10_000
_FETCH = "await (await fetch(`${parameters.url}&call=${call.id}`, %s)).json();"
# Each kind's share, its source, and the error code that it ends with.
_KINDS = [
    (80, "", None),
    (5, "console.log('looking up', parameters.name, parameters.key);", None),
    (4, _FETCH % "{}", None),
    (2, _FETCH % "{ method: 'POST', body: parameters.key }", None),
    (2, "await sleep(1);", None),
    (2, "await reply(`Is that ${parameters.name}?`, { address: 'confirm' });", None),
    (5, "throw new Error(`no ${parameters.name}`);", "exception"),
]


def measure(rig: Rig) -> Iterator[Figure]:
    part, url = rig.size(_PART, quick=100), rig.slow_url(0)
    (worker,) = rig.worker.processes
    sandboxes = worker.children()
    chance = random.Random(1)
    levels: dict[str, list[float]] = {"worker": [], "sandboxes": []}
    for first in range(0, _PARTS * part, part):
        call_all(rig.redis_url, (_call(n, chance, url) for n in range(first, first + part)))
        time.sleep(0.2)  # isolates are closed after their results have left
        levels["worker"].append(_megabytes([worker]))
        levels["sandboxes"].append(_megabytes(worker.children()))
        so_far = ", ".join(f"{name} {sizes[-1]:.0f} MB" for name, sizes in levels.items())
        print(f"  ({first + part:,} calls: {so_far})", flush=True)
    for name, sizes in levels.items():
        yield Figure(f"{name} after {part:,} calls", sizes[0], "MB")
        yield Figure(f"{name} after {_PARTS * part:,} calls", sizes[-1], "MB")
        yield Figure(f"{name}: last / first", sizes[-1] / sizes[0], "times", at_most=1.1)
    # A process that was replaced would have taken its leak with it.
    replaced = len(set(sandboxes) - set(worker.children()))
    yield Figure("sandbox processes replaced", replaced, "", at_most=0)


def _call(number: int, chance: random.Random, url: str) -> Expected:
    _, source, code = chance.choices(_KINDS, [share for share, *_ in _KINDS])[0]
    variant = number if number % (5 if number < _PART else 40) == 0 else 0
    padding = f"const unused = '{chance.randbytes(2000).hex()}';" if variant else ""
    properties = {
        "name": {"type": "string", "pattern": f"^(Ada|x{variant})"},
        "url": {"type": "string"},
        "key": {"type": "string", "secret": True},
    }
    function = {
        "name": f"Greet {variant}",
        "parameters": {"properties": properties},
        "source": f"{padding} {source} return {{ response: [parameters.name, {variant}] }};",
    }
    call = {
        "id": f"call-{number}",
        "function": function,
        "parameters": {"name": f"Ada {number}", "url": url, "key": f"{chance.getrandbits(96):x}"},
        "conversationId": f"conversation-{number}",
        "tags": {"customer": str(number)},
    }
    return call, code


def _megabytes(processes: list[psutil.Process]) -> float:
    """RSS, which unlike PSS does not change with what else runs on the machine."""
    return sum(process.memory_info().rss for process in processes) / 2**20
