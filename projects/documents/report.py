"""Gathers a period's figures into a `Document`."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Q

from projects.claims.comparison import Comparison
from projects.columns import length
from projects.documents.content import PLAIN, SHARE, Bars, Document, Section, Table, shown, table
from projects.documents.periods import Covered
from projects.drive import usable
from projects.drive.calendar import check_days
from projects.errors import Busy, Refusal
from projects.models import Alert, ReportSection, Tunnel
from projects.reports import limits, steering
from projects.reports.days import Days
from projects.reports.progress import Period, Progress
from projects.reports.reaches import Stretch

_LISTED = 12
_BUSY = "The limits are still being checked against the rows, so this is left out for now."
_COLUMNS: dict[str, tuple[str, int | None]] = {
    "name": ("Period", None),
    "metres": ("Bored (m)", 1),
    "planned_metres": ("Plan (m)", 1),
    "rings": ("Rings begun", 0),
    "boring_hours": ("Boring (h)", 1),
    "stopped_hours": ("Stopped (h)", 1),
    "no_data_hours": ("No data (h)", 1),
    "utilisation": ("Utilisation", SHARE),
    "availability": ("Availability", SHARE),
    "energy": ("Energy (kWh)", 0),
    "energy_per_metre": ("Energy (kWh/m)", 0),
}
_STANDING: dict[str, tuple[str, int | None]] = {
    "ring": ("Ring reached", PLAIN),
    "chainage": ("Chainage (m)", 1),
    "from_launch": ("From launch (m)", 0),
    "logged": ("Since the logs began (m)", 0),
    "days_ahead": ("Days ahead of plan", 1),
    "torque": ("Peak torque (kN·m)", 0),
    "share_of_limit": ("Of the machine's limit", SHARE),
}
_GROUND: dict[str, tuple[str, int | None]] = {
    "ground_class": ("Class", None),
    "design_metres": ("Designed (m)", 1),
    "mapped_metres": ("Mapped (m)", 1),
    "penetration": ("Penetration (mm/rev)", 1),
    "thrust": ("Thrust (kN)", 0),
    "torque": ("Torque (kN·m)", 0),
    "utilisation": _COLUMNS["utilisation"],
}
Body = tuple[list[str], list[Table]]


def covered_by(tunnel: Tunnel, period: str, when: str = "", shift: int | None = None) -> Covered:
    """`when` is a working day or a moment, in ISO 8601. Left out, it is the latest row's."""
    progress = Progress(tunnel)
    if not progress.timed:
        lack = "these logs have none" if tunnel.row_count else "this tunnel has no rows yet"
        raise Refusal(f"A report needs the time of each row, and {lack}.")
    if not when:
        [latest] = progress.periods("shift", 1) or [progress.whole()]
        return Covered.at(progress.calendar, period, latest["start"])
    when += "-01" * bool(re.fullmatch(r"\d{4}-\d\d", when))
    moment, day = tunnel.moment(when), datetime.fromisoformat(when).date()
    check_days(day)
    if len(when) > len("2026-03-01"):
        return Covered.at(progress.calendar, period, moment)
    return Covered.of(progress.calendar, period, day, shift or 1)


def document(tunnel: Tunnel, covered: Covered, sections: Sequence[str] = ()) -> Document:
    """With no `sections`, all of them."""
    return _Report(tunnel, covered).document(sections or ReportSection.values)


