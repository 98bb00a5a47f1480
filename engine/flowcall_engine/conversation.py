"""What is known of a conversation between its steps."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from flowcall import FlowcallError
from flowcall_engine.flow import MAX_HISTORY, Place
from flowcall_engine.values import as_text, write

FORMAT = 2
"""A record that needs nothing of this format is written as 1, which an earlier flowcall reads."""
_ONLY_IF_SET = ("unsaved_flow", "background", "idle_from", "moved", "agent_notes")
_MOST_ENTRIES = 200
_MOST_TRANSCRIPT_BYTES = 200_000
_MOST_ATTACHED_BYTES = 64_000


@dataclass(kw_only=True)
class Conversation:
    """A conversation as a flow's Python callable is given it.

    The callable may change `context`, `modules` and `response`.
    """

    id: str
    topic: str
    state: str
    history: list[Place] = field(default_factory=list)
    message: str | None = None
    context: dict[str, Any] = field(default_factory=dict)
    modules: dict[str, Any] = field(default_factory=dict)
    misc: dict[str, Any] = field(default_factory=dict)
    response: Any = None
    end_reason: str | None = None
    silences: int = 0
    """How many `silence` steps have come since the user last spoke."""

    @property
    def place(self) -> Place:
        """The topic and the state that it is in."""
        return self.topic, self.state


@dataclass(kw_only=True)
class StepCall:
    """A function that a step calls, and for whom."""

    role: str
    """`start`, `agent`, `response`, or the word that warnings use, such as `processor`."""
    function: str
    arguments: str = "{}"
    """The model's own JSON text. Other callers' parameters stay out of the model's transcript."""
    tool_id: str | None = None
    attached: dict[str, Any] | None = None
    """What the model sent with the call, and wants back with its result."""


@dataclass(kw_only=True)
class PausedCall:
    """A call that waits for the user's answer to the `reply` that it made in step number `step`."""

    request: StepCall
    memory: str
    reply: dict[str, Any]
    """With the result's `readBack`, if any: an earlier flowcall would refuse a field of its own."""
    step: int
    heard: bool = True
    """False if the answer that held the question was lost, so that it must be asked again."""


@dataclass(kw_only=True)
class BackgroundCall:
    """A call that no step waits for. Its end is a step of its own.

    It is a background function's, or one that an interrupt has `cancelled` or found `late`.
    """

    id: str
    request: StepCall
    since: float
    until: float
    """When its function's time is up at the latest."""
    keeper: str | None
    """Who runs it, as in IdRetention."""
    look_at: float
    """When to look for its result, in case nothing tells of it."""
    quiet: bool = False
    """Its end adds context, but moves and says nothing."""
    cancelled: bool = False
    late: bool = False
    unsent: dict[str, Any] | None = None
    """The inputs of a late call that waits for the one before it."""
    generation: int = 0
    """How many ends of such calls have led to it, with no caller's step between."""
    result: dict[str, Any] | None = None

    @property
    def is_out(self) -> bool:
        """Whether it has been sent, and its result is still to be fetched."""
        return self.unsent is None and self.result is None


