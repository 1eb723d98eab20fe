"""API tokens. Only a digest of each is kept."""

import hashlib
import secrets
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.utils import timezone

from projects.models import Token, User


def issue_token(user: User, name: str, **limits: Any) -> str:
    """The new token's secret, which cannot be shown again. `limits` are fields of `Token`."""
    secret = f"cth_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=digest(secret), **limits)
    return secret


def tokens_of(user: User) -> QuerySet[Token]:
    """A token that is limited in any way must not make or revoke others."""
    if (own := user.token) and (own.read_only or own.project_id or own.expires_at):
        raise PermissionDenied("Only a token without limits may manage tokens.")
    return user.tokens.all()


def user_of_token(secret: str) -> User | None:
    current = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    tokens = Token.objects.filter(current, digest=digest(secret), user__is_active=True)
    for token in tokens.select_related("user"):
        token.user.token = token
        return token.user
    return None


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
