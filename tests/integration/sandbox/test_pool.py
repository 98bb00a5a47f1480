"""How the pool starts, replaces and ends its processes."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from flowcall.exceptions import ConfigurationError, SandboxLostError
from flowcall.sandbox.host import backstop
from flowcall.sandbox.host import pool as pool_module
from flowcall.sandbox.wire import MAX_NOTE_BYTES, MB, Kind, pack
from tests.support.sandbox import command_with, evaluate
from tests.support.waiting import freeze, until


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_killed_process_is_replaced_and_only_running_steps_are_suspects(start_pool):
    pool = await start_pool()
    idle, running = await pool.open(memory_mb=32), await pool.open(memory_mb=32)
    await evaluate(idle)
    step = asyncio.create_task(evaluate(running, "for (;;) {}"))
    await asyncio.sleep(0)
    os.kill(pool.pids[0], signal.SIGKILL)
    with pytest.raises(SandboxLostError) as lost:
        await step
    assert lost.value.suspect
    with pytest.raises(SandboxLostError) as lost:
        await evaluate(idle)
    assert not lost.value.suspect
    assert await evaluate(await pool.open(memory_mb=32), "out = 1") == 1
    assert pool.restarts == 1


async def test_a_process_that_stops_answering_is_replaced(start_pool, monkeypatch):
    pool = await start_pool()
    freeze(pool.pids[0])
    with monkeypatch.context() as patch:
        patch.setattr(backstop, "SILENT_CHECKS", 5)
        with pytest.raises(SandboxLostError, match="stopped answering"):
            await evaluate(await pool.open(memory_mb=32))
    assert await evaluate(await pool.open(memory_mb=32), "out = 1") == 1


async def test_a_full_process_finishes_its_calls_but_takes_no_more(start_pool, monkeypatch):
    pool = await start_pool()
    [full] = pool.pids
    monkeypatch.setattr(backstop, "FULL_BYTES", psutil.Process(full).memory_info().rss + 100 * MB)
    large = await pool.open(memory_mb=512)
    await evaluate(large, "kept = new Uint8Array(150e6).fill(1)")
    await until(lambda: pool.restarts == 1)
    other = await pool.open(memory_mb=32)
    assert await evaluate(large, "out = kept[0]") == 1
    large.close()
    await until(lambda: is_gone(full))
    assert await evaluate(other, "out = 2") == 2


async def test_lone_processes_are_bounded_and_end_with_their_isolate(start_pool, monkeypatch):
    monkeypatch.setattr(pool_module, "MAX_LONE_PROCESSES", 1)
    pool = await start_pool()
    given_up = asyncio.create_task(pool.open(memory_mb=32, alone=True))
    await until(lambda: len(pool.pids) == 2)
    given_up.cancel()  # must give its place back
    first = await pool.open(memory_mb=32, alone=True)
    second = asyncio.create_task(pool.open(memory_mb=32, alone=True))
    await evaluate(first)
    await asyncio.sleep(0.1)
    assert len(pool.pids) == 2
    first.close()
    (await second).close()
    await until(lambda: len(pool.pids) == 1)
    assert pool.restarts == 0


async def test_hundreds_of_isolates_wait_in_little_memory_and_leave_no_thread(start_pool):
    pool = await start_pool()
    child = psutil.Process(pool.pids[0])
    before = child.memory_info().rss
    isolates = [await pool.open(memory_mb=128) for _ in range(256)]
    await asyncio.gather(*(evaluate(each, f"out = {n}") for n, each in enumerate(isolates)))
    assert child.memory_info().rss - before < 256 * MB
    assert await asyncio.gather(*map(evaluate, isolates)) == list(range(256))
    for isolate in isolates:
        isolate.close()
    await until(lambda: child.num_threads() < 16)


async def test_closing_the_pool_ends_its_steps_and_processes(start_pool):
    pool = await start_pool(processes=2)
    pids = pool.pids
    step = asyncio.create_task(evaluate(await pool.open(memory_mb=32), "for (;;) {}"))
    await asyncio.sleep(0)
    await pool.close()
    assert [is_gone(pid) for pid in pids] == [True, True]
    for ended in (step, pool.open(memory_mb=32), pool.open(memory_mb=32, alone=True)):
        with pytest.raises(SandboxLostError):
            await ended
    assert pool.pids == []


async def test_a_process_that_cannot_start_says_why(start_pool):
    with pytest.raises(ConfigurationError, match="No module named 'missing'"):
        await start_pool("import missing", processes=2)


@pytest.mark.parametrize(
    "frames",
    [
        pack(Kind.OUTPUT, 2, b"1"),
        pack(Kind.OUTPUT, 1, b"1", cpu_ms=float("nan")),
        pack(Kind.OUTPUT, 1)[:-4] + b"\xff" * 4,
        pack(Kind.READY, 1, b"{}"),
        b"\xee" + pack(Kind.OUTPUT, 1)[1:],
        None,
    ],
    ids=["another's isolate", "NaN", "4 GB", "second greeting", "unknown kind", "endless notes"],
)
async def test_a_process_that_breaks_the_protocol_is_ended(start_pool, frames):
    flood = f"pack(Kind.NOTES, 1, b'x' * {MAX_NOTE_BYTES // 2}) * 3"
    pool = await start_pool(
        "from flowcall.sandbox.child import main as child; from flowcall.sandbox.wire import Kind, pack\n"
        f"child.Child._receive = lambda self, _: self.send({repr(frames) if frames else flood})"
    )
    with pytest.raises(SandboxLostError, match="broke the protocol"):
        await evaluate(await pool.open(memory_mb=32))


HOST = """
import asyncio, json, signal, sys
from flowcall.sandbox.host import pool as module
module.child_command = lambda alone: json.loads(sys.argv[1])
signal.signal(signal.SIGINT, lambda *_: None)
async def main():
    pool = module.SandboxPool(processes=1)
    await pool.start()
    spinner = await pool.open(memory_mb=32)
    step = asyncio.create_task(spinner.step([b'"for (;;) {}"'], cpu_ms=1e9))
    while True:
        await (await pool.open(memory_mb=32)).step([], cpu_ms=1e9)
        print(*pool.pids, flush=True)
        sys.stdin.readline()
asyncio.run(main())
"""


@pytest.mark.parametrize("frozen", [False, True], ids=["spinning", "frozen"])
async def test_a_process_ignores_ctrl_c_but_never_outlives_its_host(eval_kernel, frozen):
    if frozen and sys.platform != "linux":
        pytest.skip("only Linux kills a child for its parent")
    command = json.dumps(command_with(eval_kernel)(alone=False))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    host = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HOST, command, process_group=0, **pipes
    )
    try:
        child = int(await host.stdout.readline())
        os.killpg(host.pid, signal.SIGINT)
        host.stdin.write(b"\n")
        assert int(await host.stdout.readline()) == child
        if frozen:
            os.kill(child, signal.SIGSTOP)
    finally:
        host.kill()
        await host.wait()
    await until(lambda: is_gone(child))
