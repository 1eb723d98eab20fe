"""How a log would be read, and correcting that."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from frontend.pages.base import show, user_of
from frontend.pages.data import decisions
from projects.accounts import access
from projects.errors import Refusal
from projects.logs import mends, uploads
from projects.models import Log, Role, User
from projects.reading.channels import CHANNELS
from projects.reading.headers.fitness import lacking
from projects.reading.headers.mapping import matches
from projects.reading.options import IGNORE, ColumnMap, parse_mapping

# By header: the channel and the unit that were typed, and what is wrong with them.
type Faults = dict[str, tuple[str, str, str]]

CHOICES = [
    ("", "Keep under its own name"),
    *((name, channel.label) for name, channel in CHANNELS.items()),
    (IGNORE, "Leave out"),
]
# The preview lists these first, in this order.
_LEADING = [
    *(name for name, channel in CHANNELS.items() if not channel.several),
    "chamber_pressure",
]


def preview(request: HttpRequest, pk: int) -> HttpResponse:
    """`?with=` names the files that were uploaded with this one, and wait behind it."""
    user, kinds = user_of(request), (Log.Kind.FILE, Log.Kind.FEED)
    found = access.fetch(Log.objects.filter(kind__in=kinds), user, pk, Role.EDITOR)
    form = decisions.AnswersForm(request.POST)
    (mapping, faults), answers = _mapping(request), form.answers()
    if request.method != "POST":
        mapping, answers = uploads.with_last_try(found, {}, {})
    errors = [*(why for *_, why in faults.values()), *map(str, chain(*form.errors.values()))]
    seen = uploads.preview(found, mapping, answers)
    headers = [column["header"] for column in seen["columns"]]
    if request.method != "POST" and mapping and headers and not matches(mapping, headers):
        mapping, seen = {}, uploads.preview(found, {}, answers)
    touched = mends.touched(found, mapping, answers)
    behind = found.tunnel.logs.filter(status=Log.Status.PREVIEW, kind=Log.Kind.FILE)
    behind = behind.filter(pk__in=_ids(request.GET.getlist("with"))).exclude(pk=pk).order_by("pk")
    # The logs that a mend would touch are named before it is made.
    named = request.POST.get("named", "") == _joined(touched) or not touched
    if "import" in request.POST and named and not (errors or seen["error"] or seen["question"]):
        also = None if "every" in request.POST else _ids(request.POST.getlist("also"))
        with transaction.atomic():
            uploads.start_import(found, user, mapping, answers, also)
            alike = list(behind) if "others" in request.POST else []
            shared = {k: v for k, v in answers.items() if k not in mends.OF_ONE_FILE}
            onward = import_checked(alike, user, headers, mapping, shared)
        return redirect(onward or (reverse("logs", args=[found.tunnel_id]) if alike else found))
    now = (
        decisions.settled(found, seen["decisions"], uploads.answered(found, answers))
        if seen["decisions"]
        else {}
    )
    asked = seen["question"]["option"] if seen["question"] else ""
    columns = _columns(found, seen["columns"], mapping, faults)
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
        errors=list(filter(None, [*errors, seen["error"], decisions.overruled(now, answers)])),
        main=main,
        rest=[column for column in columns if column not in main],
        has_torque=any(column["channel"] == "torque" for column in columns),
        lacking=lacking({column["channel"] for column in columns}),
        mapping=json.dumps(mapping),
        form=decisions.form_for(now, seen["decisions"].get("sheets", []), answers, asked),
        behind=behind.only("name", "answers"),
        touched=touched,
        named=_joined(touched),
        also=_ids(request.POST.getlist("also")),
    )


def import_checked(
    logs: list[Log], by: User, checked: Iterable[str], mapping: ColumnMap, answers: uploads.Answers
) -> str | None:
    """Imports the logs whose headers are all `checked`. Gives the address that checks the rest."""
    known, unchecked = list(checked), []
    for log in logs:
        seen = uploads.preview(log, mapping, answers)
        if uploads.needs_a_look(seen, known):
            unchecked.append(log.pk)
        else:
            uploads.start_import(log, by, mapping, answers)
    if not unchecked:
        return None
    return reverse(
        "preview",
        args=[unchecked[0]],
        query={"with": ",".join(map(str, unchecked[1:]))} if unchecked[1:] else None,
    )


def _ids(sent: list[str]) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,18}", ",".join(sent))]


def _joined(logs: list[Log]) -> str:
    return ",".join(str(log.pk) for log in logs)


def _columns(
    log: Log, seen: list[dict[str, Any]], mapping: ColumnMap, faults: Faults
) -> list[dict[str, Any]]:
    """The preview's columns, with what was mistyped and the doubts that the import met later."""
    columns: dict[str, dict[str, Any]] = {
        column["header"]: column | {"was": (column["channel"], column["unit"])} for column in seen
    }
    failed = uploads.last_failure(log)
    for doubt in (failed.question or {}).get("doubts", []) if failed and seen else ():
        header, entry = doubt["header"], mapping.get(doubt["header"])
        read = doubt["channel"], doubt.get("unit")
        column = columns.setdefault(
            header, doubt | {"unit": read[1], "was": read, "questioned": False}
        )
        if column["was"] == read and not (entry and entry.get("confirmed")):
            column |= {"note": doubt["note"], "questioned": True}
    for header, (channel, unit, why) in faults.items():
        if header in columns and channel in dict(CHOICES):
            columns[header] |= {
                "channel": channel,
                "unit": unit,
                "note": why,
                "mistyped": True,
                "questioned": True,
            }
    options = {value: _options(value) for value, _ in CHOICES}
    return [
        {**column, "index": index, "options": options[column["channel"] or ""]}
        for index, column in enumerate(columns.values())
    ]


def _options(chosen: str) -> SafeString:
    """Written once for each channel, as a file may have thousands of columns."""
    marked = ((value, " selected" * (value == chosen), words) for value, words in CHOICES)
    return format_html_join("", '<option value="{}"{}>{}</option>', marked)


def _mapping(request: HttpRequest) -> tuple[ColumnMap, Faults]:
    """The corrections so far, and those just made. Untouched columns stay as they were read."""
    sent, faults = request.POST, {}
    try:
        mapping = parse_mapping(json.loads(sent.get("mapping", "{}")))
    except ValueError, Refusal:
        mapping, faults[""] = {}, ("", "", "The form was damaged. Make the corrections again.")
    for index, header in enumerate(_headers(request)):
        channel, unit = sent.get(f"channel-{index}", ""), sent.get(f"unit-{index}", "").strip()
        was_channel, _, was_unit = sent.get(f"was-{index}", "").partition(":")
        confirmed = f"confirmed-{index}" in sent
        if confirmed or (channel, unit) != (was_channel, was_unit):
            entry = {"channel": channel or None, "confirmed": confirmed}
            chosen = channel and (unit != was_unit or (unit and channel == was_channel))
            try:
                mapping |= parse_mapping({header: entry | ({"unit": unit} if chosen else {})})
            except Refusal as refusal:
                faults[header] = channel, unit, str(refusal)
    return mapping, faults


def _headers(request: HttpRequest) -> list[str]:
    headers: list[str] = []
    while (header := request.POST.get(f"header-{len(headers)}")) is not None:
        headers.append(header)
    return headers
