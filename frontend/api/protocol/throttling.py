from typing import Any

from redis import RedisError
from rest_framework.request import Request
from rest_framework.throttling import UserRateThrottle

from projects.jobs import broker


class RequestRate(UserRateThrottle):
    """Counted for each account, in the broker. Rows are still taken while the broker is down.

    DRF's own count rewrites a list of every recent request, so a busy account would slow itself.
    """

    num_requests: int
    duration: int

    def allow_request(self, request: Request, view: Any) -> bool:
        try:
            counted, self.left = broker.count(str(self.get_cache_key(request, view)), self.duration)
        except RedisError:
            return True
        return counted <= self.num_requests

    def wait(self) -> float:
        return max(self.left, 1)
