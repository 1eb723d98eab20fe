import pytest

from projects.logs import imports


class PanicException(BaseException):
    """As PyO3 makes it."""


def test_a_panic_fails_its_job_at_the_first_try(tunnel, upload, monkeypatch):
    def panic(*_):
        raise PanicException("attempt to add with overflow")

    monkeypatch.setattr(imports, "import_log", panic)
    try:
        job = upload(tunnel, "Ring,Torque\n1,100\n")
    except PanicException:
        pytest.fail("The panic would have ended the worker.")
    assert (job.status, job.turn, job.crashes) == ("failed", 1, 0)
    assert "fault in Cutterhead" in job.message