class _Report:
    def __init__(self, tunnel: Tunnel, covered: Covered) -> None:
        self.tunnel, self.covered, self.progress = tunnel, covered, Progress(tunnel)
        self.start, self.end, self.complete = covered.start, covered.end, True
        days = Days(self.progress, self.start, self.end)
        # A lone row, as in a table of rings, takes no time.
        self.logged = days.logged or (
            self.progress.timed and self.start <= days.start == days.end < self.end
        )

    def document(self, wanted: Sequence[str]) -> Document:
        tunnel, project = self.tunnel, self.tunnel.project
        comments = tunnel.report_comments.filter(**self.covered.key).select_related("author")
        sections = [self.section(key) for key in ReportSection if key in wanted and self.logged]
        note = (
            f"Times are in {tunnel.time_zone}. A working day starts at {tunnel.day_starts:%H:%M}."
        )
        if self.logged and (before := self.progress.unlogged):
            note += (
                f" The logs begin at ring {before['first_ring']:.12g}, so {before['metres']:,.0f} m"
                f" are counted before them, at {before['ring_metres']:.2f} m a ring."
            )
        figures = period_columns("metres", "planned_metres", "rings", "boring_hours", "utilisation")
        return Document(
            title=self.covered.title,
            project=project.name,
            tunnel=tunnel.name,
            lead=self.lead(),
            summary=table([self.summary] if self.logged else [], figures | _STANDING),
            comments=[[str(each.author or ""), each.text] for each in comments],
            sections=sections,
            note=note + " The data is simulated." * project.simulated,
            complete=self.complete,
        )

    @cached_property
    def total(self) -> Period:
        return self.progress.between(np.array([self.start, self.end]))[0]

    @cached_property
    def summary(self) -> dict[str, Any]:
        state = self.progress.standing(self.total)
        so_far = "from_launch" if self.progress.counts_from_launch else "logged"
        return {**state, **self.total, so_far: state["metres"]}

    @cached_property
    def parts(self) -> list[dict[str, Any]]:
        """The hours of a shift, the shifts of a day, or else the days, as far as the logs go."""
        calendar, period = self.covered.calendar, self.covered.period
        borders, form = calendar.borders(self.covered.date, self.covered.last), "%H:%M"
        if period == "shift":
            borders = np.r_[np.arange(self.start, self.end, 3600), self.end]
        elif period != "day":
            borders, form = borders[:: calendar.shifts_a_day], "%a %-d %b"
        return [
            {**part, "name": format(datetime.fromtimestamp(part["start"], calendar.zone), form)}
            for part in self.progress.between(borders)
            if part["end"] > self.progress.drive.start
            and (part["start"] < self.progress.end or part["rings"] or part["metres"])
        ]

    def lead(self) -> str:
        period = self.covered.period
        if not self.logged:
            return f"The logs have nothing in this {period}."
        at, said = self.summary, f"The logs show no advance in this {period}"
        if (at["metres"] or 0) >= 0.05:
            said = f"The machine bored {at['metres']:,.1f} m"
        elif at["metres"] is None and at["rings"]:
            said = f"The machine began {at['rings']:,.0f} ring{'s' * (at['rings'] != 1)}"
        said += f", against {at['planned_metres']:,.1f} m planned." if at["planned_metres"] else "."
        if (ahead := at["days_ahead"]) is not None:
            days, side = round(abs(ahead)), "ahead" if ahead > 0 else "behind"
            late = f"{days:,} day{'s' * (days > 1)} {side}" if days else "on plan"
            whole = f" of {at['length']:,.0f}" if at["length"] else ""
            said += f" That makes {at['from_launch']:,.0f}{whole} m, {late}."
        if (at["gap_metres"] or 0) > 0.3:
            said += f" Of the advance, {at['gap_metres']:,.1f} m is spread over gaps in the logs."
        if self.progress.end < self.end:
            what = "drive ended" if self.progress.finished else "logs end"
            last = datetime.fromtimestamp(self.progress.end, self.tunnel.zone)
            said += f" The {what} on {last:%-d %b %Y, %H:%M}, within the {period}."
        return said

    def section(self, key: ReportSection) -> Section:
        bodies: dict[str, Callable[[], Body]] = {
            "advance": lambda: ([], [self.by_part("metres", "planned_metres", "rings")]),
            "time": self.time,
            "ground": self.ground,
            "limits": self.limits,
            "steering": self.steering,
            "energy": self.energy,
            "alerts": self.alerts,
        }
        sentences, tables = bodies[key]()
        tables = [each for each in tables if len(each["titles"]) > 1]
        found = Section(key=key.value, title=key.label, sentences=sentences, tables=tables)
        if not (sentences or tables):
            sentences.append("The logs do not give this.")
        elif key == "advance" and self.total["metres"] is not None:
            found["bars"] = self.bars("metres", "m", {"metres": "Bored"}, "planned_metres")
        elif key == "time":
            hours = {"boring_hours": "Boring", "stopped_hours": "Stopped"}
            found["bars"] = self.bars("hours", "h", hours | {"no_data_hours": "No data"})
        return found

    def by_part(self, *keys: str) -> Table:
        rows = [*self.parts, {**self.total, "name": "In all"}]
        return table(rows, period_columns("name", *keys, currency=self.tunnel.project.currency))

    def bars(self, chart: str, unit: str, series: dict[str, str], plan: str = "") -> Bars:
        def of(key: str) -> list[float]:
            return [max(part.get(key) or 0, 0) for part in self.parts]

        return Bars(
            chart=chart,
            unit=unit,
            names=[part["name"] for part in self.parts],
            series={title: of(key) for key, title in series.items()},
            plan=of(plan) if any(of(plan)) else [],
        )

    def time(self) -> Body:
        causes = [{"name": n, "hours": h} for n, h in self.total["hours_by_cause"].items()]
        hours = ("boring_hours", "stopped_hours", "no_data_hours", "utilisation", "availability")
        by_cause = table(causes, {"name": ("Cause", None), "hours": ("Stopped (h)", 1)})
        return [], [self.by_part(*hours), by_cause]

    def ground(self) -> Body:
        found = Comparison(self.tunnel, Stretch("time", self.start, self.end))
        if not found.ground.classes:
            return ["The tunnel has no ground labels."], []
        met = [
            each
            for each in found.classes
            if (each["design_metres"] or 0) + (each["mapped_metres"] or 0) >= 0.005
            or each["torque"]
        ]
        if not met:
            return ["No ground was bored."], []
        return ["The machine's figures go by the class that was mapped."], [table(met, _GROUND)]

    def limits(self) -> Body:
        """Episodes go by the rows' own time, whenever those were sent."""
        try:
            found = limits.listing(self.tunnel, self.start, self.end)
        except Busy:
            self.complete = False
            return [_BUSY], []
        # Each limit's worst reading is listed, however short it was.
        worst = np.zeros(length(found.table))
        for n, limit in enumerate(found.limits):
            if len(at := np.flatnonzero(found.table["limit"] == n)):
                worst[at[limit.excess(found.table["worst"][at]).argmax()]] = 1
        order = np.lexsort([-np.nan_to_num(found.table["seconds"]), -found.table["red"], -worst])
        if not len(order):
            return ["No limit was passed."], []
        counts = [
            {
                "name": "Weak ground"
                if limit.kind == Alert.Kind.WEAK_GROUND
                else f"{limit.typed.subject}, {limit.typed.level}: {limit.typed.bounds}",
                "episodes": int(own.sum()),
                "minutes": float(np.nansum(found.table["seconds"][own])) / 60 or None,
            }
            for n, limit in enumerate(found.limits)
            if (own := found.table["limit"] == n).any()
        ]
        gravest = found.only(np.sort(order[:_LISTED])).records()
        sentences = [f"{each['level'].capitalize()}: {each['message']}" for each in gravest]
        if len(order) > _LISTED:
            sentences.insert(0, f"These are the gravest of {len(order):,} episodes.")
        titles = {"name": ("Limit", None), "episodes": ("Episodes", 0), "minutes": ("Minutes", 1)}
        return sentences, [table(counts, titles)]

    def steering(self) -> Body:
        if not (names := steering.columns(self.tunnel)):
            return ["The logs have no deviation from the line."], []
        blocks = list(usable.scan(self.tunnel, names, self.start, np.nextafter(self.end, 0)))
        rows = []
        for name in names:
            read = np.concatenate([np.empty(0), *(block[name] for block in blocks)])
            if len(read := read[~np.isnan(read)]):
                ends = {"least": read.min(), "greatest": read.max(), "last": read[-1]}
                rows.append(
                    {"name": self.tunnel.title(name)} | {k: float(v) for k, v in ends.items()}
                )
        titles = {key: (key.capitalize(), 1) for key in ("least", "greatest", "last")}
        return [], [table(rows, {"name": ("Deviation", None), **titles})]

    def energy(self) -> Body:
        if self.total["energy"] is None:
            return [], []
        said = f"The cutterhead used {shown(self.total['energy'], 0)} kWh."
        parts = self.by_part("energy", "energy_per_metre", "cost")
        return [said], [parts] if self.total["energy"] else []

    def alerts(self) -> Body:
        tunnel, start, end = self.tunnel, self.start, self.end
        opened = [datetime.fromtimestamp(at, UTC) for at in (start, end)]
        lately = Q(last=None, opened_at__range=opened) | Q(last__gte=start)
        found = tunnel.alerts.filter(lately, withdrawn=False).order_by("pk")
        alerts = [
            alert
            for alert in found.prefetch_related("acknowledgements")
            if any(a < end and b >= start for a, b in alert.spans or [[alert.last or start] * 2])
        ]
        warnings = [
            f"{tunnel.place('time', alert.last or alert.opened_at.timestamp())}. {alert.message}"
            for alert in alerts
            if not alert.spans
        ]
        notes = [
            f"{each.by}, on “{alert}”: {each.note}"
            for alert in alerts
            for each in alert.acknowledgements.all()
            if each.note
        ]
        said = f"{len(alerts):,} alert{'s' * (len(alerts) != 1)} had to do with this time."
        return [
            said if alerts else "No alert was raised.",
            *warnings[:_LISTED],
            *notes[:_LISTED],
        ], []


def period_columns(*keys: str, currency: str = "") -> dict[str, tuple[str, int | None]]:
    """The title and the decimals of each of these figures of a period."""
    known = _COLUMNS | {"cost": (f"Cost ({currency})" if currency else "Cost", 0)}
    return {key: known[key] for key in keys}
