import logging
import threading

logger = logging.getLogger("cutterhead-feed")


class Status:
    """What a source and the sender share: whether to stop, and what ails the source."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.fault = ""

    def ails(self, fault: str) -> None:
        """An empty `fault` says that all is well."""
        if fault != self.fault:
            logger.log(logging.WARNING if fault else logging.INFO, fault or "The source is sound.")
        self.fault = fault
