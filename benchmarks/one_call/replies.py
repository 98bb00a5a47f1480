"""Resuming at a conversation's 50th reply, beside resuming at its first, median."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import median

import flowcall
from benchmarks.support.figures import Figure, interleaved, milliseconds
from benchmarks.support.rig import Rig

_LONG = 50
# It never returns, so each resume also pays for sealing the next memory.
_FUNCTION = {
    "name": "Survey",
    "source": """
        const answers = [];
        for (;;) {
          const question = `Question ${answers.length + 1}: how would you rate this?`;
          answers.push(await reply(question, { address: "question" }));
        }""",
}
# A look-up before each question, with 1 KB of answer. Each is replayed, so this has no target.
_WITH_REQUESTS = {
    "name": "Survey with requests",
    "source": """
        const answers = [];
        for (;;) {
          const url = `${parameters.url}&bytes=1000&after=${answers.length}`;
          const { filler } = await (await fetch(url)).json();
          const question = `Question ${answers.length + 1}: is ${filler.slice(0, 8)} right?`;
          answers.push(await reply(question, { address: "question" }));
        }""",
    "parameters": {"properties": {"url": {"type": "string"}}},
}
_ANSWER = "I would say about seven out of ten"
# Between calls, so that each finds an isolate ready.
_PAUSE_SECONDS = 0.01

Caller = flowcall.Runner | flowcall.Client


def measure(rig: Rig) -> Iterator[Figure]:
    _ = rig.worker
    settings = flowcall.Settings(allow_private="127.0.0.1")
    runner = rig.stack.enter_context(flowcall.Runner(settings=settings))
    yield from _compare(rig, runner, {"function": _FUNCTION}, "", most=3)
    call = {"function": _WITH_REQUESTS, "parameters": {"url": rig.slow_url(0)}}
    yield from _compare(rig, runner, call, ", with requests", most=None)


def _compare(
    rig: Rig, runner: flowcall.Runner, call: dict, kind: str, *, most: int | None
) -> Iterator[Figure]:
    for way, caller in {"queue": rig.client, "Runner": runner}.items():
        memories = {1: caller.call(call).memory}
        for number in range(1, _LONG):
            memories[number + 1] = _resume(caller, call, number, memories[number])
        trials = {str(at): partial(_timed, caller, call, at, memories[at]) for at in (1, _LONG)}
        short, long = map(median, interleaved(trials, rig.size(100, quick=3)).values())
        yield Figure(f"{way}{kind}: reply 1", short, "ms")
        yield Figure(f"{way}{kind}: reply {_LONG}", long, "ms")
        yield Figure(f"{way}{kind}: reply {_LONG} / reply 1", long / short, "times", at_most=most)
    yield Figure(f"the memory at reply {_LONG}{kind}", len(memories[_LONG]) / 1000, "KB")


def _timed(caller: Caller, call: dict, number: int, memory: str) -> float:
    time.sleep(_PAUSE_SECONDS)
    return milliseconds(partial(_resume, caller, call, number, memory))


def _resume(caller: Caller, call: dict, number: int, memory: str) -> str:
    resume = {"memory": memory, "text": _ANSWER, "again": True}
    result = caller.call({**call, "resume": resume})
    if not (result.reply and result.reply.text.startswith(f"Question {number + 1}:")):
        raise RuntimeError(f"A resume went wrong, so there is no figure: {result}")
    return result.memory
