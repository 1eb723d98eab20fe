"""Who belongs to a project, and whether they are mailed its alerts."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from frontend.pages.base import button, needed, paged, posted, show, submit, user_of
from projects.accounts import access, members
from projects.mail import outbox
from projects.models import Membership, Project, Role


class MemberForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254)
    role = forms.ChoiceField(
        choices=Role.choices,
        help_text="A viewer reads. An editor also uploads, starts runs, and removes or restores "
        "logs, labels and machines. An owner also manages members, shares knowledge, and deletes "
        "tunnels.",
    )


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    user, form = user_of(request), MemberForm(**posted(request))
    found = access.fetch(Project, user, pk, needed(request, Role.OWNER))
    if member := submit(form, lambda typed: members.set_role(found, **typed, by=user)):
        notice = members.invitation_notice(member.user)
        messages.success(request, f"{member.user} is now {member.role} of this project. {notice}")
        return redirect("members", pk)
    return show(
        request,
        "project/members.html",
        found,
        "members",
        form=form,
        members=found.memberships.select_related("user"),
        page=paged(request, outbox.undelivered(found), 20),
    )


@button
def remove(request: HttpRequest, pk: int) -> str | None:
    user = user_of(request)
    members.remove_member(member := access.fetch(Membership, user, pk), user)
    return reverse("projects") if member.user == user else None


@button
def alert_mail(request: HttpRequest, pk: int) -> None:
    user = user_of(request)
    members.set_alert_mail(access.fetch(Project, user, pk), user, request.POST.get("wanted") == "1")
