"""The small pieces of markup that many templates use."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from django.template import Context, Library
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.safestring import SafeString

from frontend.charts.colours import shade
from projects.mail import outbox
from projects.models import Project

register = Library()


@register.simple_tag
def chart(route: str, pk: int, name: str, label: str, **query: Any) -> SafeString:
    """A place for a figure, which the page fetches once it is shown."""
    given = {key: value for key, value in query.items() if value not in (None, "")}
    address = f"{reverse(route, args=[pk, name])}?{urlencode(given, doseq=True)}"
    return format_html(
        '<figure class="chart" data-chart="{}" data-src="{}" aria-label="{}"></figure>',
        name,
        address,
        label,
    )


@register.simple_tag(takes_context=True)
def press(
    context: Context, words: str, route: str, *ids: int, look: str = "", sure: str = ""
) -> SafeString:
    """A button that posts to a route. `sure` is a question to confirm first."""
    return format_html(
        '<form class="press" method="post" action="{}" data-sure="{}">'
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<button class="{}">{}</button></form>',
        *(reverse(route, args=ids), sure, context["csrf_token"], look, words),
    )


@register.simple_tag
def sends_mail() -> bool:
    return outbox.is_set_up()


@register.simple_tag
def undelivered_mail(project: Project) -> int:
    lately = outbox.undelivered(project).filter(created_at__gt=timezone.now() - timedelta(days=7))
    return lately.exclude(error=outbox.NOT_SET_UP).count()


@register.filter
def ground(name: str, classes: Iterable[str]) -> SafeString:
    return format_html('<span class="ground ground-{}">{}</span>', shade(name, classes), name)


@register.filter
def entry(table: Mapping[Any, Any], key: Any) -> Any:
    return table.get(key, key)


@register.filter
def beside(first: Iterable[Any], second: Iterable[Any]) -> list[tuple[Any, Any]]:
    return list(zip(first, second, strict=False))
