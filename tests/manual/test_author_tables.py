"""The tables for authors list every key that flowcall reads, and every code that it can give."""

import ast
import re
import typing

import pytest

from flowcall import Definition
from flowcall.contract.limits import Limits
from flowcall.contract.modules import Packages
from flowcall.contract.result import Failure
from flowcall.contract.saved_tests import ExpectedRequest, GivenCallback, Mock, SavedTest
from flowcall.runtime.connections.model import Auth, AuthType, UpstreamConnection
from flowcall_engine import parse_flow
from flowcall_engine.agent.view import REFUSALS
from flowcall_engine.flow import KEYWORDS, STAGES
from flowcall_engine.reading.flow_value import FlowValue
from flowcall_engine.reading.transitions import ERROR_CODES
from flowcall_engine.steps import Answer, Start, Step
from tests.support.manual import page
from tests.support.shared import ROOT

# The callables that make an error, a warning or a draft's problem, and where each takes its code.
PLACE_OF_CODE = {
    "Advice": 0,
    "CallError": 0,
    "Failure": None,
    "Finding": None,
    "Notice": None,
    "SourceDoubt": 1,
    "failure": 2,
    "warn": 0,
    "warn_of": 0,
}
CODE = re.compile(r"[a-z]+(?:_[a-z]+)*")
CODE_IN_TYPESCRIPT = re.compile(rf'(?:\bwarn\(\s*|\bcode: )"({CODE.pattern})"')

EVERY_PART_OF_A_FLOW = {
    "name": "Flow",
    "start": "a",
    "topics": {
        "t": {
            "states": {
                "a": {
                    "response": {"function": "f"},
                    "transitions": [
                        {"to": {"go": "forward"}, "when": {"matches": "x"}},
                        {"to": {"function": "f"}, "when": {"visited": {"topics": ["t"]}}},
                    ],
                }
            }
        }
    },
    "functions": [{"name": "f", "source": ""}],
    "tests": [{"name": "test", "steps": [{"text": "x"}]}],
}


def rows(name, heading, header):
    """The cells of the table under a heading whose first column has that header."""
    section = page(f"docs/reference/{name}.md").text.partition(f"# {heading}\n")[2]
    table = section[section.index(f"\n| {header} |") + 1 :].partition("\n\n")[0]
    return [row.split("|")[1:-1] for row in table.splitlines()[2:]]


def listed(name, heading, header, column=0):
    """The words in backticks in one column of a table."""
    cells = " ".join(row[column] for row in rows(name, heading, header))
    return set(re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", cells))))


def keys_of(*models):
    return {field.alias or name for one in models for name, field in one.model_fields.items()}


@pytest.mark.parametrize(
    ("keys", "table"),
    [
        (keys_of(Definition) | {"sourceFile"}, ("functions", "The definition", "Key")),
        (keys_of(Limits) | {"tag", "mask"}, ("functions", "Limits", "What")),
        (keys_of(SavedTest), ("functions", "Saved tests", "Key")),
        (keys_of(Mock), ("functions", "Mocks", "Key")),
        (keys_of(ExpectedRequest), ("functions", "Expected requests", "Key")),
        (keys_of(Failure), ("functions", "Errors and warnings", "Key")),
        (keys_of(GivenCallback), ("background", "Testing", "Key")),
        (set(typing.get_args(AuthType)), ("connections", "Types", "`type`")),
        (keys_of(Answer) - {"briefing", "results"}, ("flows", "Steps", "In the answer")),
        (set(ERROR_CODES), ("functions", "Error codes", "Error code")),
    ],
    ids=lambda value: value[1] if isinstance(value, tuple) else "",
)
def test_a_table_lists_just_what_there_is(keys, table):
    assert listed(*table) == keys


def test_every_key_of_a_connection_is_listed():
    by_type = listed("connections", "Types", "`type`", column=1)
    assert by_type | listed("connections", "OAuth", "Key") | {"type"} == keys_of(Auth)
    assert keys_of(UpstreamConnection) <= set(page("docs/reference/connections.md").spans)


def test_every_key_of_a_bundle_is_listed():
    assert keys_of(Packages) <= listed("modules", "What a version holds", "Key", column=1)


def test_every_key_of_a_step_is_listed():
    named = listed("flows", "Steps", "Step") | listed("flows", "Steps", "Step", column=1)
    assert keys_of(Step, Start) <= named


def test_the_stages_are_listed_in_order():
    assert tuple(row[1].strip(" `") for row in rows("turns", "Handlers", "Order")) == STAGES


@pytest.fixture
def allowed(monkeypatch):
    """The keys that the reader of flows allows, by the path of the object that holds them."""
    found, allow = {}, FlowValue.allow

    def note(part, *keys):
        place = ".".join(key for key in part.path if isinstance(key, str))
        found.setdefault(place.removeprefix("topics.t."), set()).update(keys)
        allow(part, *keys)

    monkeypatch.setattr(FlowValue, "allow", note)
    parse_flow(EVERY_PART_OF_A_FLOW)
    return found


def test_every_key_of_a_flow_is_listed(allowed):
    assert listed("flows", "The format", "Key of a flow") == allowed[""]
    assert listed("flows", "The format", "Key of a state") == allowed["states.a"]
    assert allowed["topics.t"] <= listed("flows", "The format", "Key of a flow", column=1)


def test_every_key_of_a_transition_is_listed(allowed):
    assert listed("flows", "Transitions", "Key of a transition") == allowed["states.a.transitions"]
    conditions = allowed["states.a.transitions.when"] | allowed["states.a.transitions.when.visited"]
    assert conditions <= listed("flows", "Conditions", "Condition")
    labels = listed("turns", "Labels", "Label") | listed("turns", "Labels", "Label", column=1)
    assert allowed["states.a.transitions.to"] | set(KEYWORDS) <= labels


def test_every_key_of_a_conversation_test_is_listed(allowed):
    def under(header):
        return listed("flows", "Conversation tests", header)

    assert under("Key of a test") == allowed["tests"]
    assert under("Key of a test's step") == allowed["tests.steps"]
    further = allowed["tests.steps.expect"] - keys_of(Answer)
    assert under("Further key of a step's `expect`") == further


def codes_in_python(source):
    for call in ast.walk(ast.parse(source)):
        if not isinstance(call, ast.Call):
            continue
        name = ast.unparse(call.func).rpartition(".")[2]
        if name not in PLACE_OF_CODE:
            continue
        place = PLACE_OF_CODE[name]
        given = [] if place is None else call.args[place : place + 1]
        for value in (*given, *(one.value for one in call.keywords if one.arg == "code")):
            if isinstance(value, ast.Constant) and CODE.fullmatch(value.value):
                yield value.value


def test_every_code_that_the_source_gives_is_listed():
    given = {*ERROR_CODES, *REFUSALS}  # some of these are put together from parts
    for package in ("worker/flowcall", "engine/flowcall_engine", "api/flowcall_api"):
        for path in (ROOT / package).rglob("*.py"):
            if "node_modules" not in path.parts:
                given.update(codes_in_python(path.read_text("utf-8")))
    for path in (ROOT / "sandbox_helpers/flowcall_helpers/src").rglob("*.ts"):
        given.update(CODE_IN_TYPESCRIPT.findall(path.read_text("utf-8")))
    assert given == {
        *listed("functions", "Error codes", "Error code"),
        *listed("functions", "Warning codes", "Warning code"),
        *listed("flows", "Failures", "Engine's code"),
        *listed("authoring", "Drafts", "`code`"),
    }
