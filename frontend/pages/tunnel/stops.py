"""Where the time went, and giving a stop its cause."""

from datetime import datetime
from typing import Any, NamedTuple

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_safe

from frontend.charts.colours import look_of
from frontend.pages.base import (
    asked,
    needed,
    offer,
    one_of,
    paged,
    posted,
    show,
    submit,
    tunnel_of,
    user_of,
)
from projects import changes, deletion
from projects.drive.timeline import Activity
from projects.errors import Refusal
from projects.logs import uploads
from projects.models import Cause, CauseRule, Log, StopEntry, Tunnel
from projects.reports import explorer, time_use
from projects.reports.days import Days
from projects.reports.progress import Progress
from projects.stops import ledger
from projects.stops.causes import Tree

KINDS = {"shift": "Shift", "day": "Day", "week": "Week", "all": "Whole drive"}
# The timeline's colours, by how a cause counts.
LEGEND = {
    "boring": "Boring",
    **dict(Cause.CountsAs.choices),
    "unexplained": "Not explained",
    "no-data": "No data",
}
_MOST_BARS = 600


class WhenForm(forms.Form):
    by = forms.ChoiceField(choices=list(KINDS.items()), initial="shift")
    at = forms.FloatField(min_value=0, max_value=2**33)
    day = forms.DateField()


class Bar(NamedTuple):
    """In hundredths of the timeline's width."""

    left: float
    width: float
    look: str
    piece: ledger.Piece


def chosen_days(request: HttpRequest, drive: Progress) -> tuple[Days, float, float]:
    """With the borders of the period that was asked for, which the logs may fill only partly."""
    when = asked(request, WhenForm)
    if not drive.timed:
        return Days(drive, 0, 0), 0, 0
    start, end = drive.drive.start, drive.end
    if when["by"] != "all":
        day = (
            when["day"] and 1950 < when["day"].year < 2200 and drive.calendar.start_of(when["day"])
        )
        moment = max(min(day or when["at"] or end, end - 1e-3), start)
        start, end = drive.calendar.period_of(moment, when["by"])
    return Days(drive, start, end), start, end


