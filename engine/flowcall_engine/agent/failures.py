"""The failed calls that the model may not try again."""

import json

from flowcall import Result
from flowcall_engine.conversation import StepCall
from flowcall_engine.values import digest


class Failures:
    """Keeps the model from trying a failed call again in a step: it may have charged a card."""

    def __init__(self) -> None:
        self._barred: set[tuple[str, str | None]] = set()

    def note(self, call: StepCall, result: Result) -> None:
        """Bars a failure's arguments, or any if its outcome is unknown, unless a retry is safe."""
        error = result.error
        if error and not error.retryable and error.code != "invalid_parameters":
            arguments = None if error.code == "outcome_unknown" else _meaning(call.arguments)
            self._barred.add((call.function, arguments))

    def forbid(self, call: StepCall) -> bool:
        """Whether an earlier failure bars this call."""
        same = (None, _meaning(call.arguments))
        return any((call.function, arguments) in self._barred for arguments in same)


def _meaning(arguments: str) -> str:
    try:
        return digest(json.loads(arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments
