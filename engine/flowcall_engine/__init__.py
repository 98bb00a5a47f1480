"""Flows, conversations and the agent loop."""

from flowcall_engine.exceptions import BusyError, FlowError, Problem, StepError
from flowcall_engine.flow import Flow
from flowcall_engine.graph import mermaid
from flowcall_engine.loading import load_flow, parse_flow, resolve_flow
from flowcall_engine.steps import Answer, Step

__all__ = [
    "Answer",
    "BusyError",
    "Flow",
    "FlowError",
    "Problem",
    "Step",
    "StepError",
    "load_flow",
    "mermaid",
    "parse_flow",
    "resolve_flow",
]
