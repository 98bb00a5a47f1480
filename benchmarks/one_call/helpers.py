"""The sandbox's CPU for one call, and what each lazily loaded helper adds to it."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import mean, median

import psutil

import flowcall
from benchmarks.support.cpu import cpu_ms
from benchmarks.support.figures import Figure, interleaved
from benchmarks.support.rig import Rig

_NONE, _TYPICAL = "no helper", "fetch, URLSearchParams and console.log"
_USES = {
    _NONE: "return { response: 1 };",
    _TYPICAL: """
        const query = new URLSearchParams({ q: "Ada Lovelace", limit: 5 });
        const answer = await (await fetch(`${parameters.url}&${query}`)).json();
        console.log("answer:", answer);""",
    "console.log": "console.log('found', { id: 1, tags: ['a'] });",
    "console.log of a Map": "console.log(new Map([['a', new Set([1])]]));",
    "fetch": "await (await fetch(parameters.url)).json();",
    "URL": "new URL('/a?b=1', 'https://example.com').href;",
    "URLSearchParams": "`${new URLSearchParams({ q: 'Ada' })}`;",
    "Headers": "new Headers({ a: 'b' }).get('a');",
    "FormData and Blob": "new FormData().append('file', new Blob(['a']));",
    "AbortController": "new AbortController().abort();",
    "TextEncoder and TextDecoder": "new TextDecoder().decode(new TextEncoder().encode('é'));",
    "atob and btoa": "atob(btoa('a'));",
    "Buffer": "Buffer.from('a').toString('base64');",
    "structuredClone": "structuredClone({ a: [1] });",
    "crypto.randomUUID": "crypto.randomUUID();",
    "crypto.subtle": "await crypto.subtle.digest('SHA-256', new Uint8Array(8));",
    "require('crypto')": "require('crypto').createHmac('sha256', 'k').update('a').digest('hex');",
    "jwt.sign": "await jwt.sign({ sub: 'u1' }, 'k'.repeat(32));",
    "lodash": "require('lodash').chunk([1, 2], 1);",
    "luxon": "require('luxon').DateTime.now().setZone('Europe/Paris').toISO();",
    "fast-xml-parser": "new (require('fast-xml-parser').XMLParser)().parse('<a>1</a>');",
    "libphonenumber-js": "require('libphonenumber-js').parsePhoneNumber('+12025550123');",
}


def measure(rig: Rig) -> Iterator[Figure]:
    url = rig.slow_url(0)
    others = set(psutil.Process().children(recursive=True))
    settings = flowcall.Settings(allow_private="127.0.0.1", sandbox_processes=1)
    runner = rig.stack.enter_context(flowcall.Runner(settings=settings))

    def call(name: str) -> None:
        declared = {"properties": {"url": {"type": "string"}}}
        function = {"name": "Use", "parameters": declared, "source": _USES[name]}
        result = runner.call({"function": function, "parameters": {"url": url}})
        if result.error is not None:
            raise RuntimeError(f"{name} went wrong, so there is no figure: {result.error}")

    for name in _USES:
        call(name)  # a source is compiled once
    sandboxes = set(psutil.Process().children(recursive=True)) - others

    def settled_cpu_ms() -> float:
        time.sleep(0.03)  # the next context is prepared after the result has left
        return cpu_ms(sandboxes)

    def turn(count: int, name: str) -> float:
        before = settled_cpu_ms()
        for _ in range(count):
            call(name)
        return (settled_cpu_ms() - before) / count

    def compare(names: list[str], count: int, rounds: int) -> dict[str, list[float]]:
        turns = {name: partial(turn, rig.size(count, quick=2), name) for name in [_NONE, *names]}
        return interleaved(turns, rig.size(rounds, quick=1))

    samples = compare([_TYPICAL], 100, 12)
    yield Figure(f"{_NONE}, with preparing the next context", mean(samples[_NONE]), "ms")
    yield Figure(_TYPICAL, mean(samples[_TYPICAL]) - mean(samples[_NONE]), "ms more", at_most=2)
    for name in [name for name in _USES if name not in samples]:
        # The machine's speed drifts by more than most helpers cost, so only neighbours compare.
        pairs = compare([name], 10, 15)
        extra = [used - bare for used, bare in zip(pairs[name], pairs[_NONE], strict=True)]
        yield Figure(name, median(extra), "ms more")
