"""What a typed record must satisfy, beyond the limits of its fields."""

import re

from django.db.models import Model

from projects import ground
from projects.alerts import limits
from projects.claims import rates
from projects.documents.periods import Covered
from projects.drive import site
from projects.drive.calendar import check_days
from projects.errors import Refusal
from projects.formulas import columns as formulas
from projects.models import (
    CalendarPeriod,
    Cause,
    CauseRule,
    ContractRate,
    Correction,
    Figure,
    Formula,
    GroundEvent,
    GroundInterval,
    Milestone,
    Plan,
    ReportComment,
    ReportSchedule,
    StopEntry,
    Threshold,
    Tunnel,
)
from projects.planning import plans
from projects.reading.limits import MAX_NAME
from projects.stops.causes import MOST_CAUSES

MOST_TAGS, MOST_RING_COLUMNS = 20_000, 30
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def check(record: Model) -> None:
    """Ends that are the wrong way round are swapped."""
    match record:
        case Tunnel():
            _tunnel(record)
        case Threshold():
            limits.check(record)
        case Formula():
            formulas.check(record)
        case GroundInterval() | GroundEvent():
            record.start, record.end = sorted([record.start, record.end])
            if isinstance(record, GroundInterval):
                ground.check_axis(record.tunnel, record.axis)
                ground.keep_scheme(record.tunnel, [record.spelling], instead_of=record.pk)
        case Correction():
            _correction(record)
        case Cause():
            _cause(record)
        case StopEntry() | CauseRule():
            _stop(record)
        case ContractRate():
            rates.check(record)
        case ReportComment():
            calendar = site.calendar(record.tunnel)
            covered = Covered.of(calendar, record.period, record.date, record.shift)
            record.date, record.shift = covered.date, covered.shift
        case ReportSchedule():
            _schedule(record)
        case Milestone():
            _milestone(record)
        case Plan():
            check_days(record.start)
            plans.check(record)
        case CalendarPeriod():
            check_days(record.first, record.last)
            record.first, record.last = sorted([record.first, record.last])


def _tunnel(tunnel: Tunnel) -> None:
    if tunnel.machine and tunnel.machine.project_id != tunnel.project_id:
        raise Refusal("The machine belongs to another project.")
    if tunnel.like and tunnel.like.project_id != tunnel.project_id:
        raise Refusal(
            "A tunnel can only be like one of its own project. To start from another project's, "
            "have its owner share the whole model."
        )
    if tunnel.chainage_offset is not None and not tunnel.like and not tunnel.pk:
        raise Refusal("A chainage offset is from the tunnel that this one is like. Name that too.")
    start, finish = tunnel.planned_start, tunnel.planned_finish
    if start and finish and finish < start:
        raise Refusal("The planned finish is before the planned start.")
    check_days(start, finish)
    low, high = tunnel.regular_ratio_from, tunnel.regular_ratio_to
    if (low is None) != (high is None) or (low or 0) > (high or 0):
        raise Refusal("Give both ends of the band of torque ratio, with the lesser first.")
    _tags(tunnel.tags)
    tunnel.forget_names()
    _ring_columns(tunnel)


def _tags(tags: object) -> None:
    def is_text(value: object, most: int) -> bool:
        return isinstance(value, str) and len(value) <= most and not _UNSTORABLE.search(value)

    longest = {"label": MAX_NAME, "unit": 30}
    if not isinstance(tags, dict) or len(tags) > MOST_TAGS:
        raise Refusal(f"Give the tags as an object, with up to {MOST_TAGS:,} headers as its keys.")
    for key, tag in tags.items():
        parts = tag.items() if isinstance(tag, dict) and is_text(key, 500) else [("", None)]
        if not all(is_text(value, longest.get(part, -1)) for part, value in parts):
            raise Refusal(
                f"The tag {key[:50]!r} may have a label of up to {MAX_NAME} characters, and a unit "
                "of up to 30."
            )


def _ring_columns(tunnel: Tunnel) -> None:
    chosen = tunnel.ring_columns
    if not isinstance(chosen, list) or len(chosen) > MOST_RING_COLUMNS:
        raise Refusal(f"The table of rings takes a list of up to {MOST_RING_COLUMNS} more columns.")
    for pair in chosen:
        match pair:
            case [str(name), figure] if figure in Figure.values and not _UNSTORABLE.search(name):
                if chosen.count(pair) > 1:
                    raise Refusal("The table of rings has that column already.")
            case _:
                raise Refusal(f"Give a column, and one of {', '.join(Figure.values)}.")


def _correction(word: Correction) -> None:
    word.start, word.end = sorted([word.start, word.end])
    tunnel = word.tunnel
    on_rows = word.kind in (Correction.Kind.SET_ASIDE, Correction.Kind.KEEP)
    if word.axis != tunnel.axis and not (on_rows and word.axis in tunnel.columns):
        raise Refusal(f"This tunnel's rows are not placed by {word.axis}. Use {tunnel.axis}.")


def _cause(cause: Cause) -> None:
    others = Cause.objects.filter(project=cause.project_id).exclude(pk=cause.pk)
    if others.filter(name__iexact=cause.name).exists():
        raise Refusal(f"There is already a cause called “{cause}”.")
    if others.count() >= MOST_CAUSES:
        raise Refusal(f"A project may have {MOST_CAUSES} causes.")
    if cause.parent_id and not others.filter(pk=cause.parent_id, parent=None).exists():
        raise Refusal("A cause can only go under one of this project's main causes.")
    if cause.parent_id and cause.pk and others.filter(parent=cause).exists():
        raise Refusal(f"“{cause}” has causes under it, and so must stay a main one.")


def _stop(said: StopEntry | CauseRule) -> None:
    if said.cause and said.cause.project_id != said.tunnel.project_id:
        raise Refusal("The cause belongs to another project.")
    if isinstance(said, StopEntry):
        if not 0 < said.start < (2**33 if said.end is None else said.end) <= 2**33:
            raise Refusal("A stop must end after it starts. Times are in seconds since 1970.")
    elif said.tunnel.cause_rules.filter(value=said.value).exclude(pk=said.pk).exists():
        raise Refusal(f"The value {said.value:.10g} has a cause already.")


def _milestone(milestone: Milestone) -> None:
    check_days(milestone.day)
    for other in milestone.tunnel.milestones.exclude(pk=milestone.pk):
        backwards = (other.day - milestone.day).days * (other.metres - milestone.metres) < 0
        if backwards or other.day == milestone.day:
            raise Refusal(f"That contradicts the milestone of {other}. Remove that one first.")


def _schedule(schedule: ReportSchedule) -> None:
    members = schedule.tunnel.project.memberships.values_list("user__email", flat=True)
    schedule.recipients = sorted({address.lower() for address in schedule.recipients})
    if not schedule.recipients or set(schedule.recipients) - set(members):
        raise Refusal("A report is mailed to one or more of the project's members.")
    others = schedule.tunnel.report_schedules.filter(period=schedule.period).exclude(pk=schedule.pk)
    for other in others:
        if twice := set(other.recipients) & set(schedule.recipients):
            raise Refusal(f"{min(twice)} is mailed each {schedule.period}'s report already.")
