"""Adding a tunnel, and its settings."""

from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.pages.base import (
    DayInput,
    posted,
    show,
    submit,
    tunnel_of,
    user_of,
)
from projects import changes
from projects.accounts import access
from projects.models import Project, Role, Tunnel
from projects.reading.labels.classes import SCHEMES
from workers.runs import like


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
            *(
                "daylight_saving",
                "length",
                "ring_length",
                "lining_diameter",
                "start_chainage",
                "chainage_offset",
                "first_ring",
                "planned_start",
                "planned_finish",
            ),
            *("day_starts", "shifts_a_day", "ground_scheme", "silence_minutes"),
        ]
        help_texts = {"start_chainage": "Needed only if the logs' chainage begins partway along."}
        widgets = {
            "planned_start": DayInput,
            "planned_finish": DayInput,
            "day_starts": forms.TimeInput({"type": "time"}, "%H:%M"),
        }


class LikeForm(forms.Form):
    name = forms.CharField(max_length=200)
    second_bore = forms.BooleanField(
        label="It is a second bore, beside that one",
        required=False,
        help_text="The ground mapped there becomes its design profile.",
    )
    offset = forms.FloatField(
        label="Chainage offset (m)",
        required=False,
        min_value=-10_000_000,
        max_value=10_000_000,
        help_text="Its chainage less the first bore's, at the same place. If empty, 0.",
    )


def add(request: HttpRequest, pk: int) -> HttpResponse:
    user = user_of(request)
    project = access.fetch(Project, user, pk, Role.EDITOR)
    form = NewTunnelForm(project, **posted(request))
    if sibling := project.tunnels.order_by("pk").last():
        form.initial["time_zone"] = sibling.time_zone
    elif not form.is_bound:
        form.fields["time_zone"].widget.attrs["data-own-zone"] = True
    if tunnel := submit(form, lambda typed: changes.add(Tunnel(project=project, **typed), user)):
        return redirect("logs", tunnel.pk)
    return show(
        request,
        "form.html",
        project,
        "project",
        form=form,
        title="Add a tunnel",
        lead=sibling
        and "To start from another tunnel, use “New tunnel like this one” in its Settings.",
        action="Add the tunnel",
    )


def add_like(request: HttpRequest, pk: int) -> HttpResponse:
    first, form = tunnel_of(request, pk, Role.EDITOR), LikeForm(**posted(request))

    def make(typed: dict[str, Any]) -> Tunnel:
        offset = (typed["offset"] or 0) if typed["second_bore"] else None
        fields = {"project": first.project, "name": typed["name"], "chainage_offset": offset}
        return like.add(user_of(request), like=first, **fields)

    if tunnel := submit(form, make):
        return redirect("logs", tunnel.pk)
    lead = (
        f"It takes the machine, column mapping, tag names, formulas and limits of {first}, and "
        "predicts with its torque and ground models from the first row. No rows are copied."
    )
    title = f"New tunnel like {first}"
    return show(
        request,
        "form.html",
        first.project,
        "project",
        form=form,
        title=title,
        lead=lead,
        action="Add the tunnel",
    )


def tunnel_settings(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk, Role.EDITOR)
    form = TunnelForm(tunnel.project, instance=Tunnel.objects.get(pk=pk), **posted(request))
    if not tunnel.like_id:
        del form.fields["chainage_offset"]
    if submit(form, lambda typed: changes.change(tunnel, user_of(request), **typed)):
        return redirect(tunnel)
    return show(
        request, "settings.html", tunnel, "tunnel-settings", form=form, delete="delete-tunnel"
    )
