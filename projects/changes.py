"""Adding and changing a project's plain records, each with its checks and its trail."""

from typing import Any

from django.db import transaction

from projects import audit, jobs, retirement
from projects.errors import Refusal
from projects.models import (
    GroundInterval,
    Job,
    Knowledge,
    Machine,
    Project,
    Summary,
    Threshold,
    Tunnel,
    User,
)

Record = Project | Machine | Tunnel | Threshold | GroundInterval


@transaction.atomic
def add[R: Record](record: R, by: User) -> R:
    _check(record)
    record.save()
    note(record, by, "Added")
    return record


@transaction.atomic
def change[R: Record](record: R, by: User, **values: Any) -> R:
    """Saves these fields alone, since an import may be changing a tunnel's others."""
    stored = type(record)._default_manager.get(pk=record.pk)
    changed = [name for name, value in values.items() if getattr(stored, name) != value]
    for name in changed:
        setattr(record, name, values[name])
    if changed:
        _check(record)
        record.save(update_fields=changed)
        note(record, by, f"Changed {', '.join(changed).replace('_', ' ')} of")
        _follow_up(record, changed, by)
    return record


def _follow_up(record: Record, changed: list[str], by: User) -> None:
    if isinstance(record, GroundInterval):
        retirement.labels_changed(record.tunnel, record.added_at)
    elif isinstance(record, Tunnel):
        if "ground_scheme" in changed:
            retirement.labels_changed(record, record.created_at)
        if record.clock.keys() & changed and (record.rows_clock or record.logs.exists()):
            jobs.enqueue(record, Job.Kind.REREAD, by, as_set="daylight_saving" in changed)


def stop_daylight_saving(tunnel: Tunnel) -> None:
    """Later rows are read on standard time at once, and earlier ones by `clocks.reread`."""
    tunnel.rows_clock = (tunnel.rows_clock or tunnel.clock) | {"daylight_saving": False}
    tunnel.daylight_saving = False
    tunnel.save(update_fields=["daylight_saving", "rows_clock"])
    audit.note(
        tunnel.project_id,
        f"Turned daylight saving off for {tunnel}, as it has rows in the hour that the clocks skip",
    )


def look_again(**tunnels: Any) -> None:
    """Have the next sweep check these tunnels for alerts, though their rows have not changed."""
    Summary.objects.filter(**tunnels).update(watched_revision=0)


def note(record: Record | Knowledge, by: User, verb: str) -> None:
    noun = record.noun if isinstance(record, Knowledge) else record._meta.verbose_name
    what = f"{verb} the {noun} {record}"
    if isinstance(record, Threshold | GroundInterval):
        audit.record(record.tunnel.project_id, by, f"{what} in {record.tunnel}")
        look_again(tunnel=record.tunnel)
    else:
        audit.record(record.pk if isinstance(record, Project) else record.project_id, by, what)
    if isinstance(record, Machine | Tunnel):
        look_again(**{"tunnel" if isinstance(record, Tunnel) else "tunnel__machine": record})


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
