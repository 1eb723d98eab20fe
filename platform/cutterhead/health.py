"""`GET /health/`: 200 when the database and the broker answer, and both queues have a worker."""

from contextlib import suppress

from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse
from redis import RedisError

from projects import broker, jobs, sql


@login_not_required
def health(request: HttpRequest) -> JsonResponse:
    answers = {"database": False, "broker": False, "worker": False}
    with suppress(Error):
        sql.execute("SELECT 1", [])
        answers["database"] = True
    with suppress(RedisError):
        answers |= {"broker": True, "worker": broker.are_served(jobs.SHORT, jobs.LONG)}
    return JsonResponse(answers, status=200 if all(answers.values()) else 503)
