"""Job records, the change log and erasure, over HTTP."""

import json
from datetime import UTC, datetime, timedelta, timezone

import pytest

from tests.support.http import ok, problem
from tests.support.queue import inline
from tests.support.upstream import Upstream

PAY = {
    "name": "Jobs pay",
    "limits": {"timeoutMs": 60_000},
    "parameters": {"properties": {"url": {"type": "string"}}},
    "emittedEvents": ["Paid"],
    "source": """const answer = await fetch(parameters.url);
        console.log(`The bank said ${answer.status}`);
        if (!answer.ok) throw new Error("declined");
        return { event: "Paid" };""",
}
OURS = ("tag", "suite=jobs")


@pytest.fixture(scope="module", autouse=True)
def bank(api):
    """Leaves the jobs j1 to j4, and gives the upstream's host."""
    with Upstream() as upstream:

        def pay(name, status, **call):
            call = {"function": "jobs_pay", "id": name, **call}
            call["parameters"] = {"url": f"{upstream.url}/?status={status}"}
            call["tags"] = {"suite": "jobs", **call.get("tags", {})}
            ok(api.engine.post("/v1/calls", json=call))

        api.deployment.publish(PAY)
        pay("j1", 200, conversationId="jobs é/1", flowId="jobs-flow")
        pay("j2", 503, conversationId="jobs é/1", tags={"query": "a=b"})
        api.deployment.publish({**PAY, "description": "second"})
        pay("j3", 404)
        pay("j4", 0, function=inline("return { response: 4 };")["function"])
        return upstream.url.removeprefix("http://")


def ids(api, *query):
    return " ".join(
        job["id"] for job in ok(api.oncall.get("/v1/jobs", params=[OURS, *query]))["jobs"]
    )


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("function", "jobs_pay", "j3 j2 j1"),
        ("version", 2, "j3"),
        ("status", "ok", "j4 j1"),
        ("code", "exception", "j3 j2"),
        ("event", "Paid", "j1"),
        ("flow", "jobs-flow", "j1"),
        ("conversation", "jobs é/1", "j2 j1"),
        ("tag", "query=a=b", "j2"),
        ("host", "127.0.0.1", "j3 j2 j1"),
        ("host", "bank.test", ""),
        ("upstreamStatus", 404, "j3"),
        ("upstreamStatus", "5xx", "j2"),
        ("text", "BANK said 503", "j2"),
        ("test", True, ""),
        ("since", "1h", "j4 j3 j2 j1"),
        ("until", "1h", ""),
        ("since", "0001-01-02", "j4 j3 j2 j1"),
    ],
)
def test_each_filter(api, name, value, expected):
    assert ids(api, (name, value)) == expected
    summary = ok(api.oncall.get("/v1/jobs/summary", params=[OURS, (name, value)]))
    assert summary["count"] == len(expected.split())


def test_a_time_as_people_paste_it(api):
    ended = datetime.fromisoformat(ok(api.oncall.get("/v1/jobs/j3"))["endedAt"])
    east = ended.astimezone(timezone(timedelta(hours=2))).isoformat()
    for text in (east, east.replace("+", " "), str(ended.replace(tzinfo=None))):
        assert (ids(api, ("since", text)), ids(api, ("until", text))) == ("j4 j3", "j2 j1")


@pytest.mark.parametrize("path", ["", "/summary", "/tail"])
@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("functon=pay", 'did you mean "function"'),
        ("status=failed", "'error'"),
        ("since=02:10", "such as 15m"),
        ("since=999999999999d", "such as 15m"),
        ("tag=vip", "name=value"),
        ("tag=a=1&tag=a=2", "one value"),
        ("conversation=", "at least 1"),
        ("code=timeout&code=exception", "code: may be given only once"),
    ],
)
def test_a_bad_filter_is_refused_and_never_ignored(api, path, query, said):
    assert said in problem(api.oncall.get(f"/v1/jobs{path}?{query}"), 422)["detail"]


def test_pages_follow_one_another(api):
    first = ok(api.oncall.get("/v1/jobs", params=[OURS, ("limit", 3)]))
    rest = ok(api.oncall.get("/v1/jobs", params=[OURS, ("cursor", first["next"])]))
    assert [job["id"] for job in first["jobs"] + rest["jobs"]] == ["j4", "j3", "j2", "j1"]
    assert rest["next"] is None
    for path in ("jobs?cursor=x", "jobs/tail?after=x", "changes?cursor=x"):
        assert problem(api.oncall.get(f"/v1/{path}"), 422)["code"] == "invalid_cursor"


