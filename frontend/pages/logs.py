"""Uploading logs: the preview, its correction, and the import's report."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from frontend.formats import channels_of
from frontend.pages.base import button, needed, paged, posted, show, submit, tunnel_of, user_of
from projects import access
from projects.errors import Refusal
from projects.logs import uploads
from projects.models import Job, Log, Role, Tunnel, User
from projects.reading.channels import CHANNELS
from projects.reading.options import IGNORE, LABEL_CHANNELS, ColumnMap, parse_mapping

CHOICES = [
    ("", "Keep under its own name"),
    *((name, channel.label) for name, channel in CHANNELS.items()),
    (IGNORE, "Leave out"),
]
# The preview lists these first, in this order.
_LEADING = [name for name, channel in CHANNELS.items() if not channel.several]


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = _FilesInput

    def clean(self, value: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file) for file in value or [None]]


class UploadForm(forms.Form):
    logs = FilesField(
        label="Log files",
        max_length=255,
        help_text="CSV, TSV, Excel, gzip or zip, as the machine saved them.",
    )

    mapping = forms.FileField(
        label="Mapping",
        required=False,
        help_text="A JSON file that names each column's channel. It takes the preview's place.",
    )

    def clean_mapping(self) -> ColumnMap:
        file = self.cleaned_data["mapping"]
        try:
            return parse_mapping(json.loads(file.read(2**23))) if file else {}
        except (ValueError, RecursionError):
            raise forms.ValidationError("This is not a JSON file.") from None
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class AnswersForm(forms.Form):
    sheet = forms.CharField(required=False, strip=False, max_length=200)
    day_first = forms.NullBooleanField(required=False)
    decimal = forms.ChoiceField(choices=[(".", "."), (",", ",")], required=False)


class LabelColumnsForm(forms.Form):
    """For a table of labels whose headers were not understood."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for channel, words in (("from", "From"), ("to", "To"), ("ground_class", "Class")):
            self.fields[channel] = forms.CharField(
                label=f"Header of the “{words}” column", required=False
            )


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, form = tunnel_of(request, pk, needed(request)), UploadForm(**posted(request))
    if onward := submit(
        form, lambda typed: _receive(tunnel, typed["logs"], typed["mapping"], user_of(request))
    ):
        return redirect(onward)
    page = paged(request, tunnel.logs.defer("mapping"), 25)
    working = tunnel.jobs.filter(queue="short", status__in=Job.OPEN).order_by("pk").first()
    return show(
        request,
        "tunnel/logs.html",
        tunnel,
        "logs",
        form=form,
        page=page,
        channels=channels_of(tunnel),
        job=working,
    )


@transaction.atomic
def _receive(tunnel: Tunnel, files: list[Any], mapping: ColumnMap, by: User) -> str:
    logs = [uploads.keep(tunnel, file, Log.Kind.FILE, by) for file in files]
    new = [log for log in logs if log.status != Log.Status.IMPORTED]
    if new and not mapping and uploads.needs_a_look(new[0], uploads.preview(new[0], {}, {})):
        return reverse("preview", args=[new[0].pk])
    for log in logs:
        uploads.start_import(log, by, mapping)
    return logs[0].get_absolute_url() if len(logs) == 1 else reverse("logs", args=[tunnel.pk])


@require_safe
def log(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Log.objects.select_related("tunnel__project"), user_of(request), pk)
    tunnel, job = found.tunnel, found.jobs.first()
    return show(
        request,
        "tunnel/log.html",
        tunnel,
        "logs",
        log=found,
        report=found.report,
        unreadable=(found.report or {}).get("unreadable", {}).items(),
        job=job,
        form=LabelColumnsForm(),
        has_run=tunnel.runs.filter(task="torque").exists(),
    )


def preview(request: HttpRequest, pk: int) -> HttpResponse:
    user = user_of(request)
    found = access.fetch(Log.objects.filter(kind=Log.Kind.FILE), user, pk, Role.EDITOR)
    answers, mapping, error = _answers(request), ColumnMap(), None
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


def _answers(request: HttpRequest) -> uploads.Answers:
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


@button
def answer(request: HttpRequest, pk: int) -> None:
    """Import again, with the answer to the question that the last try asked."""
    user, form = user_of(request), LabelColumnsForm(data=request.POST)
    found = access.fetch(Log.objects.exclude(kind=Log.Kind.FEED), user, pk, Role.EDITOR)
    latest = found.jobs.filter(kind=Job.Kind.IMPORT).first()
    before: dict[str, Any] = latest.arguments if latest else {}
    mapping, answers = dict(before.get("mapping", {})), before.get("answers", {})
    if found.holds_labels and form.is_valid():
        named = {header: channel for channel, header in form.cleaned_data.items() if header}
        mapping = parse_mapping(named, LABEL_CHANNELS) or mapping
    uploads.start_import(found, user, mapping, answers | _answers(request))


@button
def remove(request: HttpRequest, pk: int) -> str:
    found = access.fetch(Log, user_of(request), pk, Role.EDITOR)
    uploads.start_removal(found, user_of(request))
    messages.success(request, f"Removing {found}.")
    return reverse("logs", args=[found.tunnel_id])
