"""A tunnel's jobs, and the progress of one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from frontend.pages.base import (
    button,
    paged,
    show,
    tunnel_of,
    user_of,
)
from projects import jobs
from projects.accounts import access
from projects.models import Job, Role, Task
from workers.runs import findings


@require_safe
def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    whole = tunnel.jobs.filter(parent=None).select_related("run", "log", "created_by")
    return show(
        request,
        "tunnel/jobs.html",
        tunnel,
        "jobs",
        page=paged(request, whole.defer("log__report", "log__mapping")),
    )


@require_safe
def job(request: HttpRequest, pk: int) -> HttpResponse:
    """The progress bar, which asks for itself until the job has ended."""
    user = user_of(request)
    found = access.fetch(Job.objects.select_related("tunnel", "run"), user, pk)
    if not found.is_open:
        return HttpResponseClientRefresh()
    run = getattr(found, "run", None)
    context = {
        "job": found,
        "may_edit": access.may(user, found.project_id or 0, Role.EDITOR),
        "leaderboard": findings.leaderboard(run) if run and run.task == Task.GROUND else None,
    }
    return render(request, "parts/job.html", context)


@button
def cancel(request: HttpRequest, pk: int) -> None:
    user = user_of(request)
    jobs.cancel(access.fetch(Job.objects.filter(parent=None), user, pk, Role.EDITOR), user)
