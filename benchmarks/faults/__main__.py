"""Kills at random moments, in storms of about 200, each on a new installation."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import batched
from statistics import median

from benchmarks.faults.storm import Outcome, plan, storm
from benchmarks.faults.target import LOST_QUEUE
from benchmarks.figures import Figure, show

KILLS, _FAULTS_A_STORM = 1_000, 219


def measure(kills: int, seed: int) -> Iterator[Figure]:
    found = Outcome()
    for number, faults in enumerate(batched(plan(kills, seed), _FAULTS_A_STORM, strict=False)):
        storm(found, list(faults), seed + number)
        print(f"After {found.faults.total()} faults: {dict(found.tallies)}", file=sys.stderr)
    made = found.faults.total() - found.faults[LOST_QUEUE]
    yield Figure(
        "Kills of a worker, the web server, PostgreSQL, a child of one, the broker, all of those, "
        "or the site's feed",
        f"{made:,}, and {found.faults[LOST_QUEUE]} losses of the broker's queue",
        f"{found.during_jobs:,} came while a job ran; {found.resent:,} requests were sent again",
        f"{KILLS:,}",
        made >= KILLS,
    )
    for name, (acknowledged, lost, doubled) in found.tallies.items():
        copies = f"{found.copies_of_mail} came again under the same Message-ID" * (name == "mails")
        what, value = f"Of {acknowledged:,} {name}", f"{lost} lost, {doubled} doubled"
        yield Figure(what, value, copies, "0", not lost + doubled)
    reasons = "; ".join(f"{n} × “{text}”" for text, n in Counter(found.failures).items())
    yield Figure(
        f"Of {found.jobs:,} jobs, tried again {found.retries} times",
        f"{found.stuck} stuck, {found.repeated_trials} trials recorded twice",
        f"failed: {reasons or 'none'}",
        "0",
        not found.stuck + found.repeated_trials,
    )
    yield Figure(
        "From a fault until every service runs and the health check passes",
        f"median {median(found.recoveries):.1f} s, longest {max(found.recoveries):.1f} s",
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--kills", type=int, default=KILLS)
parser.add_argument("--seed", type=int, default=0)
show(measure(**vars(parser.parse_args())))
