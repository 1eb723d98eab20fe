"""A period's report, those that were issued, and their schedules."""

from base64 import b64encode
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from frontend.pages.base import (
    asked,
    needed,
    offer,
    one_of,
    paged,
    show,
    submit,
    tunnel_of,
    user_of,
)
from projects import changes, deletion
from projects.accounts import access
from projects.documents import files, issuing
from projects.documents.periods import Covered
from projects.documents.report import covered_by, document
from projects.errors import Refusal
from projects.ground import Ground
from projects.models import IssuedReport, ReportComment, ReportPeriod, ReportSchedule, ReportSection
from projects.reports.progress import Progress


def _ticks(**options: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple({"class": "ticks"}), **options
    )


class ChoiceForm(forms.Form):
    by = forms.ChoiceField(choices=ReportPeriod.choices, initial="day")
    until = forms.DateField()
    shift = forms.IntegerField(min_value=1, max_value=3, initial=1)
    sections = _ticks(choices=ReportSection.choices, initial=ReportSection.values)


class CommentForm(forms.Form):
    text = forms.CharField(label="Comment", max_length=5000, widget=forms.Textarea({"rows": 3}))


class ScheduleForm(forms.Form):
    period = forms.ChoiceField(label="After each", choices=ReportPeriod.choices, initial="week")
    sections = _ticks(choices=ReportSection.choices, initial=ReportSection.values)
    recipients = _ticks(label="Mail it to")


class LogoForm(forms.Form):
    file = forms.FileField(label="PNG or JPEG", required=False, help_text="None removes the logo.")


def report(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    chosen, drive = asked(request, ChoiceForm), Progress(tunnel)
    sections, shift = chosen["sections"], min(chosen["shift"], tunnel.shifts_a_day)
    try:
        covered = covered_by(tunnel, chosen["by"], str(chosen["until"] or ""), shift)
    except Refusal as refusal:
        return show(request, "tunnel/report.html", tunnel, "report", refusal=refusal)
    comment, issue = (
        CommentForm(**one_of(request, "comment")),
        forms.Form(**one_of(request, "issue")),
    )

    def add(typed: dict[str, Any]) -> ReportComment:
        return changes.add(ReportComment(tunnel=tunnel, author=user, **covered.key, **typed), user)

    def query(of: Covered) -> str:
        place: dict[str, Any] = {"by": of.period, "until": of.date, "shift": of.shift}
        return urlencode(place | {"sections": sections}, doseq=True)

    download: dict[str, Any] = covered.key | {"sections": sections}
    if submit(comment, add):
        return redirect(f"{request.path}?{query(covered)}")
    if made := submit(issue, lambda _: issuing.issue(tunnel, covered, sections, user)):
        return redirect(made)
    return show(
        request,
        "tunnel/report.html",
        tunnel,
        "report",
        document=document(tunnel, covered, sections),
        covered=covered,
        part={"day": "shift", "week": "day", "month": "day"}.get(covered.period),
        form=ChoiceForm(initial=chosen),
        shifts=drive.calendar.shift_names,
        classes=Ground(tunnel).classes,
        logo=b64encode(files.logo_of(tunnel.project_id)).decode(),
        download=urlencode(download, doseq=True),
        earlier=covered.start > drive.drive.start and query(covered.before),
        later=covered.end < drive.end and query(covered.after),
        comment=comment,
        issue=issue,
        comments=tunnel.report_comments.filter(**covered.key),
        deleted=deletion.deleted(ReportComment, user).filter(tunnel=tunnel, **covered.key),
    )


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, user = tunnel_of(request, pk, needed(request)), user_of(request)
    schedule, logo = (
        ScheduleForm(**one_of(request, "schedule")),
        LogoForm(**one_of(request, "logo")),
    )
    members = tunnel.project.memberships.values_list("user__email", "user__email")
    offer(schedule, "recipients", list(members))

    def set_logo(typed: dict[str, Any]) -> bool:
        files.set_logo(tunnel.project, typed["file"], user)
        return True

    if submit(logo, set_logo) or submit(
        schedule, lambda typed: changes.add(ReportSchedule(tunnel=tunnel, **typed), user)
    ):
        return redirect("issued-reports", pk)
    kept = tunnel.issued_reports.defer("document", "pdf", "xlsx").select_related("author")
    return show(
        request,
        "tunnel/issued_reports.html",
        tunnel,
        "issued-reports",
        page=paged(request, kept),
        schedule=schedule,
        logo_form=logo,
        logo=b64encode(files.logo_of(tunnel.project_id)).decode(),
        deleted=deletion.deleted(ReportSchedule, user).filter(tunnel=tunnel),
    )


@require_safe
def issued(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(IssuedReport.objects.defer("pdf", "xlsx"), user_of(request), pk)
    return show(
        request,
        "tunnel/issued_report.html",
        found.tunnel,
        "issued-reports",
        issued=found,
        document=found.document,
        classes=Ground(found.tunnel).classes,
        changes=issuing.changes(found),
    )
