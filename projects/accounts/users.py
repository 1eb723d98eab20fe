"""Making accounts, and the links that open them."""

import secrets
from datetime import timedelta

from django.core import signing
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import IntegrityError, connection, transaction
from django.urls import reverse

from projects.errors import Refusal
from projects.models import Membership, Project, Role, User

FIRST_ACCOUNT_LINK_LIFE = timedelta(days=1)
_SALT = "first-account"


@transaction.atomic
def add_user(email: str, password: str | None = None) -> User:
    """Without a password, the account is opened by `password_path` or by a token."""
    user = User(email=email.strip().lower())
    user.set_password(password)
    try:
        validate_email(user.email)
        user.save()
    except ValidationError:
        raise Refusal(f"{email} is not an e-mail address.") from None
    except IntegrityError:
        raise Refusal(f"There is already an account for {user.email}.") from None
    hand_over_demo()
    return user


def hand_over_demo() -> None:
    """The demo can be made before any account is, and then belongs to the first."""
    if first := User.objects.order_by("id").first():
        for project in Project.objects.filter(simulated=True, memberships=None):
            Membership.objects.create(project=project, user=first, role=Role.OWNER)


def first_account_path() -> str | None:
    if User.objects.exists():
        return None
    # `reverse` would load every page, and add a second to the first start.
    return f"/welcome/{signing.dumps(secrets.token_hex(4), salt=_SALT)}/"


def opens_first_account(key: str) -> bool:
    try:
        signing.loads(key, salt=_SALT, max_age=FIRST_ACCOUNT_LINK_LIFE)
    except signing.BadSignature:
        return False
    return not User.objects.exists()


@transaction.atomic
def add_first_user(key: str, email: str, password: str) -> User:
    with connection.cursor() as cursor:
        cursor.execute("LOCK TABLE projects_user IN EXCLUSIVE MODE")
    if not opens_first_account(key):
        raise Refusal("This link has been used or has expired.")
    return add_user(email, password)


def password_path(user: User) -> str:
    """A link that sets the user's password, once."""
    from allauth.account.forms import default_token_generator
    from allauth.account.utils import user_pk_to_url_str

    keys = {"uidb36": user_pk_to_url_str(user), "key": default_token_generator.make_token(user)}
    return reverse("account_reset_password_from_key", kwargs=keys)
