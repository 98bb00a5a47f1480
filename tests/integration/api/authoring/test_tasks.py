"""Authors' tasks when workers are missing or die, and when a task is not the API's."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from flowcall.authoring.tasks.models import Check
from flowcall.authoring.tasks.seal import seal_task
from flowcall.keyring import Keyring
from tests.support.authoring import Function, new_id, written
from tests.support.http import ok, problem, serve_api
from tests.support.queue import KEY, deploy
from tests.support.upstream import Answer
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def _unstaffed(tmp_path_factory):
    with deploy(tmp_path_factory.mktemp("tasks")) as deployment, serve_api(deployment) as api:
        yield api


@pytest.fixture
def unstaffed(_unstaffed):
    """An API with no worker."""
    yield _unstaffed
    for worker in _unstaffed.deployment.workers:
        worker.kill()
    _unstaffed.deployment.redis.flushall()


def test_with_no_worker_a_draft_is_kept_and_nothing_hangs_or_runs_in_the_api(unstaffed):
    function = Function(unstaffed, "return {")
    assert [found["code"] for found in function.saved["problems"]] == ["unchecked"]
    assert function.read()["definition"]["source"] == "return {"
    for action in ("check", "test", "publish"):
        refusal = problem(function.post(action), 503)
        assert refusal["code"] == "no_worker"
        assert "flowcall worker" in refusal["detail"]
    assert psutil.Process(unstaffed.server.pid).children() == []
    assert unstaffed.deployment.redis.llen("rq:queue:flowcall") == 0


def test_a_task_that_a_killed_worker_never_took_is_withdrawn(unstaffed, upstream):
    function = Function(unstaffed, f"await fetch('{upstream.url}', {{ method: 'POST' }});")
    unstaffed.deployment.start_worker().kill()
    assert problem(function.post("test", parameters={}), 503)["code"] == "no_worker"
    unstaffed.deployment.start_worker()
    assert ok(function.post("check"))["problems"] == []
    assert upstream.seen == []


def test_a_live_run_whose_worker_dies_goes_on_and_pays_once(unstaffed, upstream):
    died = threading.Event()
    upstream.routes["/slow"] = lambda _: died.wait(60) and Answer("done")
    source = f"""
    await fetch("{upstream.url}/pay", {{ method: "POST" }});
    await fetch("{upstream.url}/slow", {{ method: "PUT", headers: {{ "idempotency-key": "k" }} }});
    """
    function = Function(unstaffed, source)
    workers = [unstaffed.deployment.start_worker(wait=False, lease=2) for _ in range(2)]
    by_name = {worker.wait_until_started().name: worker for worker in workers}
    redis = unstaffed.deployment.redis
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(function.test, parameters={})
        wait_for(lambda: len(upstream.seen) >= 2)
        [key] = redis.keys("flowcall:running:*")
        by_name[redis.hget(key, "worker").decode()].kill()
        died.set()
    assert running.result()["result"]["status"] == "ok"
    assert [request.path for request in upstream.seen].count("/pay") == 1


@pytest.mark.parametrize(
    ("key", "sealed_for"), [("another key that is long enough", None), (KEY, "another-task")]
)
def test_a_worker_does_only_tasks_sealed_for_their_id_with_its_key(api, key, sealed_for):
    task_id = new_id()
    sealed = seal_task(Keyring([key]), sealed_for or task_id, Check(definition=written("")))
    with api.deployment.client() as client:
        error = client.call({**sealed, "id": task_id}).error
    assert error.code == "invalid_call"
    assert "FLOWCALL_KEY" in error.message


def test_a_test_runs_inputs_and_answer_are_never_in_redis_in_clear(api):
    marker = new_id("marker")
    definition = written(
        "return { response: context }", contextParameters={"properties": {"a": {}}}
    )
    run = Function(api).test(definition=definition, context={"a": marker})
    assert run["result"]["response"] == {"a": marker}
    assert marker not in api.deployment.everything_stored()
    assert api.deployment.redis.keys("flowcall:task-answer:*") == []
