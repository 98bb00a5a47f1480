"""What a real worker records of each call."""

import uuid

import pytest

from flowcall.exceptions import ConflictError
from flowcall.runtime.report import read_recording
from tests.support.queue import inline
from tests.support.records import Records
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

SECRET = "4111-1111-1111-1111"


@pytest.fixture
def name():
    return f"n{uuid.uuid4().hex}"


@pytest.fixture
def records(served):
    return Records(served)


def test_a_record_is_there_with_the_result_and_holds_no_secret(
    served, queue_client, records, upstream, name
):
    upstream.routes["/pay"] = Answer({"said": f"upstream-{name}"}, 503)
    source = (
        f"const paid = await fetch(`{upstream.url}/pay?key=${{staticParameters.key}}`);\n"
        "console.log('paying', parameters.amount, staticParameters.key);\n"
        "throw new Error(`status ${paid.status}`);"
    )
    served.publish(
        {
            "id": name,
            "name": name,
            "source": source,
            "parameters": {"properties": {"amount": {"type": "number"}}},
            "staticParameters": {"properties": {"key": {"type": "string", "secret": True}}},
            "limits": {"timeoutMs": 60_000},
        }
    )
    served.set_static(name, {"key": SECRET})
    call = {"function": name, "parameters": {"amount": 5}, "tags": {"shop": 7}}
    result = queue_client.call(call | {"flowId": name, "conversationId": name})

    job = records.get(result.id)
    assert job.result == result
    assert (job.function.version, job.flow_id, job.conversation_id) == (1, name, name)
    assert (job.tags, job.attempts, job.test) == ({"shop": "7"}, 1, False)
    assert (job.worker, job.queue) == (served.workers[0].name, "flowcall")
    assert job.static_revision
    assert job.inputs.parameters == {"amount": 5}
    assert job.inputs.static_parameters == {"key": "[secret]"}
    (request,) = job.requests
    assert (request.method, request.status) == ("GET", 503)
    assert request.url == f"{upstream.url}/pay?key=[secret]"
    assert request.duration_ms is not None
    assert job.source.lines[job.error.line - job.source.first_line].startswith("throw")
    assert len(read_recording(records.recording(result.id))[0].entries) == 1
    wanted = {"flow": name, "host": "127.0.0.1", "upstream_status": "5xx", "text": "PAYING 5"}
    assert [found.id for found in records.find(**wanted)] == [result.id]
    stored = served.everything_stored()
    assert SECRET not in stored + job.model_dump_json()
    assert f"upstream-{name}" not in stored


def test_a_journal_is_not_kept_with_a_secret_parameter_or_over_1_mb(
    queue_client, records, upstream
):
    upstream.routes["/large"] = Answer(b"x" * 600_000)
    card = {"parameters": {"properties": {"card": {"type": "string", "secret": True}}}}
    for call, why in [
        (inline("return {}", card, parameters={"card": SECRET}), "holds a secret parameter"),
        (inline(f"for (const _ of 'ab') await fetch('{upstream.url}/large')"), "is over 1 MB"),
    ]:
        job = records.get(queue_client.call(call).id)
        assert (job.status, job.unreplayable) == ("ok", f"its journal {why}")
        assert SECRET not in job.model_dump_json()
        with pytest.raises(ConflictError, match=why):
            records.recording(job.id)


@pytest.mark.parametrize(
    ("call", "code", "function"),
    [
        ({"function": "absent", "unknown": 1}, "invalid_call", "absent"),
        ({"function": 7}, "invalid_call", None),
        ({"function": "absent@2"}, "function_not_found", "absent"),
        (inline("", {"id": "late"}, deadline="2001-01-01T00:00:00Z"), "expired", "late"),
        (inline("return (", {"id": "broken"}), "syntax_error", "broken"),
    ],
)
def test_a_call_that_never_ran_is_found_by_the_names_that_it_gave(
    queue_client, records, name, call, code, function
):
    result = queue_client.call(call | {"conversationId": name, "flowId": "f", "tags": {"t": True}})
    (job,) = records.find(conversation=name, flow="f", tags={"t": "true"})
    assert (job.id, job.error.code) == (result.id, code)
    assert (job.function and job.function.id) == function


def test_a_disabled_function_and_a_cancelled_call_are_recorded(served, queue_client, records, name):
    served.publish({"id": name, "name": name, "source": "return {}"})
    served.with_functions(lambda store: store.set_disabled(name, True))
    assert records.get(queue_client.call({"function": name}).id).error.code == "disabled"
    call_id = queue_client.submit(inline("await new Promise((done) => setTimeout(done, 50_000))"))
    queue_client.cancel(call_id)
    assert records.get(queue_client.result(call_id).id).error.code == "cancelled"


def test_a_secret_answer_is_neither_shown_nor_kept(queue_client, records):
    call = inline("console.log(await reply('Card?', {secret: true})); return {}")
    paused = queue_client.call(call)
    assert records.get(paused.id).result == paused.model_copy(update={"memory": None})
    resumed = queue_client.call(call | {"resume": {"memory": paused.memory, "text": SECRET}})
    job = records.get(resumed.id)
    assert (job.resumed, job.unreplayable) == (True, "its journal holds a secret answer")
    assert job.inputs.resume == {"text": "[secret]"}
    assert SECRET not in job.model_dump_json()


def test_odd_text_and_values_do_not_keep_a_call_from_ending(served, records, upstream, name):
    odd = "a\tb\nc\x00\x01 é😀 @ab %s"
    source = (
        "const odd = context.odd + '\\ud800'; console.log(odd); tag('own', odd);"
        f"await fetch('{upstream.url}/' + odd);"
        "throw new Error(odd)"
    )
    context = {"odd": odd, "large": 10**30, "lone": "\ud800"}
    for sent in (context, {"odd": odd}):
        call = inline(
            source, {"contextParameters": {"properties": {"odd": {}, "large": {}, "lone": {}}}}
        )
        call |= {"context": sent, "conversationId": odd, "flowId": odd, "tags": {name: odd}}
        result = wait_for(served.stock_queue().enqueue("flowcall.execute", call).return_value)
        job = records.find(conversation=odd, flow=odd, tags={name: odd})[0]
        assert (job.id, job.attempts, job.tags[name]) == (result["id"], 1, odd)
        assert records.get(job.id).result.to_wire() == result
    assert job.error.code == "exception", job.error


def test_a_repeat_adds_no_record_and_a_conflict_replaces_none(queue_client, records, name):
    call = inline("return {response: 1}", id=name, conversationId=name)
    for sent in (call, call, call | {"context": {"a": 1}}):
        queue_client.call(sent)
    conflict, first = records.find(conversation=name)
    assert (conflict.error.code, records.get(conflict.id).result.id) == ("id_conflict", name)
    assert records.get(name).cursor == first.cursor
    assert records.definition(name).source == "return {response: 1}"
