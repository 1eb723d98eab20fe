"""Calls to the API, and what their failures mean."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

_BUSY = (429, 502, 503, 504)
_POLL_SECONDS = 0.3


class CutterheadError(Exception):
    """`status` and `code` are the server's, or 0 and empty where it gave no answer."""

    def __init__(
        self, message: str, status: int = 0, code: str = "", wait: float | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.wait = status, code, wait


class Refused(CutterheadError):
    """Something is wrong with what was sent, so sending it again will not help."""


class Unavailable(CutterheadError):
    """The server is out of reach or busy. `wait` is its Retry-After, in seconds."""


class Connection:
    """Waits for a busy server for up to `patience` seconds a call."""

    def __init__(self, url: str, token: str, patience: float) -> None:
        self._patience = patience
        self._http = httpx.Client(
            base_url=f"{url.rstrip('/')}/api/v1/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(120, connect=10),
        )

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                answer = self._http.request(method, path, **options)
            except httpx.RequestError as error:
                raise Unavailable(f"No answer from {self._http.base_url}: {error!r}") from error
            if answer.is_success:
                return answer
            failure = _failure(answer)
            wait = 1 if failure.wait is None else failure.wait
            if answer.status_code not in _BUSY or time.monotonic() + wait >= deadline:
                raise failure
            time.sleep(wait)

    def call(self, method: str, path: str, **options: Any) -> Any:
        try:
            return self.request(method, path, **options).json()
        except ValueError as error:
            # A proxy's sign-in page must not pass for the server's receipt.
            raise Unavailable(
                f"{self._http.base_url} did not answer as Cutterhead does."
            ) from error

    def finished(self, job: int) -> dict[str, Any] | None:
        """The job once it has succeeded, and None while it is open."""
        found: dict[str, Any] = self.call("GET", f"jobs/{job}/")
        if found["status"] in ("failed", "cancelled"):
            raise Refused(found["message"], code=found["status"])
        return found if found["status"] == "succeeded" else None

    def wait_for(self, job: int) -> dict[str, Any]:
        while (found := self.finished(job)) is None:
            time.sleep(_POLL_SECONDS)
        return found


def _failure(answer: httpx.Response) -> CutterheadError:
    status, said = answer.status_code, {}
    with suppress(ValueError, TypeError):
        said = dict(answer.json())
    code, detail = said.get("code", ""), said.get("detail", f"{status} {answer.reason_phrase}")
    if status == 413 or code == "refused" or "fields" in said:
        return Refused(detail, status, code)
    kind = Unavailable if status in _BUSY else CutterheadError
    return kind(detail, status, code, _retry_after(answer.headers.get("Retry-After", "")))


def _retry_after(header: str) -> float | None:
    if header.isdecimal():
        return float(header)
    try:
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return None