def test_the_summary_names_the_upstream_and_its_status(api, bank):
    summary = ok(api.oncall.get("/v1/jobs/summary", params=[OURS, ("buckets", 5)]))
    failing = {(each["host"], each["status"]) for each in summary["upstreams"] if each["errors"]}
    assert failing == {(bank, "503"), (bank, "404")}
    assert sum(bucket["errors"] for bucket in summary["buckets"]) == summary["errors"] == 2


def test_a_job_shows_its_requests_and_the_failing_line(api, bank):
    job = ok(api.oncall.get("/v1/jobs/j2"))
    assert [(each["host"], each["status"]) for each in job["requests"]] == [(bank, 503)]
    assert "declined" in job["source"]["lines"][job["error"]["line"] - job["source"]["firstLine"]]
    assert "description" not in ok(api.oncall.get("/v1/jobs/j2/definition"))
    assert ok(api.oncall.get("/v1/jobs/j3/definition"))["description"] == "second"
    assert ok(api.oncall.get("/v1/jobs/j4/definition"))["source"] == "return { response: 4 };"
    problem(api.oncall.get("/v1/jobs/never-ran"), 404)


def events(response):
    """Each event's fields. Only a line feed ends a line: data may hold U+2028."""
    unread = b""
    for chunk in response.iter_bytes():
        *blocks, unread = (unread + chunk).split(b"\n\n")
        for block in blocks:
            fields = dict(line.split(": ", 1) for line in block.decode().split("\n"))
            if "id" in fields:
                yield fields


def test_the_tail_follows_and_goes_on_where_it_stopped(api):
    def fail(name, message="no"):
        call = inline(f"throw new Error({json.dumps(message)})", id=name, conversationId="tailed")
        ok(api.engine.post("/v1/calls", json=call))

    url, forged = "/v1/jobs/tail?conversation=tailed", "x\n\ndata: {}\r\u2028"
    fail("t0")
    with api.oncall.stream("GET", url) as tail:
        stream = events(tail)
        next(stream)
        ok(api.engine.post("/v1/calls", json=inline("")))
        fail("t1", forged)
        first = next(stream)
    job = json.loads(first["data"])
    assert (job["id"], job["error"]["message"], job["cursor"]) == ("t1", forged, first["id"])
    fail("t2")
    for query, headers in [(f"&after={first['id']}", {}), ("", {"Last-Event-ID": first["id"]})]:
        with api.oncall.stream("GET", url + query, headers=headers) as tail:
            stream = events(tail)
            assert next(stream)["id"] == first["id"]
            assert json.loads(next(stream)["data"])["id"] == "t2"


def test_an_erasure_is_counted_and_logged_without_its_subject(api):
    began = datetime.now(UTC).isoformat()
    ok(api.engine.post("/v1/calls", json=inline("", id="e1", tags={"phone": "+15550100"})))
    erasure = {"tag": {"name": "phone", "value": "+15550100"}}
    assert ok(api.oncall.post("/v1/erasures", json=erasure))["records"] == 1
    assert ok(api.oncall.post("/v1/erasures", json=erasure))["records"] == 0
    problem(api.oncall.get("/v1/jobs/e1"), 404)
    page = ok(api.oncall.get("/v1/changes", params={"since": began, "limit": 1}))
    rest = ok(api.author.get("/v1/changes", params={"since": began, "cursor": page["next"]}))
    who = ok(api.oncall.get("/v1/me"))["name"]
    changes = page["changes"] + rest["changes"]
    assert [(each["who"], each["detail"]["records"]) for each in changes] == [(who, 0), (who, 1)]
    assert "5550100" not in json.dumps(changes)


@pytest.mark.parametrize(
    "erasure",
    [{}, {"conversationId": ""}, {"conversationId": "c", "tag": {"name": "a", "value": "b"}}],
)
def test_an_erasure_names_exactly_one_subject(api, erasure):
    problem(api.oncall.post("/v1/erasures", json=erasure), 422)


def test_the_overview_shows_the_worker(api):
    overview = ok(api.oncall.get("/v1/queues"))
    assert [worker["pid"] for worker in overview["workers"]] == [api.deployment.workers[0].pid]
    assert [(each["name"], each["workers"]) for each in overview["queues"]] == [("flowcall", 1)]
