"""What is kept in the broker beside Celery's messages. All of it expires, and may be lost."""

from functools import cache

from django.conf import settings
from redis import Redis


@cache
def _client() -> Redis:
    address = settings.CELERY_BROKER_URL.replace("redis+socket://", "unix://")
    return Redis.from_url(address.replace("virtual_host=", "db="), socket_timeout=1)


def count(key: str, seconds: int) -> tuple[int, int]:
    """Add one to a count that lasts `seconds` from its first. Returns it, and the seconds left."""
    steps = _client().pipeline()
    steps.set(key, 0, ex=seconds, nx=True)
    steps.incr(key)
    steps.ttl(key)
    _, counted, left = steps.execute()
    return counted, left


def mark_served(queue: str, seconds: int) -> None:
    _client().set(f"served:{queue}", 1, ex=seconds)


def are_served(*queues: str) -> bool:
    return _client().exists(*(f"served:{queue}" for queue in queues)) == len(queues)
