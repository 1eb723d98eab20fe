"""A job ends, with its reason, whatever becomes of its worker, the broker or the disk."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from celery import current_app
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.db.models.functions import Now

from projects import jobs
from projects.accounts import members
from projects.faults import DISK_FULL
from projects.jobs import leases
from projects.logs import store, uploads
from projects.models import Job
from tests.launch.watching import eventually
from workers.jobs import imports, runner

LOG = b"time,torque\n2026-01-01 00:00:00,1000\n2026-01-01 00:00:10,1100\n"


def queue_import(tunnel):
    return uploads.receive(tunnel, SimpleUploadedFile("log.csv", LOG), "file", None)


def status(job):
    job.refresh_from_db()
    return job.status


@contextmanager
def other_worker():
    """Calls functions on a connection of its own, and dies at the end."""
    with ThreadPoolExecutor(1) as thread:
        try:
            yield lambda function, *arguments: thread.submit(function, *arguments).result()
        finally:
            thread.submit(lambda: connection.close()).result()


def die_holding(queue):
    with other_worker() as worker:
        job = worker(jobs.claim, queue)
    eventually(lambda: not leases.is_held(job.pk, job.turn))


def test_a_study_s_part_waits_for_a_usual_place_that_is_about_to_be_free(tunnel):
    study = jobs.enqueue(tunnel, Job.Kind.RUN, None)
    study.waits_for.add(part := jobs.enqueue(tunnel, Job.Kind.TUNE, None, parent=study))
    assert jobs.claim("long", spare=True) is None
    with other_worker() as worker:
        assert worker(jobs.claim, "long") == part


def test_a_job_stays_with_a_living_worker_and_leaves_a_dead_one_at_once(tunnel, work):
    job = queue_import(tunnel)
    with other_worker() as worker:
        claimed = worker(jobs.claim, "short")
        jobs.rescue()
        assert status(job) == "running"
        assert jobs.claim("short") is None
    eventually(lambda: not leases.is_held(job.pk, claimed.turn))
    jobs.rescue()
    assert status(job) == "queued"
    work()
    assert status(job) == "succeeded"


def test_a_frozen_worker_loses_its_job_and_its_hold_on_the_tunnel(tunnel, work):
    job = queue_import(tunnel)
    with other_worker() as worker:
        claimed = worker(jobs.claim, "short")
        worker(transaction.set_autocommit, False)
        worker(store.lock, tunnel)
        Job.objects.update(heartbeat_at=Now() - 2 * jobs.SILENCE)
        jobs.rescue()
        assert status(job) == "queued"
        work()
        assert status(job) == "succeeded"
        assert not jobs.held(claimed).exists()


def test_a_job_that_keeps_killing_its_worker_fails_alone(tunnel, work):
    deadly, sound = queue_import(tunnel), queue_import(tunnel)
    for _ in range(jobs.MAX_CRASHES):
        assert status(deadly) == "queued"
        die_holding("short")
        jobs.rescue()
    work()
    assert (status(deadly), status(sound)) == ("failed", "succeeded")
    assert "stopped 5 times" in deadly.message


def fill_the_database():
    with connection.cursor() as cursor:
        cursor.execute("DO $$ BEGIN RAISE disk_full; END $$")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(lambda: np.empty(2**55), "ran out of memory"), (fill_the_database, DISK_FULL)],
    ids=["memory", "disk"],
)
def test_a_job_that_runs_out_fails_once_and_changes_nothing(
    tunnel, upload, monkeypatch, fault, reason
):
    with monkeypatch.context() as patch:
        patch.setattr(imports.summaries, "update", lambda *_: fault())
        job = upload(tunnel, LOG)
    assert (job.status, job.turn, tunnel.row_count) == ("failed", 1, 0)
    assert reason in job.message
    assert upload(tunnel, LOG).status == "succeeded"
    assert tunnel.row_count == 2


def test_work_is_refused_short_of_a_full_disk(tunnel, owner, api, work, monkeypatch):
    job, client = queue_import(tunnel), api(owner)
    nearly_full = shutil.disk_usage("/")._replace(total=10**11, free=10**7)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: nearly_full)
    address = f"/api/v1/tunnels/{tunnel.pk}/"
    answers = [
        client.post(f"{address}logs/", {"file": SimpleUploadedFile("a.csv", LOG)}, "multipart"),
        client.post(f"{address}rows/", {"rows": [{"time": "2026-01-01 00:00:00", "torque": 1}]}),
    ]
    assert [(a.status_code, a.json()["detail"]) for a in answers] == [(507, DISK_FULL)] * 2
    work()
    assert (status(job), job.message) == ("failed", DISK_FULL)
    assert client.get(address).status_code == 200


def test_a_free_worker_goes_to_the_project_with_least_under_way(tunnel, outsider):
    rival = members.add_project(outsider, "Rival").tunnels.create(name="West drive")
    first, _, later = (jobs.enqueue(each, Job.Kind.RUN, None) for each in (tunnel, tunnel, rival))
    with other_worker() as worker:
        assert [worker(jobs.claim, "long") for _ in range(2)] == [first, later]


def test_calls_to_busy_workers_do_not_pile_up(running_servers):
    for _ in range(3 * jobs.MOST_MESSAGES):
        jobs.send("take_job", "unattended", "unattended")
    with current_app.connection_for_write() as broker:
        assert broker.default_channel.queue_purge("unattended") == jobs.MOST_MESSAGES


def test_a_finished_job_leaves_no_lease_behind(tunnel):
    job = queue_import(tunnel)
    assert runner.work("short")
    assert status(job) == "succeeded"
    assert not leases.is_held(job.pk, job.turn)
