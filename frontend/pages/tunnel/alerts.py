"""A tunnel's alerts, and the limits that raise them."""

from django import forms
from django.contrib import messages
from django.db.models import BooleanField, ExpressionWrapper
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from frontend.pages.base import button, needed, one_of, paged, show, submit, tunnel_of, user_of
from projects import changes, deletion, tables
from projects.accounts import access
from projects.alerts import notices
from projects.models import Alert, Figure, Role, Threshold, Tunnel
from projects.reading.channels import CHANNELS
from projects.reports import explorer


class TableForm(forms.Form):
    file = forms.FileField(label="A table, as CSV or Excel")


class ThresholdForm(forms.ModelForm):
    figure = forms.ChoiceField(
        label="Applies to",
        choices=[("", "Each row's value"), *((f, f"Each ring's {s}") for f, s in Figure.choices)],
        required=False,
    )
    SCOPE = ("first_ring", "last_ring", "from_chainage", "to_chainage", "ground_class")

    class Meta:
        model = Threshold
        fields = [
            *("column", "below", "above", "level", "figure", "seconds", "while_boring"),
            *("first_ring", "last_ring", "from_chainage", "to_chainage", "ground_class"),
        ]
        labels = {"above": "Alert above", "below": "Alert below"}


def _watchable(tunnel: Tunnel) -> list[tuple[str, str]]:
    """Before the first row, every channel that has a unit, and every tag."""
    names = explorer.channels(tunnel)
    if not tunnel.row_count:
        names = [*(kind for kind in CHANNELS if CHANNELS[kind].unit), *names, *tunnel.tags]
    return [(name, tunnel.title(name)) for name in names]


@require_safe
def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel = tunnel_of(request, pk)
    alerts = tunnel.alerts.alias(open=ExpressionWrapper(Alert.OPEN, BooleanField()))
    open_first = alerts.order_by("-open", "-pk").prefetch_related("acknowledgements")
    return show(
        request,
        "tunnel/alerts.html",
        tunnel,
        "alerts",
        page=paged(request, open_first, 20),
        unread=tunnel.alerts.filter(Alert.OPEN).count(),
        limits=tunnel.thresholds.count(),
    )


def limits(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    form, table = ThresholdForm(**one_of(request, "limit")), TableForm(**one_of(request, "table"))
    form.fields["column"] = forms.ChoiceField(
        label="Channel", choices=_watchable(tunnel), initial="torque"
    )
    if said := submit(table, lambda sent: tables.import_limits(tunnel, sent["file"], user)):
        messages.success(request, said)
    if said or submit(form, lambda typed: changes.add(Threshold(tunnel=tunnel, **typed), user)):
        return redirect("limits", pk)
    return show(
        request,
        "tunnel/limits.html",
        tunnel,
        "limits",
        thresholds=[(each, tunnel.column_called(each.column)) for each in tunnel.thresholds.all()],
        form=form,
        table=table,
        deleted=deletion.deleted(Threshold, user).filter(tunnel=tunnel),
    )


@button
def acknowledge(request: HttpRequest, pk: int) -> None:
    user, note = user_of(request), request.POST.get("note", "").replace("\0", "").strip()
    notices.acknowledge(access.fetch(Alert, user, pk, Role.EDITOR), user, note[:2000])
