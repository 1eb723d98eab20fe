from collections.abc import Callable

# Long work calls this with its share done (0 to 1) and a few words. It raises to cancel the work.
type Progress = Callable[[float, str], None]


def silent(done: float, message: str) -> None:
    """For work that nobody watches."""
