"""The account of some rows, with no database."""

from datetime import time
from zoneinfo import ZoneInfo

import numpy as np

from projects.columns import length, take
from projects.drive import screening, stretches
from projects.drive.account import Account, Site
from projects.drive.calendar import Calendar
from projects.reading.channels import possible

CALENDAR = Calendar(ZoneInfo("UTC"), time(6), 2)


def account_of(rows, **typed):
    by = typed.get("ordered_by", "time")
    rows = take(rows, rows[by].argsort(kind="stable"))
    rows = take(rows, screening.misplaced(rows, opens=True, closes=True) == 0)
    rows = {
        name: np.where(values == values.clip(*possible(name)), values, np.nan)
        for name, values in rows.items()
    }
    parts = stretches.cut(rows, rows[by], slice(None), np.zeros(length(rows), int))
    return Account(parts, Site(CALENDAR, **typed))


def without(rows, *names):
    return {name: values for name, values in rows.items() if name not in names}
