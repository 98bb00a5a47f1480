"""Runner and Client take the same Python values, and know a call by the same names."""

import enum
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

import flowcall

ECHO = {
    "name": "Echo",
    "parameters": {"properties": {"value": {}}},
    "source": "return { response: parameters.value };",
}
ID = uuid.UUID("5f0c1b7e-3d2a-4c69-9b41-7a8e2d6c4f10")
Plan = enum.Enum("Plan", {"GOLD": "gold"})


@pytest.fixture(params=["Runner", "Client"])
def caller(request, api, runner):
    with flowcall.Client(settings=api.deployment.settings()) as client:
        yield client if request.param == "Client" else runner


def test_uuids_dates_and_enums_arrive_as_text(caller):
    value = [ID, date(2030, 1, 31), datetime(2030, 1, 31, 9, tzinfo=UTC), Plan.GOLD]
    result = caller.call(
        {"id": ID, "conversationId": ID, "function": ECHO, "parameters": {"value": value}}
    )
    assert result.response == [str(ID), "2030-01-31", "2030-01-31T09:00:00+00:00", "gold"]
    assert (result.id, result.conversation_id) == (str(ID), str(ID))


@pytest.mark.parametrize("value", [float("nan"), [ID, float("inf")], Decimal(1), b"x", {1}])
def test_what_json_cannot_hold_is_refused(caller, value):
    result = caller.call({"function": ECHO, "parameters": {"value": value}})
    assert result.error.code == "invalid_call"


@pytest.mark.parametrize(
    "difference", [{"context": {}}, {"history": []}, {"replyTo": {"stream": "elsewhere"}}]
)
def test_a_call_that_is_written_or_awaited_differently_is_the_same_call(caller, difference):
    dice = {"name": "Dice", "source": "return { response: Math.random() };"}
    call = {"id": uuid.uuid4().hex, "function": dice}
    first, again = caller.call(call), caller.call(call | difference)
    assert (again.error, again.response) == (None, first.response)


@pytest.mark.parametrize("form", [str, uuid.UUID])
@pytest.mark.parametrize(
    "mistake", [{"flowID": "x"}, {"function": "missing"}, {"parameters": {"value": b"x"}}]
)
def test_a_refused_call_keeps_its_id_and_conversation(caller, form, mistake):
    name = str(uuid.uuid4())
    call = {"id": form(name), "conversationId": form(name), "function": ECHO}
    result = caller.call(call | mistake)
    assert (result.status, result.id, result.conversation_id) == ("error", name, name)


def test_a_model_that_holds_itself_is_refused_under_its_id(runner):
    call = flowcall.Call(id="endless", function=ECHO, context={})
    call.context["again"] = call.context
    result = runner.call(call)
    assert (result.id, result.error.code) == ("endless", "limit_exceeded")


@pytest.mark.parametrize(("given", "text"), [(ID, str(ID)), (Plan.GOLD, "gold")])
def test_a_waiting_call_is_cancelled_by_the_text_of_its_names(deployment, given, text):
    with deployment.client() as client:
        assert client.submit({"id": given, "function": ECHO}) == text
        client.submit({"conversationId": given, "function": ECHO})
        assert (client.cancel(text), client.cancel(conversation_id=text)) == (1, 1)
