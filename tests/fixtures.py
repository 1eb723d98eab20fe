"""The standing cast: a project with an owner, an editor and a viewer, and an outsider."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile


@pytest.fixture
def cast_member(transactional_db):
    from projects.accounts import add_user

    return lambda name: add_user(f"{name}@example.org")


@pytest.fixture
def owner(cast_member):
    return cast_member("owner")


@pytest.fixture
def project(owner):
    from projects.accounts.members import add_project

    return add_project(owner, "Harbour link")


@pytest.fixture
def editor(cast_member, project):
    return project.memberships.create(user=cast_member("editor"), role="editor").user


@pytest.fixture
def viewer(cast_member, project):
    return project.memberships.create(user=cast_member("viewer"), role="viewer").user


@pytest.fixture
def outsider(cast_member):
    return cast_member("outsider")


@pytest.fixture
def tunnel(project):
    return project.tunnels.create(name="East drive")


@pytest.fixture
def work(transactional_db):
    """Do every queued job in this process, as a worker would."""
    from workers.jobs import runner

    def until_idle():
        while runner.work("short") or runner.work("long"):
            pass

    return until_idle


@pytest.fixture
def upload(work):
    """Import a file, and return the finished job."""
    from projects.logs import uploads

    def send(tunnel, content, name="log.csv", kind="file", **options):
        content = content.encode() if isinstance(content, str) else content
        job = uploads.receive(tunnel, SimpleUploadedFile(name, content), kind, None, **options)
        work()
        job.refresh_from_db()
        tunnel.refresh_from_db()
        return job

    return send


@pytest.fixture
def api():
    """An API client with a new token of this user."""
    from rest_framework.test import APIClient

    from projects.accounts import issue_token

    def client_of(user, **limits):
        client = APIClient()
        client.default_format = "json"
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {issue_token(user, 'Test', **limits)}")
        return client

    return client_of


@pytest.fixture
def drive():
    """A short simulated drive."""
    from projects.simulation.drive import simulate

    return simulate(rings=6, step=20)


@pytest.fixture
def logged(tunnel, upload, drive):
    """The tunnel, with that drive imported."""
    from workers.demo import log_csv

    assert upload(tunnel, log_csv(drive)).status == "succeeded"
    return tunnel


@pytest.fixture
def finished(work):
    """Start a run, see it through, and return it."""
    from workers.runs.start import start_run

    def run_of(tunnel, task="torque", **settings):
        run = start_run(tunnel, task, None, **settings)
        work()
        run.job.refresh_from_db()
        assert run.job.status == "succeeded", run.job.message
        return run

    return run_of


@pytest.fixture
def sweep(transactional_db):
    """What a worker does between jobs."""
    from projects.mail import delivery
    from workers.jobs import upkeep

    def sweep_and_mail():
        while upkeep.sweep():
            pass
        delivery.send_due()

    return sweep_and_mail


@pytest.fixture
def browse():
    """A client for pages, signed in as this user."""
    from django.test import Client

    def client_of(user):
        client = Client()
        client.force_login(user)
        return client

    return client_of
