"""Uploading logs, and the report of each import."""

import json
from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_safe

from frontend.formats import channels_of
from frontend.pages.base import button, needed, paged, posted, show, submit, tunnel_of, user_of
from frontend.pages.data import decisions
from frontend.pages.data.preview import import_checked
from projects import deletion, jobs
from projects.accounts import access
from projects.errors import Refusal
from projects.logs import uploads
from projects.logs.report import outcome
from projects.models import Job, Log, Role, Task, Tunnel, User
from projects.reading.channels import CHANNELS
from projects.reading.options import ColumnMap, parse_mapping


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
        except ValueError, RecursionError:
            raise forms.ValidationError("This is not a JSON file.") from None
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class ColumnsForm(forms.Form):
    """For a table whose headers were not understood."""

    def __init__(self, log: Log, **options: Any) -> None:
        super().__init__(**options)
        names = (
            ("from", "to", "ground_class") if log.holds_labels else uploads.channels_of(log.kind)
        )
        for name in () if log.holds_rows else names:
            words = name.removeprefix("ground_").capitalize()
            self.fields[name] = forms.CharField(
                label=f"Header of the “{words}” column", required=False
            )


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, form = tunnel_of(request, pk, needed(request)), UploadForm(**posted(request))
    if onward := submit(
        form, lambda typed: _receive(tunnel, typed["logs"], typed["mapping"], user_of(request))
    ):
        return redirect(onward)
    page = paged(request, tunnel.logs.defer("mapping", "decisions", "open_ends"), 25)
    working = tunnel.jobs.filter(queue=jobs.SHORT, status__in=Job.OPEN, due_at=None).last()
    return show(
        request,
        "tunnel/logs.html",
        tunnel,
        "logs",
        form=form,
        page=page,
        channels=channels_of(tunnel),
        job=working,
        deleted=deletion.deleted(Log, user_of(request))
        .filter(tunnel=tunnel)
        .only("name", "answers", "deleted_at"),
        torque_awaits=_torque_awaits(tunnel),
    )


def _torque_awaits(tunnel: Tunnel) -> bool:
    """Whether a first torque run is the next step."""
    return "torque" in tunnel.columns and not tunnel.runs.filter(task=Task.TORQUE).exists()


@transaction.atomic
def _receive(tunnel: Tunnel, files: list[Any], mapping: ColumnMap, by: User) -> str:
    logs = list(dict.fromkeys(uploads.keep(tunnel, file, Log.Kind.FILE, by) for file in files))
    unchecked = [] if mapping else [log for log in logs if log.status != Log.Status.IMPORTED]
    for log in (log for log in logs if log not in unchecked):
        uploads.start_import(log, by, mapping)
    if onward := import_checked(unchecked, by, tunnel.mapping, {}, {}):
        return onward
    return logs[0].get_absolute_url() if len(logs) == 1 else reverse("logs", args=[tunnel.pk])


@require_safe
def log(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Log.objects.select_related("tunnel__project"), user_of(request), pk)
    tunnel, job = found.tunnel, found.jobs.first()
    read = found.holds_rows and found.report
    return show(
        request,
        "tunnel/log.html",
        tunnel,
        "logs",
        log=found,
        report=found.report,
        unreadable=(found.report or {}).get("unreadable", {}).items(),
        job=job,
        form=ColumnsForm(found),
        lead=_lead(found, job),
        decisions=decisions.in_words(found) if read else [],
        columns=_columns(found) if read else [],
        torque_awaits=_torque_awaits(tunnel),
    )


def _lead(log: Log, job: Job | None) -> str:
    """The job's own words, unless they count rows that have since passed to or from other logs."""
    counts = job is None or job.message.startswith("Imported")
    if counts and log.holds_rows and log.report:
        now = outcome(log)
        return job.message if job and job.message.startswith(now) else now
    return job.message if job else ""


def _columns(log: Log) -> list[dict[str, Any]]:
    """The stored columns that have a channel, in the order of the channels."""
    found = [(header, e) for header, e in log.mapping.items() if e["channel"] in CHANNELS]
    found.sort(key=lambda pair: (list(CHANNELS).index(pair[1]["channel"]), pair[1].get("name", "")))
    return [{"header": header, "read_as": CHANNELS[e["channel"]], **e} for header, e in found]


@button
def answer(request: HttpRequest, pk: int) -> None:
    """Import again, with the answer to the question that the last try asked."""
    user = user_of(request)
    found = access.fetch(Log.objects.exclude(kind=Log.Kind.FEED), user, pk, Role.EDITOR)
    mapping, answers = uploads.with_last_try(
        found, {}, decisions.AnswersForm(request.POST).answers()
    )
    failed = uploads.last_failure(found)
    if (form := ColumnsForm(found, data=request.POST)).is_valid():
        named = {header: channel for channel, header in form.cleaned_data.items() if header}
        mapping = parse_mapping(named, uploads.channels_of(found.kind)) or mapping
    uploads.start_import(
        found, user, mapping, answers, failed.arguments.get("also") if failed else None
    )
