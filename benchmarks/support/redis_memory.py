"""How much of Redis's memory is data."""

import time

from redis import Redis


def stored_bytes(redis: Redis) -> int:
    """Without what it had at its start, and without the buffers of clients and of the AOF."""
    while (used := redis.info("memory"))["lazyfree_pending_objects"]:
        time.sleep(0.01)
    others = ("used_memory_startup", "mem_clients_normal", "mem_aof_buffer")
    return used["used_memory"] - sum(used[name] for name in others)


def expire_now(redis: Redis, *patterns: str) -> None:
    """Removes keys that would expire by themselves."""
    for pattern in patterns:
        if keys := redis.keys(pattern):
            redis.delete(*keys)