@require_safe
def time(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, by = tunnel_of(request, pk), asked(request, WhenForm)["by"]
    drive = Progress(tunnel)
    days, start, end = chosen_days(request, drive)
    if not days.total or days.total["boring_hours"] is None:
        return show(request, "tunnel/time.html", tunnel, "time")
    stops = days.stops
    return show(
        request,
        "tunnel/time.html",
        tunnel,
        "time",
        use=days.total,
        by=by,
        kinds=KINDS,
        start=start,
        end=end,
        first=drive.calendar.day_of(start),
        last=drive.calendar.day_of(end - 1e-3),
        earlier=start - 1 if start > drive.drive.start else None,
        later=end if end < drive.end else None,
        bars=[_bar(piece, start, end) for piece in days.pieces]
        if len(days.pieces) < _MOST_BARS
        else [],
        ticks=_ticks(tunnel, start, end),
        legend=LEGEND,
        page=paged(
            request,
            stops if by in ("shift", "day") else sorted(stops, key=lambda s: -s.minutes),
            30,
        ),
        comparisons={"Shift": days.by_shift if by != "shift" else [], "Ground": days.by_ground},
        definitions=time_use.DEFINITIONS,
    )


def _bar(piece: ledger.Piece, start: float, end: float) -> Bar:
    look = {ledger.BORING: "boring", ledger.PAUSE: "routine"}.get(piece.kind, "no-data")
    if piece.cause:
        look = look_of(piece.cause)
    scale = 100 / (end - start)
    return Bar(
        round((piece.start - start) * scale, 3), round(piece.minutes * 60 * scale, 3), look, piece
    )


def _ticks(tunnel: Tunnel, start: float, end: float) -> list[str]:
    days = round((end - start) / 86_400)
    shape, steps = ("%a", 7) if days == 7 else ("%H:%M" if days < 2 else "%-d %b", 4)
    moments = (start + (end - start) * n / steps for n in range(steps + 1))
    return [f"{datetime.fromtimestamp(moment, tunnel.zone):{shape}}" for moment in moments]


class CauseForm(forms.Form):
    cause = forms.ModelChoiceField(Cause.objects.none(), required=False)
    remark = forms.CharField(max_length=500, required=False)
    split = forms.DateTimeField(
        label="Split it at",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )


def stop(request: HttpRequest, pk: int) -> HttpResponse:
    """The stop, or the part of one, that goes on at a moment."""
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    drive, when = Progress(tunnel), asked(request, WhenForm)
    back = f"{reverse('time', args=[pk])}?by={when['by']}&at={when['at'] or ''}"
    if (piece := _piece_at(drive, when["at"])) is None:
        return redirect(back)
    middle = datetime.fromtimestamp((piece.start + piece.end) / 2, tunnel.zone).replace(tzinfo=None)
    initial = {"remark": piece.entry and piece.entry.remark, "split": middle}
    form = CauseForm(initial=initial, **posted(request))
    offer(form, "cause", Cause.objects.filter(project=tunnel.project_id))

    @transaction.atomic
    def say(typed: dict[str, Any]) -> bool:
        # A stop that is still going on keeps its cause until boring does.
        starts, last = [piece.start], None if piece.end >= drive.drive.end else piece.end
        if "splitting" in request.POST:
            at = typed["split"] and typed["split"].replace(tzinfo=tunnel.zone).timestamp()
            if not (at and piece.start < at < piece.end):
                raise Refusal("Give a time within the stop.")
            starts.append(at)
        for start, end in zip(starts, [*starts[1:], last], strict=True):
            said = {"cause": typed["cause"], "remark": typed["remark"]}
            changes.add(StopEntry(tunnel=tunnel, start=start, end=end, **said), user)
        return True

    if submit(form, say):
        return redirect(back)
    tree = Tree(tunnel.project_id)
    context = {"piece": piece, "form": form, "causes": tree.in_order(), "back": back}
    return show(request, "tunnel/stop.html", tunnel, "time", **context)


def _piece_at(drive: Progress, moment: float | None) -> ledger.Piece | None:
    if not (moment and drive.timed):
        return None
    # From the boring before it to the boring after it.
    spans = drive.drive.spans
    pushes = spans["activity"] == Activity.BORING
    start = spans["end"][pushes & (spans["end"] <= moment)].max(initial=drive.drive.start)
    end = spans["start"][pushes & (spans["start"] > moment)].min(initial=drive.end)
    pieces = (
        piece for piece in Days(drive, start, end).pieces if piece.start <= moment < piece.end
    )
    return next((piece for piece in pieces if piece.cause or piece.kind == ledger.NO_DATA), None)


class SheetForm(forms.Form):
    file = forms.FileField(
        label="Shift sheet",
        max_length=255,
        help_text="CSV or Excel, with the date, from, to and the cause, and any shift or remark.",
    )


class StateForm(forms.Form):
    state_column = forms.ChoiceField(label="Column of the PLC's state", required=False)


class RuleForm(forms.Form):
    value = forms.FloatField(label="When its value is")
    cause = forms.ModelChoiceField(Cause.objects.none(), label="The cause is")


def sources(request: HttpRequest, pk: int) -> HttpResponse:
    """Where causes come from: shift sheets, the PLC, and what was typed."""
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    sheet, rule = SheetForm(**one_of(request, "sheet")), RuleForm(**one_of(request, "rule"))
    state = StateForm(initial={"state_column": tunnel.state_column}, **one_of(request, "state"))
    offer(
        state,
        "state_column",
        [
            ("", "None"),
            *((n, tunnel.label(n)) for n in explorer.channels(tunnel) if n in tunnel.columns),
        ],
    )
    offer(rule, "cause", Cause.objects.filter(project=tunnel.project_id))
    job = submit(sheet, lambda sent: uploads.receive(tunnel, sent["file"], Log.Kind.SHIFTS, user))
    if job and job.log:
        return redirect(job.log)
    if submit(state, lambda typed: changes.change(tunnel, user, **typed)) or submit(
        rule, lambda typed: changes.add(CauseRule(tunnel=tunnel, **typed), user)
    ):
        return redirect("stop-sources", pk)
    return show(
        request,
        "tunnel/stop_sources.html",
        tunnel,
        "stop-sources",
        sheet=sheet,
        state=state,
        rule=rule,
        rules=tunnel.cause_rules.select_related("cause"),
        page=paged(
            request, tunnel.stop_entries.filter(log=None).select_related("cause").reverse(), 20
        ),
        deleted=deletion.deleted(StopEntry, user).filter(tunnel=tunnel),
        deleted_rules=deletion.deleted(CauseRule, user).filter(tunnel=tunnel),
    )
