"""Redis as a careful operator runs it: a master, a replica and a Sentinel."""

import contextlib
import subprocess
import time

import redis

from benchmarks.chaos.relay import Relay
from flowcall_cli.local.redis import LocalRedis, free_port

PATIENCE_SECONDS = 120
_NAME = "calls"
_NEVER_MS = 600_000


def wait_until(condition, what):
    """Returns once `condition()` holds. A Redis that cannot answer yet counts as not yet."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(redis.RedisError):
            if condition():
                return
        time.sleep(0.05)
    raise SystemExit(f"Gave up waiting for {what}.")


def ask(server):
    """A connection to one server, past the Sentinel."""
    return redis.Redis.from_url(server.url, socket_timeout=10)


def _is_replicated(master):
    return master.set("chaos", 1) and master.wait(1, 100)


class Servers:
    """`master` and `replica` change places at each failover. `url` leads through the Sentinel."""

    def __init__(self, stack, folder):
        self.master, self.replica = (
            stack.enter_context(LocalRedis(folder / name, durable=True, port=0)) for name in "ab"
        )
        self._link = stack.enter_context(Relay(self.master.port))
        self._follow(self.master.port)
        port, configuration = free_port(), folder / "sentinel.conf"
        configuration.write_text(
            f"bind 127.0.0.1\nport {port}\ndir {folder}\n"
            f"sentinel monitor {_NAME} 127.0.0.1 {self.master.port} 1\n"
            f"sentinel down-after-milliseconds {_NAME} {_NEVER_MS}\n"
            f"sentinel failover-timeout {_NAME} 5000\n"
        )
        command = ["redis-server", configuration, "--sentinel"]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        stack.callback(process.kill)
        self._sentinel = stack.enter_context(redis.Redis("127.0.0.1", port))
        wait_until(lambda: self._sentinel.sentinel_slaves(_NAME), "Sentinel to find the replica")
        self.url = f"redis+sentinel://127.0.0.1:{port}/{_NAME}/0"

    def restart(self, seconds):
        """Kills the master, and starts it again before Sentinel minds."""
        self.master.kill()
        time.sleep(seconds)
        self.master.start()
        self._follow(self.master.port)

    def route_through_link(self):
        """Has the replica follow through a link, which `fail_over` can then hold up."""
        self._link.target = self.master.port
        self._follow(self._link.port)

    def fail_over(self, lag_seconds, *, crash):
        """Has Sentinel promote the replica, which lacks all that was written for `lag_seconds`.

        Without a `crash`, the old master takes writes for a while longer, and then forgets them.
        """
        sentinel = self._sentinel
        # A call that was answered before the blow is not counted as having met it.
        with ask(self.master) as master:
            wait_until(lambda: _is_replicated(master), "the replica to catch up")
        self._link.flowing.clear()
        time.sleep(lag_seconds)
        if crash:
            self.master.kill()
            sentinel.sentinel_set(_NAME, "down-after-milliseconds", 500)

        def is_promoted():
            if sentinel.sentinel_master(_NAME)["port"] == self.replica.port:
                return True
            if not crash:
                sentinel.sentinel_failover(_NAME)  # refused while one is under way
            return False

        wait_until(is_promoted, "Sentinel to promote the replica")
        sentinel.sentinel_set(_NAME, "down-after-milliseconds", _NEVER_MS)
        self._link.cut()
        self.master, self.replica = self.replica, self.master
        if crash:
            self.replica.start()
        self._follow(self.master.port)

    @contextlib.contextmanager
    def full(self):
        """Puts the master over its `maxmemory`, by more than finished calls can give back."""
        with ask(self.master) as master:
            master.config_set("maxmemory", master.info("memory")["used_memory"] // 4)
            yield
            master.config_set("maxmemory", 0)

    def _follow(self, port):
        with ask(self.master) as master, ask(self.replica) as replica:
            wait_until(lambda: master.config_set("repl-diskless-sync-delay", 0), "the master")
            replica.replicaof("127.0.0.1", port)

            def has_caught_up():
                is_up = replica.info("replication")["master_link_status"] == "up"
                is_on_disk = not replica.info("persistence")["aof_rewrite_in_progress"]
                return is_up and is_on_disk and _is_replicated(master)

            wait_until(has_caught_up, "the replica to catch up")
