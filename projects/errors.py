"""The one kind of failure that is shown to users word for word."""


class Refusal(Exception):
    """Something the user can mend. The message says what is wrong and what to do about it."""
