"""What a conversation keeps for an outside agent, and what that agent is told.

It is told nothing of the context, an error's own message, a warning or a state's `misc`.
"""

from typing import Any, Literal

from pydantic import BaseModel, Field

from flowcall_engine.values import write

RETRY_SECONDS = 60
BAR_SECONDS = 120
_MOST_WATCHED_BYTES = 16_000
_MOST_UNTOLD = 20
_MOST_UNTOLD_BYTES = 200_000

RelayKind = Literal["start", "call", "answer", "cancel", "status"]
WhyRefused = Literal[
    "not_available",
    "reply_pending",
    "already_running",
    "already_made",
    "made_lately",
    "asked_lately",
    "question_closed",
    "secret_answer",
    "no_answer",
    "unfit",
    "ended",
]


class Relayed(BaseModel, use_attribute_docstrings=True):
    """What a step has besides, if it stands for an outside agent's tool call."""

    kind: RelayKind
    at: float = 0
    """When the tool call arrived."""
    until: float = 0
    """When its sender stops waiting. What happens later is told at the next tool call."""
    content: str | None = None
    """A digest of a call's function and arguments."""
    key: str | None = None
    """Under which the notes lead a retry to this step."""
    number: int | None = None
    """Which of the calls with its key it is. Only a call with no id is counted."""
    question: str | None = None
    has_form: bool = False
    """Whether the client puts a function's question to the user itself, and not the model."""


class ToldResult(BaseModel):
    """A call's result, as an agent may see it."""

    function: str
    status: str
    response: Any = None
    error: dict[str, Any] | None = None
    content: str | None = None

    @property
    def changed_nothing(self) -> bool:
        """Whether it is a failure after which the same call is safe."""
        error = self.error
        return bool(error and (error["retryable"] or error["code"] == "invalid_parameters"))


class OpenQuestion(BaseModel):
    """What waits for the user's next words: a function's reply, or else a scripted state."""

    id: str
    text: str
    function: str | None = None
    secret: bool = False
    expect: Any = None

    @property
    def fits_form(self) -> bool:
        """Whether a client's form may ask it. MCP forbids forms for secrets."""
        return self.function is not None and not self.secret


class Briefing(BaseModel, use_attribute_docstrings=True):
    """All that an outside agent is told in answer to one tool call."""

    refusal: WhyRefused | None = None
    result: ToldResult | None = None
    earlier: list[ToldResult] = Field(default_factory=list)
    """The results of start functions, background calls, and calls that ended too late."""
    say: list[str] = Field(default_factory=list)
    thought: str | None = None
    functions: list[str] | None = None
    """Given if there are new ones, or if the agent has lost its way."""
    question: OpenQuestion | None = None
    running: list[str] = Field(default_factory=list)
    cancelled: bool = False
    ended: bool = False
    unfinished: bool = False
    """The step goes on, but its sender could wait no longer."""

    @property
    def form(self) -> OpenQuestion | None:
        """The question to put to the user now, for a client that has forms."""
        question = self.question
        return question if question and question.fits_form and not self.refusal else None

    def after(self, lost: "Briefing") -> "Briefing":
        """This one with the news of the one before it, which the agent may not have had."""
        news = {
            "earlier": lost.earlier + self.earlier,
            "say": lost.say + self.say,
            "thought": self.thought or lost.thought,
            "functions": self.functions or lost.functions,
        }
        return self.model_copy(update=news)


class MadeCall(BaseModel, use_attribute_docstrings=True):
    """The latest of the tool calls that have one key."""

    number: int
    step: str
    ended_at: float | None
    """None if it was refused, or failed and changed nothing."""
    has_only_read: bool = False


