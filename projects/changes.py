"""Adding and changing a project's plain records, each with its checks and its trail."""

from operator import attrgetter
from typing import Any, cast

from django.db import transaction
from django.db.models import Model

from projects import audit, checks, jobs, retirement, second_bore
from projects.models import (
    Correction,
    Formula,
    GroundInterval,
    Job,
    Knowledge,
    Machine,
    Project,
    ReportComment,
    ReportSchedule,
    StopEntry,
    Summary,
    Threshold,
    Tunnel,
    User,
)

_SETTLED = (Formula, Threshold, ReportComment, ReportSchedule)


@transaction.atomic
def add[R: Model](record: R, by: User | None) -> R:
    checks.check(record)
    if isinstance(record, StopEntry) and (said := _just_said(record)):
        return cast(R, said)
    record.save()
    note(record, by, "Added")
    return record


def _just_said(entry: StopEntry) -> StopEntry | None:
    """Entries may overlap, so only the latest tells a request that is sent again."""
    words = attrgetter("start", "end", "cause_id", "remark")
    latest = entry.tunnel.stop_entries.filter(log=None).last()
    return latest if latest and words(latest) == words(entry) else None


@transaction.atomic
def change[R: Model](record: R, by: User, **values: Any) -> R:
    """Saves these fields alone, since an import may be changing a tunnel's others."""
    stored = type(record)._default_manager.get(pk=record.pk)
    changed = [name for name, value in values.items() if getattr(stored, name) != value]
    for name in changed:
        setattr(record, name, values[name])
    if changed:
        checks.check(record)
        # The check may settle other fields, such as a formula's unit.
        record.save(update_fields=None if isinstance(record, _SETTLED) else changed)
        note(record, by, f"Changed {', '.join(changed).replace('_', ' ')} of")
        _follow_up(record, changed, by)
    return record


def _follow_up(record: Model, changed: list[str], by: User) -> None:
    if isinstance(record, GroundInterval):
        retirement.labels_changed(record.tunnel, record.added_at)
    elif isinstance(record, Tunnel):
        if "chainage_offset" in changed:
            second_bore.take_profile(record)
        if "ground_scheme" in changed:
            retirement.labels_changed(record, record.created_at)
        if record.clock.keys() & changed and (record.rows_clock or record.logs.exists()):
            jobs.enqueue(record, Job.Kind.REREAD, by, as_set="daylight_saving" in changed)


def look_again(**tunnels: Any) -> None:
    """Have the next sweep go over these tunnels, though their rows have not changed."""
    Summary.objects.filter(**tunnels).update(
        watched_revision=0, standing={}, alerts_behind_from=None
    )


def note(record: Any, by: User | None, verb: str) -> None:
    """Puts a change in the trail, and has whatever rests on the record made again."""
    noun = record.noun if isinstance(record, Knowledge) else record._meta.verbose_name
    what = f"{verb} the {noun} {record}"
    if tunnel := getattr(record, "tunnel", None):
        audit.record(tunnel.project_id, by, f"{what} in {tunnel}")
        look_again(tunnel=tunnel)
    else:
        audit.record(record.pk if isinstance(record, Project) else record.project_id, by, what)
    if isinstance(record, Machine | Tunnel):
        look_again(**{"tunnel" if isinstance(record, Tunnel) else "tunnel__machine": record})
    if isinstance(record, Formula):
        record.tunnel.forget_names()
    if isinstance(record, Correction) and record.kind in (record.Kind.SET_ASIDE, record.Kind.KEEP):
        Summary.objects.filter(tunnel=tunnel).update(outlined={})
        retirement.refresh(record.tunnel)
