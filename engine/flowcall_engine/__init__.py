"""Flows, conversations and the agent loop."""

from flowcall_engine.conversation import Conversation
from flowcall_engine.engine import Engine
from flowcall_engine.exceptions import BusyError, FlowError, StepError
from flowcall_engine.flow import Flow
from flowcall_engine.loading import load_flow, parse_flow
from flowcall_engine.steps import Answer
from flowcall_engine.stores.memory import MemoryStore
from flowcall_engine.stores.redis import RedisStore

__all__ = [
    "Answer",
    "BusyError",
    "Conversation",
    "Engine",
    "Flow",
    "FlowError",
    "MemoryStore",
    "RedisStore",
    "StepError",
    "load_flow",
    "parse_flow",
]
