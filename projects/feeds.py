"""The feeds that run at a tunnel's site: their configuration files, and their health."""

import json
from typing import Any

from django.db import transaction

from projects import accounts, audit
from projects.models import Feed, Tunnel, User

MOST_FEEDS = 20
_SECTIONS = {
    Feed.Source.FOLDER: """[folder]
path = {address}
# pattern = "*.csv"
""",
    Feed.Source.OPCUA: """[opcua]
url = {address}
# Every variable below this node is sent, under its path.
# node = "ns=2;s=TBM"
# username = ""
# password = ""
""",
    Feed.Source.MQTT: """[mqtt]
url = {address}
topics = [{topic}]
# username = ""
# password = ""
""",
}


@transaction.atomic
def configuration(tunnel: Tunnel, by: User, url: str, source: str, address: str, topic: str) -> str:
    """The text of cutterhead-feed.toml, with a new token for this project alone."""
    token = accounts.issue_token(by, f"Feed of {tunnel}"[:100], project=tunnel.project)
    audit.record(tunnel.project_id, by, f"Made a token for a feed of {tunnel}")
    section = _SECTIONS[Feed.Source(source)].format(address=_quoted(address), topic=_quoted(topic))
    return (
        "# Run `cutterhead-feed` beside this file. Keep it private, as it holds a token.\n"
        f"url = {_quoted(url)}\ntoken = {_quoted(token)}\ntunnel = {tunnel.pk}\n\n{section}"
    )


def _quoted(text: str) -> str:
    """JSON's strings are TOML's too, but for the character DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def report(tunnel: Tunnel, name: str, **health: Any) -> Feed:
    feed, new = tunnel.feeds.update_or_create(name=name, defaults=health)
    if new:
        Feed.objects.filter(pk__in=tunnel.feeds.order_by("-seen_at")[MOST_FEEDS:]).delete()
    return feed
