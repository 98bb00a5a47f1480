"""A private Redis, and real `flowcall worker` processes on it."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import aclosing, contextmanager
from pathlib import Path

import pytest

from tests.support.command_line import as_variables
from tests.support.forks import Fork
from tests.support.redis_search import read_everything
from tests.support.shared import ROOT
from tests.support.waiting import wait_for

KEY = "a key for tests that is long enough"


def inline(source, declare=None, **call):
    """A call of an inline function, with time to spare. Keys are written as on the wire."""
    function = {"name": "under test", "source": source, "limits": {"timeoutMs": 60_000}}
    return {"function": {**function, **(declare or {})}, **call}


class WorkerProcess:
    def __init__(self, command, environment, log_path):
        self.log_path = log_path
        with log_path.open("wb") as log:
            if command[0] == sys.executable:
                streams = os.devnull, log_path, log_path
                self.process = Fork(command[1:], environment, ROOT, streams)
            else:
                streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                self.process = subprocess.Popen(command, env=environment, cwd=ROOT, **streams)
        self.pid = self.process.pid

    def events(self, name, **fields):
        """The log's lines so far for this event, with these values."""
        lines = self.log_path.read_text().split("\n")[:-1]
        entries = [json.loads(line) for line in lines if line.startswith("{")]
        wanted = {"event": name, **fields}.items()
        return [entry for entry in entries if wanted <= entry.items()]

    def wait_for_events(self, name, count=1, **fields):
        """As `events`, once there are `count` or more.

        A worker logs a thing after it has done it, so a client may hold a call's result before the
        call's line is there. Use this wherever a test expects a line.
        """
        wait_for(lambda: len(self.events(name, **fields)) >= count, f'{count} of "{name}"')
        return self.events(name, **fields)

    def wait_until_started(self):
        wait_for(lambda: self.events("worker started") or self.process.poll() is not None)
        assert self.events("worker started"), self.log_path.read_text()
        return self

    @property
    def name(self):
        return self.events("worker started")[0]["name"]

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()


class Deployment:
    """One Redis (`server`, a LocalRedis; `redis`, a connection) and the workers started on it."""

    def __init__(self, server, folder):
        from flowcall.store.redis.connection import connect

        self.server = server
        self.url = server.url
        self.redis = connect(self.url)
        self.workers = []
        self._folder = Path(folder)

    def environment(self, **settings):
        """For a flowcall process. Settings go by their attribute names."""
        settings = {"redis_url": self.url, "key": KEY, "allow_private": "127.0.0.1", **settings}
        return {**os.environ, "FLOWCALL_LOG_FORMAT": "json", **as_variables(settings)}

    def settings(self, **settings):
        import flowcall

        return flowcall.Settings(**{"redis_url": self.url, "key": KEY, **settings})

    def start_worker(
        self,
        *,
        wait=True,
        launcher=("-m", "flowcall_cli", "worker"),
        python=sys.executable,
        **settings,
    ):
        worker = WorkerProcess(
            [python, *launcher],
            self.environment(**{"sandbox_processes": 1, **settings}),
            self._folder / f"worker-{len(self.workers)}.log",
        )
        self.workers.append(worker)
        return worker.wait_until_started() if wait else worker

    def client(self, **settings):
        import flowcall

        return flowcall.Client(settings=self.settings(**settings))

    def stock_queue(self, name="flowcall", serializer="json"):
        import redis
        import rq

        return rq.Queue(name, connection=redis.Redis.from_url(self.url), serializer=serializer)

    def stream(self, name):
        """The results in a replyTo stream."""
        entries = self.redis.xrange(f"flowcall:results:{name}")
        return [json.loads(fields[b"result"]) for _, fields in entries]

    def rq(self, *arguments):
        """What RQ's own command line prints."""
        command = [sys.executable, "-m", "rq.cli", *arguments, "--url", self.url]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def with_functions(self, use):
        """Runs `use(FunctionStore)`, a coroutine function, and returns its value."""
        from flowcall.store.registry.functions import FunctionStore

        return self._with_connection(lambda connection: use(FunctionStore(connection)))

    def with_projects(self, use):
        """Runs `use(ProjectStore)`, a coroutine function, and returns its value."""
        from flowcall.store.projects.store import ProjectStore

        return self._with_connection(lambda connection: use(ProjectStore(connection)))

    def add_project(self, project_id, **settings):
        """Makes a project. Settings are written as on the wire."""
        from flowcall.contract.projects import Project

        async def add(store):
            await store.create(Project.model_validate({"id": project_id, **settings}))
            await store.wait_for_workers(project_id, "flowcall")

        self.with_projects(add)

    def publish(self, definition, **conditions):
        from flowcall.contract.definition import parse_definition
        from flowcall.store.registry.publisher import NewFunction

        new = NewFunction(parse_definition(definition), **conditions)
        return self._publish(functions=[new]).functions[new.definition.id].version

    def save_connection(self, name, hosts, auth):
        """Stores a connection. Its credential is written as on the wire."""
        from flowcall.keyring import Keyring
        from flowcall.runtime.connections.model import Auth
        from flowcall.store.connections.store import ConnectionStore

        def save(connection):
            store = ConnectionStore(connection, Keyring([KEY]))
            return store.save(name, hosts, Auth.model_validate(auth), "test")

        self._with_connection(save)

    def set_static(self, flow_id, changes):
        return self._publish(static={flow_id: changes}).static[flow_id]

    def _publish(self, **parts):
        from flowcall.keyring import Keyring
        from flowcall.store.registry.publisher import Publisher

        def publish(connection):
            return Publisher(connection, Keyring([KEY]), self.settings()).publish(None, **parts)

        return self._with_connection(publish)

    def logs_after(self, call_id):
        """All that the workers have logged, once one has logged this call."""
        wait_for(lambda: any(worker.events("call", id=call_id) for worker in self.workers))
        return "".join(worker.log_path.read_text() for worker in self.workers)

    def wait_until_tidy(self):
        """Waits for the keys that outlast a call by a moment: its lane's, and `dequeued`.

        A heartbeat writes the latter if it comes between a take and its claim. The next drops it.
        """
        patterns = ("flowcall*:lane*", "flowcall*:dequeued:*")
        wait_for(lambda: not any(map(self.redis.keys, patterns)), "the queue's keys to be dropped")

    def everything_stored(self):
        """Each key's name and content, as text to search."""
        return repr(read_everything(self.redis))

    def _with_connection(self, use):
        from flowcall.store.redis.connection import connect_async

        async def run():
            async with aclosing(connect_async(self.url)) as connection:
                return await use(connection)

        return asyncio.run(run())


@contextmanager
def deploy(folder, **redis_options):
    from flowcall_cli.local.redis import LocalRedis

    with LocalRedis(Path(folder, "redis"), **redis_options) as server:
        deployment = Deployment(server, folder)
        try:
            yield deployment
        finally:
            for worker in deployment.workers:
                worker.kill()
            deployment.redis.close()


@pytest.fixture
def deployment(tmp_path):
    """An empty Redis of this test's own, with no worker yet."""
    with deploy(tmp_path) as own:
        yield own


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """A Redis with one worker that tests share: use ids of your own, and stop nothing."""
    with deploy(tmp_path_factory.mktemp("served")) as shared:
        shared.start_worker(lease=30)
        yield shared


@pytest.fixture(scope="session")
def queue_client(served):
    with served.client() as client:
        yield client
