"""TRLS-SVR under other settings, without the cost of finding its working modes again."""

from dataclasses import dataclass
from typing import Any

from projects.columns import Floats
from workers.torque.estimator import Tick
from workers.torque.trls_svr.model import TrlsSvr


@dataclass(eq=False, kw_only=True)
class _KnownModes(TrlsSvr):
    def _learn_history(self, X: Floats, y: Floats, tick: Tick) -> None:
        self.fit_knowledge(X, y, self.labels_)


def variant(fitted: TrlsSvr, **parameters: Any) -> TrlsSvr:
    """An unfitted model with `fitted`'s modes and kernel width, to be fitted to the same rows."""
    return _KnownModes(labels_=fitted.labels_, **fitted.describe() | parameters)
