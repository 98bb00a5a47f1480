"""Talks to a reply function as an engine does: every result makes a JSON round trip."""

import json

import pytest


class Talk:
    """`result` is the latest, on the wire. `send` takes a call and gives such a result."""

    def __init__(self, send, function, **call):
        self._send = send
        self.call = {"function": function, **call}
        self.result = send(self.call)

    @property
    def said(self):
        assert self.result["status"] == "paused", self.result
        return self.result["reply"]["text"]

    @property
    def response(self):
        assert self.result["status"] == "ok", self.result
        return self.result["response"]

    def attempt(self, resume, source=None, **changes):
        """The result of a resume, with this talk staying where it is."""
        call = {**self.call, "resume": {"memory": self.result["memory"], **resume}, **changes}
        if source is not None:
            call["function"] = {**call["function"], "source": source}
        return self._send(call)

    def answer(self, *texts, **changes):
        for text in texts:
            assert self.result["status"] == "paused", self.result
            self.result = self.attempt({"text": text}, **changes)
        return self

    def cancel(self):
        self.result = self.attempt({"cancel": True})
        return self


def through(runner):
    """A Runner's or a Client's `call`, from JSON to JSON."""
    return lambda call: json.loads(json.dumps(runner.call(call).to_wire()))


def function_of(source, declare=None):
    limits = {"timeoutMs": 60_000, "cpuMs": 5000}
    return {"name": "dialogue", "source": source, "limits": limits, **(declare or {})}


def refusal(result, code="cannot_resume"):
    """The message of a result that must have this error."""
    assert (result["error"] or {}).get("code") == code, result
    return result["error"]["message"]


@pytest.fixture(scope="session")
def talk(runner):
    """`talk(source, declarations, **call)` starts a Talk on the shared Runner."""
    return lambda source, declare=None, **call: Talk(
        through(runner), function_of(source, declare), **call
    )
