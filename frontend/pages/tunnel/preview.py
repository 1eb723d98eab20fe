"""How a log would be read, and correcting that."""

import json
from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from frontend.pages.base import show, user_of
from projects.accounts import access
from projects.errors import Refusal
from projects.logs import uploads
from projects.models import Log, Role
from projects.reading.channels import CHANNELS
from projects.reading.options import IGNORE, ColumnMap, parse_mapping

CHOICES = [
    ("", "Keep under its own name"),
    *((name, channel.label) for name, channel in CHANNELS.items()),
    (IGNORE, "Leave out"),
]
# The preview lists these first, in this order.
_LEADING = [name for name, channel in CHANNELS.items() if not channel.several]


class AnswersForm(forms.Form):
    sheet = forms.CharField(required=False, strip=False, max_length=200)
    day_first = forms.NullBooleanField(required=False)
    decimal = forms.ChoiceField(choices=[(".", "."), (",", ",")], required=False)


def preview(request: HttpRequest, pk: int) -> HttpResponse:
    user = user_of(request)
    found = access.fetch(Log.objects.filter(kind=Log.Kind.FILE), user, pk, Role.EDITOR)
    answers, error = answers_of(request), None
    mapping: ColumnMap = {}
    waiting = found.tunnel.logs.filter(status=Log.Status.PREVIEW, kind=Log.Kind.FILE).exclude(pk=pk)
    try:
        mapping = _mapping(request)
    except Refusal as refusal:
        error = str(refusal)
    seen = uploads.preview(found, mapping, answers)
    if "import" in request.POST and not (error or seen["error"] or seen["question"]):
        others = list(waiting.order_by("pk")) if request.POST.get("others") else []
        with transaction.atomic():
            for each in (found, *others):
                uploads.start_import(each, user, mapping, answers)
        return redirect("logs", found.tunnel_id) if others else redirect(found)
    options = {value: _options(value) for value, _ in CHOICES}
    columns = [
        column | {"index": index, "options": options[column["channel"] or ""]}
        for index, column in enumerate(seen["columns"])
    ]
    leading = (
        c for c in columns if c["channel"] in _LEADING or c["questioned"] or c["header"] in mapping
    )
    main = sorted(
        leading, key=lambda column: [*_LEADING, column["channel"]].index(column["channel"])
    )
    return show(
        request,
        "tunnel/preview.html",
        found.tunnel,
        "logs",
        log=found,
        question=seen["question"],
        error=error or seen["error"],
        main=main,
        rest=[column for column in columns if column not in main],
        has_torque=any(column["channel"] == "torque" for column in columns),
        mapping=json.dumps(mapping),
        answers=answers,
        waiting=waiting.count(),
    )


def _options(chosen: str) -> SafeString:
    """Written once for each channel, as a file may have thousands of columns."""
    marked = ((value, " selected" * (value == chosen), words) for value, words in CHOICES)
    return format_html_join("", '<option value="{}"{}>{}</option>', marked)


def answers_of(request: HttpRequest) -> uploads.Answers:
    form = AnswersForm(request.POST)
    form.is_valid()
    return {key: value for key, value in form.cleaned_data.items() if value not in (None, "")}


def _mapping(request: HttpRequest) -> ColumnMap:
    """The corrections so far, and those just made. Untouched columns stay as they were read."""
    sent = request.POST
    try:
        mapping: dict[str, Any] = dict(parse_mapping(json.loads(sent.get("mapping", "{}"))))
    except ValueError:
        raise Refusal("The form was damaged on its way. Make the corrections again.") from None
    for index, header in enumerate(_headers(request)):
        channel, unit = sent.get(f"channel-{index}", ""), sent.get(f"unit-{index}", "").strip()
        was_channel, _, was_unit = sent.get(f"was-{index}", "").partition(":")
        confirmed = f"confirmed-{index}" in sent
        if confirmed or (channel, unit) != (was_channel, was_unit):
            entry = {"channel": channel or None, "confirmed": confirmed}
            mapping[header] = entry | (
                {"unit": unit} if channel and (unit != was_unit or channel == was_channel) else {}
            )
    return parse_mapping(mapping)


def _headers(request: HttpRequest) -> list[str]:
    headers: list[str] = []
    while (header := request.POST.get(f"header-{len(headers)}")) is not None:
        headers.append(header)
    return headers