@dataclass(kw_only=True)
class Record:
    """All that is stored of a conversation between steps. The field names are the stored format."""

    conversation: Conversation
    flow_id: str
    flow_version: int
    versions: dict[str, int]
    binding_key: str
    nonce: str
    """Keeps call ids apart when a conversation's id is used again."""
    steps: int = 0
    available: list[str] = field(default_factory=list)
    transcript: list[dict[str, Any]] = field(default_factory=list)
    """All that the model may see: messages, calls with their responses, and asides on events."""
    pause: PausedCall | None = None
    starting: list[str] | None = None
    """The start functions that a pause has held up."""
    end_retries: list[str] = field(default_factory=list)
    end_attempts: int = 0
    undelivered: list[dict[str, Any]] = field(default_factory=list)
    """Answers to steps with no id, whose senders may yet send them again."""
    unsaved_flow: dict[str, Any] | None = None
    """What a test conversation runs in place of a stored version."""
    background: list[BackgroundCall] = field(default_factory=list)
    idle_from: float | None = None
    """When the first of the latest silences came. The others do not restart the idle timer."""
    moved: list[str] = field(default_factory=list)
    """The functions whose version was withdrawn while a call of theirs was paused or running."""
    agent_notes: dict[str, Any] | None = None
    """An AgentNotes, if its agent is outside flowcall."""

    @property
    def is_over(self) -> bool:
        """Whether it has ended, and nothing more will happen in it."""
        return bool(self.conversation.end_reason) and not (self.background or self.end_retries)

    def next_end(self) -> BackgroundCall | None:
        """The call whose end is to be applied now. An open question holds up all but quiet ones."""
        ended = (each for each in self.background if each.result)
        return next((each for each in ended if each.quiet or not self.pause), None)

    def messages(self) -> list[dict[str, str]]:
        """What the user and the assistant have said, without the calls."""
        said = (entry for entry in self.transcript if entry["role"] in ("user", "assistant"))
        return [{"role": entry["role"], "content": entry["content"]} for entry in said]

    def note(self, role: str, content: Any, attached: dict[str, Any] | None = None) -> None:
        """Adds a message to the transcript, with anything that the model attached to it."""
        entry = {"role": role, "content": as_text(content)}
        self.transcript.append({**entry, "attached": attached} if attached else entry)

    def trim(self) -> None:
        """Drops the oldest history and transcript, so that a long conversation stays small."""
        del self.conversation.history[:-MAX_HISTORY]
        del self.transcript[:-_MOST_ENTRIES]
        for entry in self.transcript:
            # One long thought must not push out all that was said.
            if "attached" in entry and len(write(entry["attached"])) > _MOST_ATTACHED_BYTES:
                del entry["attached"]
        sizes = [len(write(entry)) for entry in self.transcript]
        while len(sizes) > 1 and sum(sizes) > _MOST_TRANSCRIPT_BYTES:
            del sizes[0], self.transcript[0]

    def to_stored(self) -> dict[str, Any]:
        """The record as JSON, without what lasts for only one step."""
        pause = None
        if self.pause:
            pause = {**vars(self.pause), "request": dict(vars(self.pause.request))}
            if self.pause.request.attached is None:
                del pause["request"]["attached"]
        conversation: dict[str, Any] = {**vars(self.conversation), "response": None, "misc": {}}
        if not self.conversation.silences:
            del conversation["silences"]
        has_asides = any(entry["role"] == "aside" for entry in self.transcript)
        is_new = self.background or self.conversation.silences or self.idle_from or has_asides
        stored = {
            "format": FORMAT if is_new or self.agent_notes or self.moved else 1,
            **vars(self),
            "conversation": conversation,
            "pause": pause,
            "background": [asdict(each) for each in self.background],
        }
        return {key: value for key, value in stored.items() if value or key not in _ONLY_IF_SET}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        """Reads what `to_stored` wrote. Raises FlowcallError if a newer version wrote it."""
        fields = dict(stored)
        if fields.pop("format") > FORMAT:
            raise FlowcallError("A newer flowcall saved this conversation. Upgrade this process.")
        conversation = Conversation(**fields.pop("conversation"))
        conversation.history = [(topic, state) for topic, state in conversation.history]
        if pause := fields["pause"]:
            fields["pause"] = PausedCall(**{**pause, "request": StepCall(**pause["request"])})
        fields["background"] = [_read_background(each) for each in fields.get("background", ())]
        return cls(conversation=conversation, **fields)


def _read_background(stored: dict[str, Any]) -> BackgroundCall:
    fields = {**stored, "request": StepCall(**stored["request"])}
    fields.pop("secret", None)  # an earlier flowcall kept the answer here, to mask it later
    return BackgroundCall(**fields)
