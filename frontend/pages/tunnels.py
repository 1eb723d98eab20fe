"""A tunnel's overview, settings, report and jobs."""

from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from frontend.charts.progress import name_of
from frontend.pages.base import (
    DayInput,
    asked,
    button,
    paged,
    posted,
    show,
    submit,
    tunnel_of,
    user_of,
)
from projects import access, changes, jobs
from projects.models import Job, Project, Role, Task, Tunnel
from projects.reading.classes import SCHEMES
from workers import advance, portfolio, site, summaries
from workers.runs import findings, predictions

PERIODS = ("shift", "day", "week")


class NewTunnelForm(forms.ModelForm):
    time_zone = forms.ChoiceField(
        choices=lambda: [(name, name) for name in sorted(available_timezones() | {"UTC"})],
        initial="UTC",
        help_text="The site's. Times in logs that name no zone are read in it.",
    )

    class Meta:
        model = Tunnel
        fields = ["name", "machine", "time_zone"]

    def __init__(self, project: Project, **options: Any) -> None:
        super().__init__(**options)
        machines = project.machines.all()
        self.fields["machine"] = forms.ModelChoiceField(
            machines, required=False, empty_label="Not given"
        )


class TunnelForm(NewTunnelForm):
    ground_scheme = forms.ChoiceField(
        choices=[("", "Told from the labels"), *((name, s.label) for name, s in SCHEMES.items())],
        required=False,
    )

    class Meta(NewTunnelForm.Meta):
        fields = [
            *NewTunnelForm.Meta.fields,
            *("length", "start_chainage", "planned_start", "planned_finish"),
            *("day_starts", "shifts_a_day", "ground_scheme", "silence_minutes"),
        ]
        widgets = {
            "planned_start": DayInput,
            "planned_finish": DayInput,
            "day_starts": forms.TimeInput({"type": "time"}, "%H:%M"),
        }


class PeriodForm(forms.Form):
    by = forms.ChoiceField(choices=[(by, by) for by in PERIODS], initial="day")
    count = forms.IntegerField(min_value=1, max_value=100, initial=28)
    until = forms.DateField()


def add(request: HttpRequest, pk: int) -> HttpResponse:
    user = user_of(request)
    project = access.fetch(Project, user, pk, Role.EDITOR)
    form = NewTunnelForm(project, **posted(request))
    if tunnel := submit(form, lambda typed: changes.add(Tunnel(project=project, **typed), user)):
        return redirect(tunnel)
    return show(
        request,
        "form.html",
        project,
        "project",
        form=form,
        title="Add a tunnel",
        action="Add the tunnel",
    )


def tunnel_settings(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk, Role.EDITOR)
    form = TunnelForm(tunnel.project, instance=Tunnel.objects.get(pk=pk), **posted(request))
    if submit(form, lambda typed: changes.change(tunnel, user_of(request), **typed)):
        return redirect(tunnel)
    return show(
        request, "settings.html", tunnel, "tunnel-settings", form=form, delete="delete-tunnel"
    )


@require_safe
def overview(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    live = dict(tunnel.live_models.values_list("task", "run"))
    working = list(tunnel.jobs.filter(status__in=Job.OPEN, parent=None).order_by("pk")[:3])
    # The figures at the top refresh in place. When this changes, the page needs other parts.
    parts = f"{len(tunnel.columns)}-{len(live)}"
    if request.GET.get("parts", parts) != parts and request.headers.get("HX-Request"):
        return HttpResponseClientRefresh()
    drive, by = summaries.current(tunnel).drive, asked(request, PeriodForm)["by"]
    return show(
        request,
        "tunnel/overview.html",
        tunnel,
        "tunnel",
        line=portfolio.line(tunnel, tunnel.alerts.filter(acknowledged_at=None).count()),
        timed=advance.is_timed(tunnel, drive),
        whole=advance.whole(tunnel, drive),
        finish=advance.finish(tunnel, drive),
        periods=_named(tunnel, advance.periods(tunnel, drive, by, 7), by)[::-1],
        by=by,
        period_kinds=PERIODS,
        live=live,
        error=predictions.running_error(tunnel) if Task.TORQUE in live else None,
        working=working,
        parts=parts,
    )


@require_safe
def report(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, chosen = tunnel_of(request, pk), asked(request, PeriodForm)
    drive, weekly = summaries.current(tunnel).drive, chosen["by"] == "week"
    by: advance.By = "week" if weekly else "day"
    if not (found := advance.periods(tunnel, drive, by, 1, chosen["until"])):
        return show(
            request,
            "tunnel/report.html",
            tunnel,
            "report",
            by=by,
            timed=advance.is_timed(tunnel, drive),
        )
    [period], calendar = found, site.calendar(tunnel)
    first, last = (calendar.day_of(at) for at in (period["start"], period["end"] - 1))
    part: advance.By = "day" if weekly else "shift"
    parts = advance.periods(tunnel, drive, part, 7, last)
    parts = [each for each in parts if each["start"] >= period["start"]]
    alerts = tunnel.alerts.filter(
        opened_at__range=[
            datetime.fromtimestamp(period[edge], tunnel.zone) for edge in ("start", "end")
        ]
    )
    return show(
        request,
        "tunnel/report.html",
        tunnel,
        "report",
        period=period,
        state=advance.at_end_of(tunnel, drive, period),
        periods=_named(tunnel, parts, part),
        alerts=alerts.order_by("pk")[:12],
        alert_count=alerts.count(),
        by=by,
        part=part,
        first=first,
        last=last,
        earlier=_if(period["start"] > drive["start_time"], first - timedelta(days=1)),
        later=_if(period["end"] <= drive["end_time"], last + timedelta(days=1)),
    )


def _if(wanted: bool, day: date) -> str | None:
    return day.isoformat() if wanted else None


def _named(tunnel: Tunnel, periods: list[advance.Period], by: advance.By) -> list[dict[str, Any]]:
    return [{**period, "name": name_of(tunnel, period, by)} for period in periods]


@require_safe
def job_list(request: HttpRequest, pk: int) -> HttpResponse:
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
        "may_edit": access.may(user, found.tunnel.project_id, Role.EDITOR),
        "leaderboard": findings.leaderboard(run) if run and run.task == Task.GROUND else None,
    }
    return render(request, "parts/job.html", context)


@button
def cancel(request: HttpRequest, pk: int) -> None:
    user = user_of(request)
    jobs.cancel(access.fetch(Job.objects.filter(parent=None), user, pk, Role.EDITOR), user)
