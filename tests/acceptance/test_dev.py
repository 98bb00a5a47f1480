"""`flowcall dev`, as an author uses it from two terminals."""

import json
import re
import socket

import httpx2
import psutil
import pytest

from tests.support.command_line import only_line
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

DEFINITION = """\
name: Greet
limits: {timeoutMs: 60000}
staticParameters: {properties: {name: {type: string, default: you}}}
sourceFile: greet.js
tests: [{name: runs}]
"""


@pytest.fixture
def home(tmp_path_factory):
    return {"data_dir": tmp_path_factory.mktemp("home"), "redis_url": "", "sandbox_processes": 1}


def wait_until_gone(processes):
    def is_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert len(processes) >= 3  # Redis, the worker and a sandbox
    wait_for(lambda: all(map(is_gone, processes)), "dev's processes to end")


def test_a_working_day(background, flowcall_here, home, tmp_path, upstream):
    def greeting(*options):
        return json.loads(flowcall_here("call", "greet", *options, "--json", **home).stdout)

    source, static = tmp_path / "greet.js", tmp_path / "static.yaml"
    source.write_text("return { response: `hello ${staticParameters.name}` };")
    static.write_text("shop: {name: Ada}")
    (tmp_path / "greet.yaml").write_text(DEFINITION)
    dev = background(
        "dev", "--port", "0", "--static", "static.yaml", allow_private="127.0.0.1", **home
    )
    shown = dict(re.findall(r"^(API|key) +(\S+)", dev.expect("Watching"), re.MULTILINE))

    def post(call, **query):
        headers = {"authorization": f"Bearer {shown['key']}"}
        with httpx2.Client(headers=headers, trust_env=False, timeout=90) as client:
            return client.post(f"{shown['API']}/v1/calls", json=call, params=query).json()

    assert post({"function": "greet", "id": "first", "flowId": "shop"})["response"] == "hello Ada"
    dev.expect("first")
    second = background("dev", "--port", "0", **home)
    second.expect(f"already running at {shown['API']}")

    source.write_text("return { response: (; };")
    assert "greet.js:1:" in dev.expect("greet stays as it was")
    (tmp_path / "greet.yaml").write_text("name: [")
    dev.expect("BROKEN")
    assert greeting()["response"] == "hello you"
    source.write_text("return { response: `hi ${staticParameters.name}` };")
    (tmp_path / "greet.yaml").write_text(DEFINITION)
    dev.expect("published greet@2")
    static.write_text("shop: {name: Bo}")
    dev.expect("shop: name")
    assert greeting("--flow", "shop")["response"] == "hi Bo"

    slow = {"name": "Slow", "source": "await fetch(staticParameters.url); return { response: 1 };"}
    slow |= {"limits": {"timeoutMs": 60_000}, "staticParameters": {"properties": {"url": {}}}}
    upstream.routes["/"] = lambda _: wait_for(lambda: "Stopping" in dev.output) and Answer()
    post({"function": slow, "id": "last", "staticParameters": {"url": upstream.url}}, wait=False)
    wait_for(lambda: upstream.seen)
    processes = psutil.Process(dev.process.pid).children(recursive=True)
    assert dev.interrupt() == 0
    wait_until_gone(processes)
    assert "Traceback" not in dev.output
    assert "No deployment" in only_line(flowcall_here("jobs", "list", **home), 2)

    again = background("dev", "--port", "0", **home)
    assert re.search(f"{shown['key']}.*unchanged greet", again.expect("Watching"), re.DOTALL)
    assert "hello Ada" in flowcall_here("jobs", "show", "first", **home).stdout
    assert flowcall_here("jobs", "show", "last", **home).stdout.startswith("ok")
    processes = psutil.Process(again.process.pid).children(recursive=True)
    again.process.kill()
    wait_until_gone(processes)


def test_a_taken_port_is_one_line(cli, home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("dev", "--port", taken.getsockname()[1], **home)
    assert "Choose another with --host or --port" in only_line(done, 2)
    assert not (home["data_dir"] / "dev/redis/redis.sock").exists()
