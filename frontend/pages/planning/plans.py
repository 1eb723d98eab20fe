"""Plans for a tunnel: each one's figures, and all of them side by side."""

from calendar import day_name
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from frontend.pages.base import (
    DayInput,
    button,
    needed,
    offer,
    posted,
    show,
    submit,
    tunnel_of,
    user_of,
)
from projects import changes, deletion
from projects.accounts import access
from projects.errors import Refusal
from projects.models import Plan, Role, Tunnel
from projects.planning import adoption, plans, profiles, sources

TICKS = {"class": "ticks"}


class PlanForm(forms.ModelForm):
    ground = forms.CharField(
        label="Ground, from the launch on",
        required=False,
        widget=forms.Textarea({"rows": 6, "placeholder": "III 400\nIV 120"}),
        help_text="A class and its metres on each line. Any rest is planned from all the ground.",
    )
    days = forms.MultipleChoiceField(
        label="Days of work",
        choices=[(str(number), name) for number, name in enumerate(day_name, 1)],
        widget=forms.CheckboxSelectMultiple(TICKS),
        help_text="Holidays are those of the programme.",
    )
    own = forms.TypedMultipleChoiceField(
        label="Learn from", coerce=int, required=False, widget=forms.CheckboxSelectMultiple(TICKS)
    )
    shared = forms.TypedMultipleChoiceField(
        label="And from the rates of other projects' drives",
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple(TICKS),
    )
    field_order = ["name", "length", "ground", "machine", "own", "shared", "start", "days"]

    class Meta:
        model = Plan
        fields = ["name", "length", "machine", "start", "utilisation"]
        widgets = {"start": DayInput}

    def __init__(self, plan: Plan, **sent: Any) -> None:
        initial = {name: getattr(plan, name) for name in self.Meta.fields} | {
            "ground": profiles.text_of(plan.profile),
            "days": list(plan.working_days),
            "own": plan.sources,
            "shared": plan.knowledge,
        }
        super().__init__(initial=initial, **sent)
        project = plan.tunnel.project
        offer(self, "machine", project.machines.all())
        offer(self, "own", [(t.pk, t.name) for t in sources.own(project.pk).exclude(row_count=0)])
        given = sources.shared(project.pk).exclude(project=project)
        offer(self, "shared", [(k.pk, f"{k}, of {k.project}, {k.created_at:%F}") for k in given])
        if not given:
            del self.fields["shared"]

    def values(self) -> dict[str, Any]:
        typed = self.cleaned_data
        return {name: typed[name] for name in self.Meta.fields} | {
            "profile": profiles.parse(typed["ground"]),
            "working_days": "".join(sorted(set(typed["days"]))),
            "sources": typed["own"],
            "knowledge": typed.get("shared", []),
        }


def plan_of(request: HttpRequest, pk: int, role: Role = Role.VIEWER) -> Plan:
    return access.fetch(Plan.objects.select_related("tunnel__machine"), user_of(request), pk, role)


def _worked_out(plan: Plan) -> dict[str, Any]:
    try:
        found = plans.figures(plan)
    except Refusal as refusal:
        return {"plan": plan, "refusal": str(refusal)}
    names = [each["ground_class"] for each in found["classes"] if each["ground_class"]]
    return {"plan": plan, "found": found, "classes": names}


def _next_alternative(tunnel: Tunnel) -> Plan:
    """It starts from the latest plan, or else from what is known of the tunnel."""
    if latest := tunnel.plans.last():
        latest.name = ""
        return latest
    design = plans.design_profile(tunnel, tunnel.length)
    return Plan(
        tunnel=tunnel,
        length=tunnel.length or round(float(profiles.edges(design)[-1]), 2) or "",
        profile=design,
        machine=tunnel.machine,
        start=tunnel.planned_start,  # type: ignore[misc]
        working_days=tunnel.working_days,
    )


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    form = PlanForm(_next_alternative(tunnel), **posted(request))
    if plan := submit(form, lambda _: changes.add(Plan(tunnel=tunnel, **form.values()), user)):
        return redirect(plan)
    return show(
        request,
        "tunnel/plans.html",
        tunnel,
        "plans",
        form=form,
        plans=[_worked_out(each) for each in tunnel.plans.all()],
        deleted=deletion.deleted(Plan, user).filter(tunnel=tunnel),
    )


def page(request: HttpRequest, pk: int) -> HttpResponse:
    plan = plan_of(request, pk, needed(request))
    form = PlanForm(plan, **posted(request))
    if submit(
        form, lambda _: changes.change(plan_of(request, pk), user_of(request), **form.values())
    ):
        return redirect(plan)
    return show(request, "tunnel/plan.html", plan.tunnel, "plans", form=form, **_worked_out(plan))


@button
def adopt(request: HttpRequest, pk: int) -> str:
    plan = adoption.adopt(plan_of(request, pk, Role.EDITOR), user_of(request))
    messages.success(request, f"“{plan}” is now the programme.")
    return reverse("programme", args=[plan.tunnel_id])


@button
def keep_rates(request: HttpRequest, pk: int) -> str:
    rates = sources.keep_rates(tunnel_of(request, pk, Role.EDITOR), user_of(request))
    messages.success(request, f"An owner can now share the {rates.noun} “{rates}”.")
    return reverse("knowledge", args=[rates.project_id])
