from datetime import timedelta

from django.utils import timezone

from projects import jobs
from projects.models import Job, Tunnel


def test_a_scheduled_job_waits_for_its_time_and_fires_once(owner, tunnel, sweep, work):
    Tunnel.objects.update(deleted_at=timezone.now() - timedelta(days=31))
    sweep()
    sweep()
    work()
    job = Job.objects.get()
    assert (job.status, job.tunnel, Tunnel.objects.count()) == ("queued", None, 1)
    assert job.due_at - timezone.now() <= timedelta(hours=1)

    # As after a stop of three days.
    Job.objects.update(due_at=job.due_at - timedelta(days=3))
    work()
    work()
    job.refresh_from_db()
    assert (job.status, job.turn, Tunnel.objects.count()) == ("succeeded", 1, 0)


def test_a_job_for_later_holds_up_no_import(tunnel, upload):
    jobs.schedule(Job.Kind.REREAD, timezone.now() + timedelta(days=1), tunnel)
    assert upload(tunnel, "Ring,Torque\n1,100\n").status == "succeeded"


def test_a_job_is_seen_by_its_project_alone(api, owner, outsider, project):
    later = timezone.now() + timedelta(days=1)
    theirs = jobs.schedule(Job.Kind.PURGE, later, project)
    jobs.schedule(Job.Kind.PURGE, later)
    seen = [api(user).get("/api/v1/jobs/").json()["results"] for user in (owner, outsider)]
    assert [[job["id"] for job in each] for each in seen] == [[theirs.pk], []]
