from typing import Any

from redis import RedisError
from rest_framework.request import Request
from rest_framework.throttling import UserRateThrottle

from projects import broker


class RequestRate(UserRateThrottle):
    """Counted for each account, in the broker. Rows are still taken while the broker is down.

    DRF's own count rewrites a list of every recent request, so a busy account would slow itself.
    """

    def allow_request(self, request: Request, view: Any) -> bool:
        assert self.num_requests is not None
        assert self.duration is not None
        try:
            counted, self.left = broker.count(str(self.get_cache_key(request, view)), self.duration)
        except RedisError:
            return True
        return counted <= self.num_requests

    def wait(self) -> float:
        return max(self.left, 1)
