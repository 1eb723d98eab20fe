"""A tunnel's programme and working calendar, and its finish date."""

from calendar import day_name
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.pages.base import DayInput, needed, one_of, show, submit, tunnel_of, user_of
from projects import changes, deletion
from projects.models import CalendarPeriod, Milestone, Tunnel
from projects.reports.progress import Progress


class PlanForm(forms.ModelForm):
    days = forms.MultipleChoiceField(
        label="Days of work",
        choices=[(str(number), name) for number, name in enumerate(day_name, 1)],
        widget=forms.CheckboxSelectMultiple({"class": "ticks"}),
    )

    class Meta:
        model = Tunnel
        fields = ["length", "planned_start", "planned_finish"]
        widgets = {"planned_start": DayInput, "planned_finish": DayInput}


class MilestoneForm(forms.ModelForm):
    class Meta:
        model = Milestone
        fields = ["day", "metres", "name"]
        widgets = {"day": DayInput}


class PeriodForm(forms.ModelForm):
    class Meta:
        model = CalendarPeriod
        fields = ["kind", "first", "last", "remark"]
        labels = {"kind": "These days"}
        widgets = {"first": DayInput, "last": DayInput}


def page(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    plan = PlanForm(
        instance=Tunnel.objects.get(pk=pk),
        initial={"days": list(tunnel.working_days)},
        **one_of(request, "plan"),
    )
    milestone, period = (
        MilestoneForm(**one_of(request, "milestone")),
        PeriodForm(**one_of(request, "period")),
    )

    def change(typed: dict[str, Any]) -> Tunnel:
        days = "".join(sorted(set(typed.pop("days"))))
        return changes.change(tunnel, user, working_days=days, **typed)

    if (
        submit(plan, change)
        or submit(milestone, lambda typed: changes.add(Milestone(tunnel=tunnel, **typed), user))
        or submit(period, lambda typed: changes.add(CalendarPeriod(tunnel=tunnel, **typed), user))
    ):
        return redirect("programme", pk)
    drive = Progress(tunnel)
    return show(
        request,
        "tunnel/programme.html",
        tunnel,
        "programme",
        at=drive.standing(),
        finish=drive.finish,
        planned=drive.plan is not None,
        timed=drive.timed,
        plan=plan,
        milestone=milestone,
        period=period,
        deleted=deletion.deleted(Milestone, user).filter(tunnel=tunnel),
        deleted_periods=deletion.deleted(CalendarPeriod, user).filter(tunnel=tunnel),
    )
