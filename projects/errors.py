"""The one kind of failure that is shown to users word for word."""


class Refusal(Exception):
    """Something the user can mend. The message says what is wrong and what to do about it."""


class Busy(Refusal):
    """The same request will work a little later."""


class NotReady(Refusal):
    """The request is sound, but something else has to be done first."""


class OverQuota(Refusal):
    """The same request will work once the project has room."""


def check_format(what: str, stored: int, known: int) -> None:
    if stored > known:
        raise NotReady(
            f"{what} was stored by a newer version of Cutterhead, in format {stored}, and this "
            f"version reads up to format {known}. Ask the operator to upgrade."
        )
