"""Removing all that is held about a person."""

from typing import Self

from pydantic import Field, model_validator

from flowcall.contract.wire import StrictModel
from flowcall.store.erasure import ErasureCounts, erase
from flowcall_api.auth import OnCall
from flowcall_api.routing import new_router
from flowcall_api.services import Shared

router = new_router("Operations")


class Tag(StrictModel):
    name: str = Field(min_length=1)
    value: str


class Erasure(StrictModel):
    """It is a body, so that what names the person reaches no proxy's log."""

    conversation_id: str | None = Field(None, min_length=1)
    tag: Tag | None = None

    @model_validator(mode="after")
    def _name_one_subject(self) -> Self:
        if (self.conversation_id is None) == (self.tag is None):
            raise ValueError("must have either conversationId or tag")
        return self


@router.post("/v1/erasures")
async def erase_subject(erasure: Erasure, caller: OnCall, services: Shared) -> ErasureCounts:
    """Removes all that is held about a conversation, or the calls with a tag. Safe to repeat."""
    return await erase(
        services.redis,
        services.keyring,
        services.settings,
        conversation_id=erasure.conversation_id,
        tag=(erasure.tag.name, erasure.tag.value) if erasure.tag else None,
        who=caller.name,
    )
