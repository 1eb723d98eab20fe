"""Removing anything that a user sent or typed, which can be undone for 30 days."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone

from projects import changes, checks, jobs, retirement, sharing
from projects.accounts import access
from projects.errors import Refusal
from projects.formulas.columns import check_unused
from projects.logs import uploads
from projects.models import (
    Cause,
    Formula,
    GroundInterval,
    Job,
    Knowledge,
    Log,
    Machine,
    Project,
    Role,
    Share,
    StopEntry,
    Tunnel,
    User,
)
from projects.models.removable import Removable
from projects.stops import causes

KEPT = timedelta(days=30)
# Who may remove each kind of record, and restore it.
ROLES: dict[Any, Role] = {
    **dict.fromkeys(Removable.__subclasses__(), Role.EDITOR),
    Knowledge: Role.OWNER,
    Tunnel: Role.OWNER,
    Project: Role.OWNER,
}
_FROM_FILES: tuple[Any, ...] = (GroundInterval, StopEntry)

Record = Removable | Tunnel | Project


@transaction.atomic
def delete(record: Record, by: User) -> None:
    """A log's rows take a while to remove, so that is left to a job, as is restoring them."""
    now = timezone.now()
    match record:
        case Log():
            uploads.start_removal(record, by)
            return
        case Tunnel() | Project():
            for given in _shares(record).filter(withdrawn_at=None):
                sharing.withdraw(given, by, now)
            # An accepted upload is still imported, so that undoing this loses nothing.
            runs = record.jobs.filter(queue=jobs.LONG, status__in=Job.OPEN)
            jobs.end(runs, Job.Status.CANCELLED, "Cancelled, as the tunnel was deleted.")
        case Machine():
            changes.look_again(tunnel__machine=record)
            record.former_tunnels = list(record.tunnels.values_list("pk", flat=True))
            record.save(update_fields=["former_tunnels"])
            record.tunnels.update(machine=None)
        case Formula():
            check_unused(record.tunnel, record.name)
        case GroundInterval():
            retirement.labels_changed(record.tunnel, record.added_at)
        case Cause() if record.code in causes.AUTOMATIC:
            raise Refusal(
                f"Cutterhead gives stops the cause “{record}” by itself. You can rename it."
            )
        case Cause() if record.children.exists():
            raise Refusal(f"“{record}” has causes under it. Move or remove those first.")
        case Cause() if record.entries.exists() or record.rules.exists():
            raise Refusal(f"Stops have the cause “{record}”. You can rename it, or move it.")
        case Knowledge() if record.run_id:
            raise Refusal("Only imported knowledge can be removed. The rest goes with its tunnel.")
        case Knowledge() if record.shares.exists():
            raise Refusal("This has been shared, so it stays on record. Withdraw its shares.")
    mark(record, now)
    changes.note(record, by, "Deleted" if isinstance(record, Tunnel | Project) else "Removed")


def deleted[R: Record](model: type[R], user: User) -> QuerySet[R]:
    """Those that this user can restore, the latest first."""
    gone = _all(model).filter(deleted_at__gt=timezone.now() - KEPT).order_by("-deleted_at")
    if model is Project:
        return gone.filter(pk__in=access.projects_of(user, Role.OWNER, deleted=True))
    if model is Tunnel:
        return gone.filter(project__in=access.projects_of(user, Role.OWNER))
    if model in _FROM_FILES:
        # Those of a removed file come back with the file.
        gone = gone.filter(log__deleted_at=None)
    return access.visible(gone, user, ROLES[model])


def find[R: Record](model: type[R], user: User, pk: int) -> R:
    if (record := deleted(model, user).filter(pk=pk).first()) is None:
        raise Http404(f"There is no such deleted {model._meta.verbose_name}.")
    return record


@transaction.atomic
def restore(record: Record, by: User) -> None:
    match record:
        case Log():
            uploads.start_restoring(record, by)
            return
        case Tunnel() | Project():
            for given in _shares(record).filter(withdrawn_at=record.deleted_at):
                sharing.renew(given, by)
        case Machine():
            without = Tunnel.objects.filter(pk__in=record.former_tunnels, machine=None)
            without.update(machine=record)
        case _:
            checks.check(record)
    mark(record, None)
    changes.note(record, by, "Restored")


def mark(record: Record, deleted_at: datetime | None) -> None:
    if isinstance(record, Log):
        # Those that were removed one by one have another time, and stay removed.
        for model in _FROM_FILES:
            _all(model).filter(log=record, deleted_at=record.deleted_at).update(
                deleted_at=deleted_at
            )
    record.deleted_at = deleted_at
    record.save(update_fields=["deleted_at"])


def purge() -> None:
    for model in ROLES:
        _all(model).filter(deleted_at__lte=timezone.now() - KEPT).delete()


def _all[R: Record](model: type[R]) -> QuerySet[R]:
    return QuerySet(model)


def _shares(giver: Tunnel | Project) -> QuerySet[Share]:
    if isinstance(giver, Tunnel):
        return Share.objects.filter(knowledge__source=giver)
    return Share.objects.filter(knowledge__project=giver)
