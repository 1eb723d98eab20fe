"""Handing the outbox's mail to the mail server, and what to do when it will not take it."""

import logging
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import timedelta
from smtplib import SMTPDataError, SMTPRecipientsRefused, SMTPResponseException
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage, mailers
from django.db import transaction
from django.utils import timezone

from projects import accounts, audit
from projects.documents.files import TYPES
from projects.mail import outbox
from projects.models import Mail

TRIED_FOR = timedelta(days=1)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 900
# A server that hangs on one recipient holds one connection, and the others go on.
_CONNECTIONS = 4
# Longer than any attempt, so that only the mail of a worker that died is taken again.
_ATTEMPT = timedelta(minutes=3)

logger = logging.getLogger(__name__)


def send_due() -> None:
    under_way: dict[Future[None], Mail] = {}
    with ThreadPoolExecutor(_CONNECTIONS) as threads:
        while True:
            while len(under_way) < _CONNECTIONS and (mail := _claim()):
                under_way[threads.submit(_send, _message(mail))] = mail
            if not under_way:
                return
            for attempt in wait(under_way, timeout=1, return_when=FIRST_COMPLETED).done:
                _record(under_way.pop(attempt), attempt.exception())


@transaction.atomic
def _claim() -> Mail | None:
    """First attempts come before repeated ones."""
    free = outbox.due().select_for_update(skip_locked=True)
    if mail := free.order_by("attempts", "pk").first():
        mail.attempts, mail.due_at = mail.attempts + 1, timezone.now() + _ATTEMPT
        mail.save(update_fields=["attempts", "due_at"])
    return mail


def _message(mail: Mail) -> EmailMessage:
    link = settings.CUTTERHEAD_URL + (mail.path or accounts.password_path(mail.user))
    # The same in every attempt, so that a mailbox drops a copy whose receipt was lost.
    host = urlsplit(settings.CUTTERHEAD_URL).hostname
    headers = {"Message-ID": f"<{mail.pk}.{mail.created_at:%Y%m%d%H%M%S%f}@{host}>"}
    body = f"{mail.text}\n\n{link}\n"
    message = EmailMessage(f"[Cutterhead] {mail}", body, to=[mail.user.email], headers=headers)
    if report := mail.report:
        for kind, content_type in TYPES.items():
            name = f"report-{report.period}-{report.date}.{kind}"
            message.attach(name, bytes(getattr(report, kind)), content_type)
    return message


def _send(message: EmailMessage) -> None:
    server = mailers.default
    try:
        server.open()
        server.send_messages([message])
    finally:
        # A server that has taken the message may still fail to say goodbye.
        with suppress(OSError):
            server.close()


@transaction.atomic
def _record(mail: Mail, error: BaseException | None) -> None:
    stored = Mail.objects.filter(pk=mail.pk)
    if error is None:
        stored.update(status=Mail.Status.SENT, error="")
        return
    reason, permanent = _explain(error)
    logger.warning("Mail was not delivered. %s", reason, extra={"mail": mail.pk})
    if permanent or timezone.now() - mail.created_at > TRIED_FOR:
        if stored.update(status=Mail.Status.FAILED, error=reason) and mail.project_id:
            audit.note(mail.project_id, f"Could not mail “{mail}” to {mail.user}. {reason}")
    else:
        pause = min(_FIRST_PAUSE_SECONDS * 2 ** (mail.attempts - 1), _LONGEST_PAUSE_SECONDS)
        stored.update(error=reason, due_at=timezone.now() + timedelta(seconds=pause))


def _explain(error: BaseException) -> tuple[str, bool]:
    """The reason, and whether it is final. A refused sign-in or sender can still be mended."""
    if isinstance(error, SMTPRecipientsRefused):
        [(code, reply)] = error.recipients.values()
    elif isinstance(error, SMTPResponseException):
        code, reply = error.smtp_code, error.smtp_error  # type: ignore[assignment]
    else:
        return f"The mail server could not be reached, or did not answer: {error}.", False
    words = ascii(reply).removeprefix("b")[1:-1][:300]
    permanent = code >= 500 and isinstance(error, SMTPRecipientsRefused | SMTPDataError)
    return f"The mail server answered: {code} {words}", permanent
