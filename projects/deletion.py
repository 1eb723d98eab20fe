"""Deleting a tunnel or a project, which can be undone for 30 days."""

from datetime import timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone

from projects import audit, jobs
from projects.accounts import access
from projects.models import Job, Project, Role, Tunnel, User

KEPT = timedelta(days=30)

D = TypeVar("D", Project, Tunnel)


@transaction.atomic
def delete(record: Project | Tunnel, by: User) -> None:
    _mark(record, by, "Deleted")
    inside = {"tunnel" if isinstance(record, Tunnel) else "tunnel__project": record}
    # An accepted upload is still imported, so that undoing this loses nothing.
    runs = Job.objects.filter(queue=jobs.LONG, status__in=Job.OPEN, **inside)
    jobs.end(runs, Job.Status.CANCELLED, "Cancelled, as the tunnel was deleted.")


def deleted(model: type[D], user: User) -> QuerySet[D]:
    """Those that this user can restore."""
    gone: QuerySet[Any] = model.objects.filter(deleted_at__gt=timezone.now() - KEPT)
    if model is Project:
        return gone.filter(pk__in=access.projects_of(user, Role.OWNER, deleted=True))
    return gone.filter(project__in=access.projects_of(user, Role.OWNER))


@transaction.atomic
def restore(model: type[D], user: User, pk: int) -> D:
    if (record := deleted(model, user).filter(pk=pk).first()) is None:
        raise Http404(f"There is no such deleted {model._meta.verbose_name}.")
    _mark(record, user, "Restored")
    return record


def purge() -> None:
    for model in (Tunnel, Project):
        for record in model.objects.filter(deleted_at__lte=timezone.now() - KEPT):
            record.delete()


def _mark(record: Project | Tunnel, by: User, verb: str) -> None:
    record.deleted_at = timezone.now() if verb == "Deleted" else None
    record.save(update_fields=["deleted_at"])
    project = record.project_id if isinstance(record, Tunnel) else record.pk
    audit.record(project, by, f"{verb} the {record._meta.verbose_name} {record}")