class WatchedCall(BaseModel, use_attribute_docstrings=True):
    """An agent's call that is under way, or that has lately acted: sent an unsafe request."""

    function: str
    content: str | None
    has_id: bool
    has_acted: bool = False
    has_asked_first: bool = False
    """Whether it put a question before it acted, so that a repeat would ask the user again."""
    result: ToldResult | None = None
    ended_at: float | None = None

    @property
    def refusal(self) -> WhyRefused:
        """Why its repeat does not run."""
        return "asked_lately" if self.has_asked_first else "made_lately"

    def keep(self, result: ToldResult) -> None:
        """Notes what to tell a repeat, which for a large response is only that there was one."""
        is_large = len(write(result.response)) > _MOST_WATCHED_BYTES
        self.result = result.model_copy(update={"response": "…"}) if is_large else result


class AgentNotes(BaseModel, use_attribute_docstrings=True):
    """What the agent has yet to be told, and what tells its retries. It is part of the record."""

    untold: list[ToldResult] = Field(default_factory=list)
    unsaid: list[str] = Field(default_factory=list)
    last_told: ToldResult | None = None
    told_place: list[str] | None = None
    told_thought: str | None = None
    told_functions: list[str] | None = None
    told_beside_reading: dict[str, Briefing] = Field(default_factory=dict)
    """The latest step's news under its call's content, if that only read."""
    watched: list[WatchedCall] = Field(default_factory=list)
    question: OpenQuestion | None = None
    calls: dict[str, MadeCall] = Field(default_factory=dict)
    latest_at: float = 0
    """When the latest step arrived that may have changed something."""
    just_refused: str | None = None
    """The latest step's id, if it was a refusal. Until the next step, that still holds."""

    def is_retry(self, made: MadeCall, at: float) -> bool:
        """Whether a call with no id, which arrives `at` and is just like `made`, gets its answer.

        That answer is out of date once anything else has happened, and a reading's at once.
        """
        if made.ended_at is None:
            return made.step == self.just_refused
        lasts = 0 if made.has_only_read else RETRY_SECONDS
        return self.latest_at <= made.ended_at and at < made.ended_at + lasts

    def repeated_by(self, relayed: Relayed) -> WatchedCall | None:
        """The call that has lately acted, and of which this may be a late retry.

        Whatever has come between, only two ids can tell that it is not.
        """
        for call in reversed(self.watched):
            is_recent = call.ended_at is not None and relayed.at < call.ended_at + BAR_SECONDS
            have_ids = call.has_id and relayed.number is None
            if is_recent and call.content == relayed.content and not have_ids:
                return call
        return None

    def under_way(self, function: str) -> WatchedCall | None:
        """The agent's call of this function that has not ended."""
        calls = (each for each in self.watched if each.ended_at is None)
        return next((each for each in calls if each.function == function), None)

    def settle(self, going_on: set[str], now: float) -> None:
        """Ends the calls of all but these functions, and forgets those that bar nothing."""
        for call in self.watched:
            if call.ended_at is None and call.function not in going_on:
                call.ended_at = now
        self.watched = [
            call
            for call in self.watched
            if call.ended_at is None or (call.has_acted and now < call.ended_at + BAR_SECONDS)
        ]

    def news(self, own: ToldResult | None = None, repeated: WatchedCall | None = None) -> Briefing:
        """What is untold, with `own` as the result of the tool call that asks, or with the result
        of the call that it has `repeated`."""
        asked = self.question and self.question.text
        earlier = [each for each in self.untold if each is not own]
        if repeated and repeated.result and repeated.result not in earlier:
            earlier.append(repeated.result)
        return Briefing(
            result=own,
            earlier=earlier,
            say=[each for each in self.unsaid if each != asked],
            question=self.question,
        )

    def trim(self) -> None:
        """Drops the oldest news, for an agent that never comes to hear it."""
        del self.untold[:-_MOST_UNTOLD], self.unsaid[:-_MOST_UNTOLD]
        sizes = [len(write(each.response)) for each in self.untold]
        while len(sizes) > 1 and sum(sizes) > _MOST_UNTOLD_BYTES:
            del sizes[0], self.untold[0]
