"""`GET /health/`: 200 when the database and the broker answer, and both queues have a worker."""

from contextlib import suppress

from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.utils.log import log_response
from redis import RedisError

from projects import jobs, sql
from projects.jobs import broker


@login_not_required
def health(request: HttpRequest) -> JsonResponse:
    answers = {"database": False, "broker": False, "worker": False}
    with suppress(Error):
        sql.execute("SELECT 1", [])
        answers["database"] = True
    with suppress(RedisError):
        answers |= {"broker": True, "worker": broker.are_served(jobs.SHORT, jobs.LONG)}
    if not (missing := [name for name, answered in answers.items() if not answered]):
        return JsonResponse(answers)
    response = JsonResponse(answers, status=503)
    # Django would log an error, though every start passes through this state.
    log_response("No answer from: %s", ", ".join(missing), response=response, level="warning")
    return response
