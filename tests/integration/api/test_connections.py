"""Clients that go quiet, crawl or come in crowds cost the API and the metrics port little."""

import contextlib
import json
import select
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.http import KEYS, ok, problem, serve_api
from tests.support.queue import deploy, inline
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

HEALTH = b"GET /healthz HTTP/1.1\r\nhost: x\r\n\r\n"
HALF = b"GET /healthz HTTP/1.1\r\nx: "
KEY = f"authorization: Bearer {KEYS['admin']}\r\n".encode()
ME = b"GET /v1/me HTTP/1.1\r\n" + KEY + b"\r\n"
TAIL = b"GET /v1/jobs/tail HTTP/1.1\r\n" + KEY + b"\r\n"
POST = b"POST /v1/calls HTTP/1.1\r\ncontent-length: 1000000\r\n"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with (
        deploy(tmp_path_factory.mktemp("impatient")) as deployment,
        serve_api(deployment, start_worker=True, client_timeout=0.5, metrics_port=0) as api,
    ):
        yield api


@pytest.fixture
def dial():
    """Opens a socket to an API or a port, and sends something. The test's end closes it."""
    with contextlib.ExitStack() as stack:

        def connect(to, sent=b""):
            port = to if isinstance(to, int) else urlsplit(to.url).port
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), 30))
            connection.sendall(sent)
            return connection

        yield connect


def metrics_port(worker):
    return worker.events("worker started")[0]["metrics_port"]


def status(connection):
    """Reads one answer, whose body is JSON, and gives its status."""
    answer = b""
    while not answer.endswith(b"}"):
        part = connection.recv(65536)
        assert part, answer
        answer += part
    return int(answer.split()[1])


def is_closed(connection, dribble=b""):
    try:
        connection.sendall(dribble)
        while select.select([connection], [], [], 0)[0]:
            if not connection.recv(65536):
                return True
    except ConnectionError:
        return True
    return False


def outlast_the_timeout(api, dial):
    silent = dial(api)
    wait_for(lambda: is_closed(silent))


@pytest.mark.parametrize(
    ("sent", "dribble"),
    [
        pytest.param(b"", b"", id="nothing"),
        pytest.param(HALF, b"", id="half the headers"),
        pytest.param(HALF, b"a", id="dribbled headers"),
        pytest.param(HEALTH + HALF, b"", id="half a second request"),
        pytest.param(HEALTH, b"\r\n", id="empty lines after a request"),
        pytest.param(POST + b"\r\n", b"", id="the stalled body of a refused request"),
        pytest.param(POST + b"\r\n", b" ", id="the dribbled body of a refused request"),
    ],
)
@pytest.mark.parametrize("server", ["api", "metrics"])
def test_a_request_that_never_arrives_loses_its_connection(impatient, dial, server, sent, dribble):
    to = impatient if server == "api" else metrics_port(impatient.deployment.workers[0])
    connection = dial(to, sent)
    wait_for(lambda: is_closed(connection, dribble))


@pytest.mark.parametrize("sent", [HALF, POST + KEY + b"\r\n{"], ids=["headers", "body"])
def test_a_stalled_request_is_told_why(impatient, dial, sent):
    connection = dial(impatient, ME)
    assert status(connection) == 200
    connection.sendall(sent)
    head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert (head.split()[1], json.loads(body)["code"]) == (b"408", "slow_request")


@pytest.mark.parametrize("requests", [90, 5000])
def test_a_client_that_never_reads_is_dropped(impatient, dial, requests):
    connection = dial(impatient, HEALTH)
    assert status(connection) == 200
    own_end = connection.getsockname()
    with contextlib.suppress(ConnectionError):
        connection.sendall(b"GET /openapi.json HTTP/1.1\r\n\r\n" * requests)
    server = psutil.Process(impatient.server.pid)
    wait_for(lambda: all(each.raddr != own_end for each in server.net_connections()))
    ok(impatient.anonymous.get("/healthz"))
    assert "Traceback" not in impatient.server.log_path.read_text()


def test_what_is_rightly_quiet_is_left_alone(impatient, dial, upstream):
    released = Event()
    upstream.routes["/"] = lambda _: released.wait(60) and Answer()
    source = f"await fetch('{upstream.url}/'); return {{response: 'late'}}"
    impatient.deployment.publish({**inline(source)["function"], "id": "slow"})
    rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "slow"}}
    accept = {"accept": "application/json, text/event-stream"}
    kept_alive, tail = dial(impatient, HEALTH), dial(impatient, TAIL)
    refused = dial(impatient, b"POST /v1/calls HTTP/1.1\r\ncontent-length: 2\r\n\r\n")
    assert status(refused) == 401
    refused.sendall(b"{}")
    assert status(kept_alive) == 200
    with ThreadPoolExecutor() as pool:
        call = pool.submit(impatient.engine.post, "/v1/calls", json={"function": "slow"})
        mcp = pool.submit(impatient.admin.post, "/mcp", json=rpc, headers=accept)
        try:
            wait_for(lambda: len(upstream.seen) == 2)
            outlast_the_timeout(impatient, dial)
        finally:
            released.set()
    assert ok(call.result())["response"] == "late"
    assert "late" in mcp.result().text
    assert any(b'"slow"' in line for line in tail.makefile("rb"))
    for connection in (kept_alive, refused):
        connection.sendall(HEALTH)
        assert status(connection) == 200


@pytest.mark.parametrize("hard_limit", [256, 4096])
def test_more_silent_sockets_than_open_files_stop_nobody(deployment, dial, tmp_path, hard_limit):
    python = tmp_path / "python"
    limits = f"ulimit -Sn 256; ulimit -Hn {hard_limit}"
    python.write_text(f'#!/bin/sh\n{limits}\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o700)
    with serve_api(deployment, python=str(python), client_timeout="1h") as api:
        known = dial(api, ME)
        assert status(known) == 200
        crowd = [dial(api, HALF * (number % 2)) for number in range(300)]
        ok(api.anonymous.get("/healthz"))
        ok(api.oncall.get("/v1/jobs"))
        known.sendall(ME)
        assert status(known) == 200
        assert is_closed(crowd[0]) == (hard_limit == 256)  # else the API raised its own limit
        assert not is_closed(crowd[-1])


def test_callers_with_keys_leave_room_for_a_probe(deployment, dial):
    with serve_api(deployment, max_connections=10) as api:
        idle = dial(api, ME)
        assert status(idle) == 200
        tails = []
        for _ in range(9):
            tails.append(dial(api, TAIL))
            assert tails[-1].recv(12).endswith(b"200")
        wait_for(lambda: is_closed(idle))
        assert problem(api.engine.get("/v1/me"), 503)["code"] == "too_many_connections"
        ok(api.anonymous.get("/healthz"))
        assert not any(map(is_closed, tails))
        api.server.wait_for_events("connections shed")
        tails[0].close()
        wait_for(lambda: api.engine.get("/v1/me").status_code == 200)


def test_a_crowd_on_the_metrics_port_takes_few_of_a_workers_files(deployment, dial):
    port = metrics_port(deployment.start_worker(metrics_port=0, client_timeout="1h"))
    crowd = [dial(port) for _ in range(150)]
    assert dial(port, b"GET /metrics HTTP/1.1\r\n\r\n").recv(12).endswith(b"200")
    wait_for(lambda: sum(not is_closed(one) for one in crowd) < 100)
