"""The first account, and API tokens. Signing in and passwords are django-allauth's."""

from datetime import timedelta
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django import forms
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from frontend.guards import failure
from frontend.pages.base import button, offer, posted, submit, user_of
from projects import accounts
from projects.accounts import access
from projects.errors import Refusal
from projects.mail import outbox
from projects.models import Mail, Project


class Adapter(DefaultAccountAdapter):
    def send_password_reset_mail(self, user: Any, email: str, context: dict[str, Any]) -> None:
        text = "This link sets a new password for your account. If you did not ask, ignore it."
        outbox.add(user, Mail.Kind.PASSWORD, "Choose a new password", text, path="")


class FirstAccountForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254)
    password = forms.CharField(
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        validators=[validate_password],
        strip=False,
        help_text="At least 8 characters.",
    )


@login_not_required
def welcome(request: HttpRequest, key: str) -> HttpResponse:
    if not accounts.opens_first_account(key):
        return failure(request, 404, "not_found", "This link has been used or has expired.")
    form = FirstAccountForm(**posted(request))
    if user := submit(form, lambda typed: accounts.add_first_user(key, **typed)):
        login(request, user)
        return redirect("home")
    context = {"form": form, "title": "Make the first account", "action": "Make the account"}
    return render(request, "form.html", context)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as a site gateway.")
    project = forms.ModelChoiceField(
        Project.objects.none(), required=False, empty_label="All of mine"
    )
    read_only = forms.BooleanField(required=False, label="Read-only")
    days = forms.IntegerField(
        label="Days until it expires",
        required=False,
        min_value=1,
        max_value=3650,
        help_text="Leave empty for never.",
    )


@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    user, form = user_of(request), TokenForm(**posted(request))
    projects = access.visible(Project.objects.all(), user)
    offer(form, "project", projects)

    def issue(typed: dict[str, Any]) -> str:
        # Each showing of the form has its own CSRF token, and a reload sends the same one again.
        shown = request.POST.get("csrfmiddlewaretoken")
        if shown and shown == request.session.get("token_form"):
            raise Refusal("That token has been made, and cannot be shown again.")
        request.session["token_form"] = shown
        days = typed.pop("days")
        return accounts.issue_token(
            user, expires_at=days and timezone.now() + timedelta(days), **typed
        )

    context = {"secret": submit(form, issue), "form": form, "tokens": accounts.tokens_of(user)}
    return render(request, "tokens.html", context | {"projects": projects.in_bulk()})


@button
def revoke(request: HttpRequest, pk: int) -> None:
    get_object_or_404(accounts.tokens_of(user_of(request)), pk=pk).delete()
