"""What any agent may see of a call."""

from typing import Any

from flowcall import Result
from flowcall.interfaces.wire import well_formed
from flowcall_engine.values import as_text

REFUSALS = ("not_available", "reply_pending", "already_running")

_OWN_WORDS = ("invalid_parameters", *REFUSALS)
_FAILED = "The function failed."
_UNKNOWN = "The function failed, but may have taken effect. Do not call it again."
_CANCELLED = "The function was cancelled, but may have taken effect."
_RUNNING = (
    "The function is running in the background, and has no result yet. Do not call it again: "
    "the result will be added to this conversation when it is there. Go on meanwhile."
)


def agent_view(result: Result) -> dict[str, Any]:
    """What an agent may see of a result: no context, logs or memory, nor errors that quote them."""
    wire = result.to_wire()
    view = {key: wire[key] for key in ("id", "status", "function", "response", "event", "reply")}
    if (error := result.error) is None:
        return {**view, "error": None}
    generic = {"outcome_unknown": _UNKNOWN, "cancelled": _CANCELLED}.get(error.code, _FAILED)
    message = well_formed(error.message) if error.code in _OWN_WORDS else generic
    return {**view, "error": {"code": error.code, "message": message, "retryable": error.retryable}}


def told_of(result: Result) -> str:
    """What the model is told of a result."""
    if result.status == "running":
        return as_text({"status": "running", "note": _RUNNING})
    error = agent_view(result)["error"]
    return as_text({"error": error["message"]} if error else result.response)
