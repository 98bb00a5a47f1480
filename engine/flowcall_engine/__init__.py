"""Flows, conversations and the agent loop."""

from flowcall_engine.conversation import Conversation
from flowcall_engine.engine import Engine
from flowcall_engine.exceptions import BusyError, FlowError, Problem, StepError
from flowcall_engine.flow import Flow
from flowcall_engine.graph import mermaid
from flowcall_engine.loading import load_flow, parse_flow, resolve_flow
from flowcall_engine.steps import Answer, Step
from flowcall_engine.stores.memory import MemoryStore
from flowcall_engine.stores.redis import RedisStore, SavedFlow
from flowcall_engine.testing import TestOutcome, run_tests

__all__ = [
    "Answer",
    "BusyError",
    "Conversation",
    "Engine",
    "Flow",
    "FlowError",
    "MemoryStore",
    "Problem",
    "RedisStore",
    "SavedFlow",
    "Step",
    "StepError",
    "TestOutcome",
    "load_flow",
    "mermaid",
    "parse_flow",
    "resolve_flow",
    "run_tests",
]
