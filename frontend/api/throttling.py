from typing import Any

from django.core.cache import caches
from django.utils.connection import ConnectionProxy
from redis import RedisError
from rest_framework.request import Request
from rest_framework.throttling import UserRateThrottle


class RequestRate(UserRateThrottle):
    """Counted for each account, in the broker. Rows are still taken while the broker is down."""

    cache: Any = ConnectionProxy(caches, "rates")

    def allow_request(self, request: Request, view: Any) -> bool:
        try:
            return super().allow_request(request, view)
        except RedisError:
            return True
