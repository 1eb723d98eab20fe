"""The one kind of failure that is shown to users word for word."""


class Refusal(Exception):
    """Something the user can mend. The message says what is wrong and what to do about it."""


class Busy(Refusal):
    """The same request will work a little later."""


class NotReady(Refusal):
    """The request is sound, but something else has to be done first."""
