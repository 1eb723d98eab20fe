"""Adding, changing and removing a project's plain records, each with its checks and its trail."""

from typing import Any, TypeVar

from django.db import transaction

from projects import audit, jobs
from projects.errors import Refusal
from projects.models import GroundInterval, Job, Machine, Project, Summary, Threshold, Tunnel, User

Record = Project | Machine | Tunnel | Threshold | GroundInterval
R = TypeVar("R", bound=Record)


@transaction.atomic
def add(record: R, by: User) -> R:
    _check(record)
    record.save()
    _note(record, by, "Added")
    return record


@transaction.atomic
def change(record: R, by: User, **values: Any) -> R:
    """Saves these fields alone, since an import may be changing a tunnel's others."""
    stored = type(record)._default_manager.get(pk=record.pk)
    changed = [name for name, value in values.items() if getattr(stored, name) != value]
    for name in changed:
        setattr(record, name, values[name])
    if changed:
        _check(record)
        record.save(update_fields=changed)
        _note(record, by, f"Changed {', '.join(changed).replace('_', ' ')} of")
    if isinstance(record, Tunnel) and "time_zone" in changed and record.logs.exists():
        jobs.enqueue(record, Job.Kind.REREAD, by)
    return record


@transaction.atomic
def remove(record: Machine | Threshold | GroundInterval, by: User) -> None:
    _note(record, by, "Removed")
    record.delete()


def look_again(**tunnels: Any) -> None:
    """Have the next sweep check these tunnels for alerts, though their rows have not changed."""
    Summary.objects.filter(**tunnels).update(watched_revision=0)


def _note(record: Record, by: User, verb: str) -> None:
    what = f"{verb} the {record._meta.verbose_name} {record}"
    if isinstance(record, Project):
        audit.record(record.pk, by, what)
    elif isinstance(record, Machine | Tunnel):
        audit.record(record.project_id, by, what)
        look_again(**{"tunnel" if isinstance(record, Tunnel) else "tunnel__machine": record})
    else:
        audit.record(record.tunnel.project_id, by, f"{what} in {record.tunnel}")
        look_again(tunnel=record.tunnel)


def _check(record: Record) -> None:
    if isinstance(record, Tunnel):
        if record.machine and record.machine.project_id != record.project_id:
            raise Refusal("The machine belongs to another project.")
        start, finish = record.planned_start, record.planned_finish
        if start and finish and finish < start:
            raise Refusal("The planned finish is before the planned start.")
        if any(day and not 1950 <= day.year <= 2200 for day in (start, finish)):
            raise Refusal("Planned dates must be between 1950 and 2200.")
    elif isinstance(record, Threshold):
        if record.above is None and record.below is None:
            raise Refusal("Give a limit to stay above, to stay below, or both.")
        if record.above is not None and record.below is not None and record.below > record.above:
            raise Refusal("Every reading would raise this alert. Swap the two limits.")
        if record.column not in record.tunnel.columns:
            raise Refusal(f"This tunnel has no column called {record.column}.")
    elif isinstance(record, GroundInterval):
        record.start, record.end = sorted([record.start, record.end])
