"""Runner and Client take the same Python values."""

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
ID = uuid.uuid4()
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
