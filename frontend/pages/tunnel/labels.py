"""A tunnel's ground labels: uploaded, typed, merged and in conflict."""

from itertools import islice
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.pages.base import button, needed, paged, posted, show, submit, tunnel_of, user_of
from frontend.pages.tunnel.places import typed_place
from projects import changes, deletion, like, second_bore
from projects.ground import Ground
from projects.logs import uploads
from projects.models import GroundInterval, Job, Role, Tunnel
from projects.reading.labels.classes import SCHEMES


class LabelFileForm(forms.Form):
    file = forms.FileField(
        label="Table of labels",
        max_length=255,
        help_text="CSV or Excel, with columns for from, to and class, by chainage, ring or time.",
    )
    source = forms.ChoiceField(label="These are", choices=GroundInterval.Source.choices)


class IntervalForm(forms.Form):
    spelling = forms.CharField(label="Class", max_length=100)
    axis = forms.ChoiceField(label="By", choices=GroundInterval.Axis.choices)
    start = forms.CharField(
        label="From",
        help_text="A chainage (1200.5 or K1+200.5), a ring, or a time (2026-03-01 14:30).",
    )
    end = forms.CharField(label="To")
    source = forms.ChoiceField(label="This is", choices=GroundInterval.Source.choices)


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    typing = "typed-axis" in request.POST
    upload = LabelFileForm(**({} if typing else posted(request)))
    typed = IntervalForm(prefix="typed", **(posted(request) if typing else {}))
    job: Job | None = submit(
        upload, lambda sent: uploads.receive(tunnel, sent["file"], sent["source"], user)
    )
    if job and job.log:
        return redirect(job.log)
    if added := submit(typed, lambda sent: changes.add(_interval(tunnel, sent), user)):
        if added.spelling in (ground := Ground(tunnel)).unknown:
            messages.warning(
                request,
                f"“{added.spelling}” is kept, but the scheme “{SCHEMES[ground.scheme].label}” "
                "has no such class, so that ground counts as unlabelled. To make it a class, "
                "choose the site's own scheme in Settings.",
            )
        return redirect("labels", pk)
    ground = Ground(tunnel)
    page = paged(request, ground.intervals[::-1])
    return show(
        request,
        "tunnel/labels.html",
        tunnel,
        "labels",
        ground=ground,
        first_bore=second_bore.first_bore(tunnel),
        page=page,
        rows=[(interval, ground.class_of(interval.spelling)) for interval in page],
        conflicts=list(islice(ground.conflicts(), 20)),
        upload=upload,
        typed=typed,
        deleted=deletion.deleted(GroundInterval, user).filter(tunnel=tunnel),
    )


@button
def renew_profile(request: HttpRequest, pk: int) -> None:
    count = like.renew_profile(tunnel_of(request, pk, Role.EDITOR), user_of(request))
    messages.success(request, f"Intervals taken from the first bore: {count:,}.")


def _interval(tunnel: Tunnel, sent: dict[str, Any]) -> GroundInterval:
    return GroundInterval(
        tunnel=tunnel,
        **sent | {edge: typed_place(tunnel, sent["axis"], sent[edge]) for edge in ("start", "end")},
    )
