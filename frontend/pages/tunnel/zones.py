"""The zones that bore alike, to be named, and the collapses and other events on record."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from frontend.pages.base import needed, offer, one_of, paged, show, submit, tunnel_of, user_of
from frontend.pages.tunnel.places import typed_place
from projects import changes, deletion
from projects.errors import Refusal
from projects.ground import Ground
from projects.ground_index import events, table, zones
from projects.ground_index.zones import GROUPS, Zone
from projects.models import GroundEvent, GroundInterval, Tunnel, User

VERDICTS = {
    "early": "Warned before its first metre",
    "caught": "Warned within it",
    "missed": "No warning",
    "not_logged": "Outside the logs",
}


class NameForm(forms.Form):
    zones = forms.ChoiceField()
    spelling = forms.CharField(label="Class", max_length=100)

    def __init__(self, found: list[Zone], **options: Any) -> None:
        super().__init__(**options)
        unmapped = [zone for zone in found if zone["mapped"] is None]
        # A zone is chosen by where it starts, since its number can change as logs are added.
        self.chosen = {
            **{
                group: own
                for group in GROUPS
                if (own := [z for z in unmapped if z["group"] == group])
            },
            **{repr(zone["start"]): [zone] for zone in found},
        }
        groups = [
            (key, f"{key}: {len(self.chosen[key])} not yet mapped")
            for key in GROUPS
            if key in self.chosen
        ]
        offer(self, "zones", groups + [(repr(z["start"]), f"Zone {z['number']}") for z in found])


class EventForm(forms.Form):
    kind = forms.ChoiceField(label="What happened", choices=GroundEvent.Kind.choices)
    start = forms.CharField(label="From chainage", help_text="Such as 1200.5 or K1+200.5.")
    end = forms.CharField(label="To chainage", required=False)
    remark = forms.CharField(max_length=500, required=False)


def at_the_face(tunnel: Tunnel) -> dict[str, Any]:
    """What the Ground page says without a model."""
    index = table.of(tunnel)
    latest = {name: float(values[-1]) for name, values in index.rows.items() if len(values)}
    return {"index": index, "latest": latest} | _record(tunnel, index)


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    index, ground = table.of(tunnel), Ground(tunnel)
    found = zones.zones(index, ground)
    form = NameForm(found, **one_of(request, "name"))
    if named := submit(
        form, lambda sent: _name(tunnel, form.chosen[sent["zones"]], sent["spelling"], user)
    ):
        messages.success(request, f"Labelled {len(named)} zone{pluralize(len(named))}.")
        return redirect("zones", pk)
    page = paged(request, found[::-1])
    return show(
        request,
        "tunnel/zones.html",
        tunnel,
        "zones",
        index=index,
        page=page,
        form=form,
        classes=ground.classes,
    )


def recorded(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)

    def add(sent: dict[str, Any]) -> GroundEvent:
        start, end = (
            typed_place(tunnel, "chainage", sent[e] or sent["start"]) for e in ("start", "end")
        )
        return changes.add(GroundEvent(tunnel=tunnel, **sent | {"start": start, "end": end}), user)

    if submit(form := EventForm(**one_of(request, "event")), add):
        return redirect("ground-events", pk)
    return show(
        request,
        "tunnel/ground_events.html",
        tunnel,
        "ground-events",
        form=form,
        kinds=dict(GroundEvent.Kind.choices),
        verdicts=VERDICTS,
        deleted=deletion.deleted(GroundEvent, user).filter(tunnel=tunnel),
        **at_the_face(tunnel),
    )


@transaction.atomic
def _name(tunnel: Tunnel, chosen: list[Zone], spelling: str, by: User) -> list[GroundInterval]:
    """Labels each zone, as if its interval had been typed."""
    if chosen[0]["axis"] == "row":
        raise Refusal("A label needs a chainage, a ring or a time, and these logs have none.")
    places = [{"axis": z["axis"], "start": z["start"], "end": z["end"]} for z in chosen]
    return [changes.add(GroundInterval(tunnel=tunnel, spelling=spelling, **p), by) for p in places]


def _record(tunnel: Tunnel, index: table.GroundIndex) -> dict[str, Any]:
    checked = events.checked(index.rows, tunnel.ground_events.all())
    verdicts = [event["verdict"] for event in checked]
    return {
        "events": checked,
        "warned_share": index.rows["warning"].mean() if len(index) else None,
        "logged": len(verdicts) - verdicts.count("not_logged"),
        "caught": verdicts.count("caught") + verdicts.count("early"),
        "early": verdicts.count("early"),
    }
