"""Making a plan the tunnel's programme."""

from itertools import accumulate

import numpy as np
from django.db import transaction
from django.utils import timezone

from projects import changes
from projects.errors import Refusal
from projects.models import Milestone, Plan, Tunnel, User
from projects.planning import plans, profiles


@transaction.atomic
def adopt(plan: Plan, by: User) -> Plan:
    """Sets the length, the dates and the milestones. The former milestones can be restored."""
    tunnel = Tunnel.objects.select_for_update(no_key=True).get(pk=plan.tunnel_id)
    found = plans.figures(plan)
    if found["finish"] is None:
        raise Refusal(f"Only a plan with a duration can be the programme. {found['notes'][0]}")
    profile, last = found["profile"], found["finish"]["likely"]
    pace = {c["ground_class"]: (c["working_days"] or 0) / c["metres"] for c in found["classes"]}
    elapsed = [0.0, *accumulate(each["metres"] * pace[each["ground_class"]] for each in profile)]
    # A milestone is at the end of a day: the one in which the class changes.
    days = np.unique(np.ceil(np.round(elapsed[1:-1], 6))).clip(1).tolist()
    reached = np.interp(days, elapsed, profiles.edges(profile)).round(1).tolist()
    dates = plans.days_reached(plan, days) if days else []
    tunnel.milestones.update(deleted_at=timezone.now())
    Milestone.objects.bulk_create(
        Milestone(tunnel=tunnel, day=day, metres=metres, name=plan.name)
        for day, metres in dict(zip(dates, reached, strict=True)).items()
        if day < last
    )
    changes.change(
        tunnel,
        by,
        length=plan.length,
        planned_start=plan.start,
        planned_finish=last,
        working_days=plan.working_days,
    )
    Plan.with_removed.filter(tunnel=tunnel).update(adopted=None)
    plan.adopted = {"profile": profile, "days_per_metre": pace}
    plan.save(update_fields=["adopted"])
    changes.note(plan, by, "Made the programme from")
    return plan
