"""A tunnel with no ground mapped yet answers with the live model of the one that it is like."""

from dataclasses import replace
from typing import Any

import numpy as np

from projects import like
from projects.errors import Refusal
from projects.ground import Ground, Source
from projects.models import Result, Run, Task
from workers.ground.live import LiveGround
from workers.ground.wording import sentence
from workers.ml.messages import message
from workers.runs import results
from workers.serving import live

# What a report tells of the model itself, and not of its study.
_KEPT = ("classes", "unit", "label_delay", "channels")
_NO_STUDY: dict[str, Any] = {
    **dict.fromkeys(("samples", "labelled", "last_stretch"), 0),
    **dict.fromkeys(("smote", "winner")),
    **{name: [] for name in ("models", "horizons", "notes", "sources", "importance", "shap_base")},
    **{
        name: {}
        for name in (
            "failed",
            "blend",
            "validation",
            "validation_accuracy",
            "changes",
            "calibration",
        )
    },
}


def save(run: Run) -> str | None:
    """The run's closing message, or None if the tunnel is to have a study of its own."""
    tunnel, lender = run.tunnel, like.lender(run.tunnel)
    if lender is None or (tunnel.row_count and Ground(tunnel).has(Source.MAPPED)):
        return None
    if tunnel.row_count and run.sources is not None and run.sources["tunnels"] != [lender.pk]:
        return None
    try:
        lent_run, lent = live.model_of(lender, Task.GROUND)
    except Refusal:
        if tunnel.row_count:
            return None
        raise Refusal(f"{lender} has no ground model to start from.") from None
    theirs = Result.objects.values_list("report", flat=True).get(run=lent_run)
    said = message("borrowed", tunnel=lender.name)
    report = _NO_STUDY | {name: theirs[name] for name in _KEPT}
    report |= {"summary": said, "rule": "source", "rule_sentence": said}
    report["class_counts"] = [0] * len(theirs["classes"])
    # With no span, the live model goes on to follow whatever rows there are.
    model = LiveGround.after(replace(lent.model, tested=False), {}, {})
    series = {"ground": dict.fromkeys(("mapped", "design", "predicted", "fused"), np.empty(0))}
    verdict = results.Verdict("Another tunnel's ground model", None, None, None, b"")
    results.save(run, None, verdict, report, [], series, model)
    return sentence(said)
