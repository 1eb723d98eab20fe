"""Who a caller is, and what they may reach."""

from projects.accounts.tokens import digest, issue_token, tokens_of, user_of_token
from projects.accounts.users import (
    add_first_user,
    add_user,
    first_account_path,
    hand_over_demo,
    opens_first_account,
    password_path,
)

__all__ = [
    "add_first_user",
    "add_user",
    "digest",
    "first_account_path",
    "hand_over_demo",
    "issue_token",
    "opens_first_account",
    "password_path",
    "tokens_of",
    "user_of_token",
]
