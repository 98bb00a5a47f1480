"""More workers on one queue, and more queues on more Redis servers."""

import flowcall
from tests.support.queue import deploy, inline

# So that the outcome does not depend on the machine's speed, a pause never ends by the clock.
PATIENT_WORKER = """
from flowcall.worker.worker import run_worker
from flowcall.logs import configure_logging
from flowcall.runtime.execution import compiler
from flowcall.sandbox.host import crowding
from flowcall.settings import load_settings
crowding._PAUSE_SECONDS = crowding._PATIENCE_SECONDS = compiler._USUAL_SECONDS = 600
configure_logging(load_settings())
run_worker(load_settings())
"""


def test_a_worker_leaves_long_computations_in_the_queue_for_others(deployment):
    call = inline("for (;;);", {"limits": {"timeoutMs": 3000, "cpuMs": 10_000}})
    with deployment.client() as client:
        for _ in range(60):
            client.submit(call)
    worker = deployment.start_worker(lease=30, launcher=("-c", PATIENT_WORKER))
    worker.wait_for_events("call")
    assert deployment.redis.llen("rq:queue:flowcall") >= 40
    assert worker.events("call")[0]["code"] == "timeout"


def test_back_pressure_counts_sandbox_processes_and_not_the_hosts_cores(deployment):
    large_host = "import os; os.cpu_count = lambda: 64\nos.sched_getaffinity = lambda _: {0}"
    call = inline("for (;;);", {"limits": {"timeoutMs": 3000, "cpuMs": 10_000}})
    with deployment.client() as client:
        for _ in range(60):
            client.submit(call)
    launcher = ("-c", large_host + PATIENT_WORKER)
    worker = deployment.start_worker(lease=30, launcher=launcher, sandbox_processes="")
    worker.wait_for_events("call")
    assert deployment.redis.llen("rq:queue:flowcall") >= 40


def test_each_group_of_flows_can_have_a_redis_and_queue_of_its_own(tmp_path):
    function = {
        "id": "desk",
        "name": "Desk",
        "staticParameters": {"properties": {"desk": {"type": "string"}}},
        "source": "return { response: staticParameters.desk };",
    }
    with deploy(tmp_path / "a") as billing, deploy(tmp_path / "b") as booking:
        groups = {"billing": billing, "booking": booking}
        for flow, group in groups.items():
            group.start_worker(queue=flow, lease=30)
            group.publish(function)
            group.set_static(flow, {"desk": f"the {flow} desk"})
        for flow, group in groups.items():
            with flowcall.Client(group.url, queue=flow) as client:
                result = client.call({"id": "same", "function": "desk", "flowId": flow})
            assert result.response == f"the {flow} desk"
            assert group.redis.zcard(f"rq:finished:{flow}") == 1
