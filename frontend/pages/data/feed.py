"""A tunnel's live feed: its health, and the file that sets one up."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from frontend.pages.base import needed, posted, show, submit, tunnel_of, user_of
from projects import feeds
from projects.models import Feed

_SCHEMES = {"opcua": ("opc.tcp://",), "mqtt": ("mqtt://", "mqtts://")}


class FeedForm(forms.Form):
    source = forms.ChoiceField(label="Send from", choices=Feed.Source.choices)
    address = forms.CharField(
        label="Folder or address, as the site's computer sees it",
        max_length=500,
        help_text=r"Such as D:\Logs, opc.tcp://plc:4840 or mqtt://broker:1883.",
    )
    topic = forms.CharField(
        label="Topic, for MQTT", max_length=500, required=False, initial="tbm/#"
    )

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        schemes = _SCHEMES.get(typed.get("source", ""))
        if schemes and (address := typed.get("address")) and not address.startswith(schemes):
            if "://" in address:
                self.add_error("address", f"This address must begin with {' or '.join(schemes)}.")
            else:
                typed["address"] = schemes[0] + address
        return typed | {"topic": typed.get("topic") or "#"}


def feed(request: HttpRequest, pk: int) -> HttpResponse:
    tunnel, form = tunnel_of(request, pk, needed(request)), FeedForm(**posted(request))
    url = request.build_absolute_uri("/").rstrip("/")
    if text := submit(
        form, lambda typed: feeds.configuration(tunnel, user_of(request), url, **typed)
    ):
        saving = content_disposition_header(True, "cutterhead-feed.toml") or ""
        headers = {"Content-Disposition": saving, "Cache-Control": "no-store"}
        return HttpResponse(text, "application/toml; charset=utf-8", headers=headers)
    return show(request, "tunnel/feed.html", tunnel, "feed", form=form)
