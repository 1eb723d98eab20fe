"""What holds for every request: its size, the content security policy, and how faults are told."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import (
    DisallowedHost,
    RequestDataTooBig,
    TooManyFieldsSent,
    TooManyFilesSent,
)
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django_htmx.http import HttpResponseClientRefresh

from frontend import bodies
from projects.errors import Busy, NotReady, OverQuota, Refusal
from projects.faults import DISK_FULL, check_room, is_disk_full, panics_as_errors

POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self'",
        # Plotly adds two style elements: an empty one for its rules, and one for its maps.
        "style-src 'self' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
        " 'sha256-+T/hjl2XrgJTzSRmeB5fsPRFBPiVBrjXputZE8EKXwg='",
        # It also sets style attributes, which can neither run script nor select other elements.
        "style-src-attr 'unsafe-inline'",
        "img-src 'self' data: blob:",
        "connect-src 'self'",
        "form-action 'self'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
    ]
)
RETRY_SECONDS = 5

logger = logging.getLogger(__name__)


class Guards:
    def __init__(self, respond: Callable[[HttpRequest], HttpResponse]) -> None:
        self.respond = respond

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with panics_as_errors():
            response = self._refuse_by_size(request) or self.respond(request)
        # A part of a page is only ever redirected to sign in, which takes the whole window.
        if response.status_code == 302 and "HX-Request" in request.headers:
            response = HttpResponseClientRefresh()
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if is_disk_full(error):
            logger.error("The disk is full", exc_info=error)
            return failure(request, 507, "disk_full", DISK_FULL)
        if isinstance(error, OperationalError | InterfaceError):
            logger.error("The database failed: %s", error)
            return failure(request, 503, "busy", "The database did not answer. Try again shortly.")
        if isinstance(error, OverQuota):
            return failure(request, 507, "quota", str(error))
        if isinstance(error, Busy):
            return failure(request, 503, "busy", str(error))
        if isinstance(error, NotReady):
            return failure(request, 409, "not_ready", str(error))
        if isinstance(error, Refusal):
            return failure(request, 400, "refused", str(error))
        return None

    def _refuse_by_size(self, request: HttpRequest) -> HttpResponse | None:
        """Judged by the header, before any of the body is read."""
        if (size := bodies.stated_bytes(request.META)) > bodies.most_bytes(request.META):
            return _too_large(request)
        try:
            if bodies.holds_files(request.META):
                # An upload is on disk twice for a moment: as it arrived, and in the database.
                check_room(2 * size)
        except OSError as error:
            return self.process_exception(request, error)
        return None


def failure(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse:
    """Made without the database, which may be the cause."""
    response: HttpResponse
    if request.path.startswith("/api/"):
        response = JsonResponse({"code": code, "detail": detail}, status=status)
    else:
        response = HttpResponse(render_to_string("failure.html", {"detail": detail}), status=status)
    if status == 503:
        response["Retry-After"] = RETRY_SECONDS
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return _too_large(request)
    match exception:
        case TooManyFilesSent():
            most = settings.DATA_UPLOAD_MAX_NUMBER_FILES
            detail = (
                f"One upload may have {most} files. Put them in a zip, or send fewer at a time."
            )
        case TooManyFieldsSent():
            detail = "The form has too many fields. Send fewer at a time."
        case DisallowedHost():
            detail = "This server does not go by that name. Its operator sets ALLOWED_HOSTS."
        case _:
            detail = "The request cannot be read. Send it again."
    return failure(request, 400, "invalid", detail)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, 403, "permission_denied", str(exception))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "There is nothing here, or it belongs to a project that you are not a member of."
    return failure(request, 404, "not_found", detail)


def fault(request: HttpRequest) -> HttpResponse:
    detail = "This failed through a fault in Cutterhead. The details are in the server's log."
    return failure(request, 500, "fault", detail)


def _too_large(request: HttpRequest) -> HttpResponse:
    megabytes = bodies.most_bytes(request.META) >> 20
    detail = (
        "One upload may have 2 GB. Send smaller files, or fewer at a time."
        if bodies.holds_files(request.META)
        else f"A request may have {megabytes} MB. Send fewer rows at a time, or upload a file."
    )
    return failure(request, 413, "too_large", detail)
