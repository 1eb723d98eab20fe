from django import forms
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.formats import unit
from frontend.pages.base import button, needed, paged, posted, show, submit, tunnel_of, user_of
from projects import alerts, changes, deletion
from projects.accounts import access
from projects.models import Alert, Role, Threshold
from projects.reports import explorer


class ThresholdForm(forms.ModelForm):
    class Meta:
        model = Threshold
        fields = ["column", "above", "below", "while_boring"]
        labels = {"above": "Alert above", "below": "Alert below"}


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, form = tunnel_of(request, pk, needed(request)), ThresholdForm(**posted(request))
    names = [
        (name, f"{tunnel.label(name)} ({unit(name)})".removesuffix(" ()"))
        for name in explorer.channels(tunnel)
    ]
    form.fields["column"] = forms.ChoiceField(label="Channel", choices=names, initial="torque")
    if submit(form, lambda typed: changes.add(Threshold(tunnel=tunnel, **typed), user_of(request))):
        return redirect("alerts", pk)
    open_first = tunnel.alerts.order_by(F("acknowledged_at").desc(nulls_first=True), "-pk")
    return show(
        request,
        "tunnel/alerts.html",
        tunnel,
        "alerts",
        page=paged(request, open_first, 20),
        unread=tunnel.alerts.filter(acknowledged_at=None).count(),
        thresholds=tunnel.thresholds.all(),
        form=form,
        deleted=deletion.deleted(Threshold, user_of(request)).filter(tunnel=tunnel),
    )


@button
def acknowledge(request: HttpRequest, pk: int) -> None:
    user, note = user_of(request), request.POST.get("note", "").replace("\0", "").strip()
    alerts.acknowledge(access.fetch(Alert, user, pk, Role.EDITOR), user, note[:2000])
