"""`GET /health/`: 200 when the database, the broker and a worker all answer, and 503 if not."""

from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from kombu.exceptions import OperationalError
from redis import RedisError

from cutterhead.celery import app


@login_not_required
def health(request: HttpRequest) -> JsonResponse:
    answers = {"database": False, "broker": False, "worker": False}
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
        answers["database"] = True
    except Error:
        pass
    try:
        with app.connection_for_write(connect_timeout=2) as broker:
            broker.ensure_connection(max_retries=0)
            answers["broker"] = True
            answers["worker"] = bool(app.control.ping(connection=broker, timeout=2, limit=1))
    except (OperationalError, RedisError):
        pass
    return JsonResponse(answers, status=200 if all(answers.values()) else 503)
