import socket

import psutil
import pytest
from redis import Redis

from flowcall.exceptions import ConfigurationError, RedisUnavailableError
from flowcall_cli.local.redis import LocalRedis


@pytest.mark.parametrize("name", ["a b#?", "long" * 40])
def test_durable_data_outlives_a_kill(tmp_path, name):
    with LocalRedis(tmp_path / name, durable=True) as server:
        with Redis.from_url(server.url) as connection:
            connection.set("paid", "once")
        server.kill()
        server.start()
        with Redis.from_url(server.url) as connection:
            assert connection.get("paid") == b"once"
        process = psutil.Process(server.pid)
    assert not process.is_running()


def test_a_folder_in_use_is_refused(tmp_path):
    with LocalRedis(tmp_path, port=0) as first:
        with pytest.raises(ConfigurationError, match=f"process {first.pid}"):
            LocalRedis(tmp_path).start()
        with Redis.from_url(first.url) as connection:
            assert connection.ping()


def test_a_port_in_use_gives_redis_s_own_reason(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = LocalRedis(tmp_path, port=taken.getsockname()[1])
        with pytest.raises(RedisUnavailableError, match="already in use"):
            server.start()
