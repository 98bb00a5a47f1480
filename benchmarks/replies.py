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
_ANSWER = "I would say about seven out of ten"
# Between calls, so that each finds an isolate ready.
_PAUSE_SECONDS = 0.01

Caller = flowcall.Runner | flowcall.Client


def measure(rig: Rig) -> Iterator[Figure]:
    _ = rig.worker
    runner = rig.stack.enter_context(flowcall.Runner())
    for way, caller in {"queue": rig.client, "Runner": runner}.items():
        memories = {1: caller.call({"function": _FUNCTION}).memory}
        for number in range(1, _LONG):
            memories[number + 1] = _resume(caller, number, memories[number])
        trials = {str(at): partial(_timed, caller, at, memories[at]) for at in (1, _LONG)}
        short, long = map(median, interleaved(trials, rig.size(300, quick=3)).values())
        yield Figure(f"{way}: reply 1", short, "ms")
        yield Figure(f"{way}: reply {_LONG}", long, "ms")
        yield Figure(f"{way}: reply {_LONG} / reply 1", long / short, "times", at_most=3)
    yield Figure(f"the memory at reply {_LONG}", len(memories[_LONG]) / 1000, "KB")


def _timed(caller: Caller, number: int, memory: str) -> float:
    time.sleep(_PAUSE_SECONDS)
    return milliseconds(partial(_resume, caller, number, memory))


def _resume(caller: Caller, number: int, memory: str) -> str:
    resume = {"memory": memory, "text": _ANSWER, "again": True}
    result = caller.call({"function": _FUNCTION, "resume": resume})
    if not (result.reply and result.reply.text.startswith(f"Question {number + 1}:")):
        raise RuntimeError(f"A resume went wrong, so there is no figure: {result}")
    return result.memory
