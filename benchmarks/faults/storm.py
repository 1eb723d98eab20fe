"""kill -9 at random moments, on an installation of its own, while a site keeps it busy.

The seed fixes the order of the faults and the pauses between them; what each one interrupts
depends on the machine.
"""

import random
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.faults.site import EMAIL, PATIENCE_SECONDS, Gateway, Mailbox, Site, Tally
from benchmarks.faults.target import EVERYTHING, LOST_QUEUE, SERVICES, Target
from tests.launch.watching import eventually

FEED = "the site's feed"
_OPEN = """
    SELECT id FROM projects_job
    WHERE status IN ('queued', 'running') AND coalesce(due_at, now()) <= now()
"""
_HELD = "SELECT id FROM projects_job WHERE status = 'running' AND heartbeat_at IS NOT NULL"
_REPEATED_TRIALS = """
    SELECT 1 FROM projects_trial GROUP BY run_id, model, record -> 'number' HAVING count(*) > 1
"""
# Mail whose sender was killed is taken again after three minutes, which are not waited for.
_RETRY_MAIL = """
    UPDATE projects_mail SET due_at = now() WHERE status = 'waiting' AND due_at > now() RETURNING id
"""
_UNSENT = "SELECT id FROM projects_mail WHERE status = 'waiting'"


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)
    during_jobs: int = 0
    recoveries: list[float] = field(default_factory=list)
    tallies: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    copies_of_mail: int = 0
    jobs: int = 0
    retries: int = 0
    stuck: int = 0
    repeated_trials: int = 0
    failures: list[str] = field(default_factory=list)
    resent: int = 0


def plan(kills: int, seed: int) -> list[str]:
    """Rounds of every fault in a random order. The queue's loss is not counted as a kill."""
    chance, faults = random.Random(seed), list[str]()
    every = [*SERVICES, EVERYTHING, FEED, LOST_QUEUE]
    while len(faults) - faults.count(LOST_QUEUE) < kills:
        faults += chance.sample(every, len(every))
    return faults


def storm(outcome: Outcome, faults: list[str], seed: int, longest_pause: float = 2) -> None:
    """Adds what it finds to the outcome."""
    moments, victims = random.Random(seed), random.Random(seed)
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as at_site,
        closing(Mailbox()) as mailbox,
        closing(Target(Path(home), mailbox.port)) as target,
        closing(Gateway(target.cutterhead, EMAIL)) as api,
        ThreadPoolExecutor(8) as threads,
    ):
        site = Site(api, target, Path(at_site), rings=max(60, 20 * len(faults)))
        clients = [threads.submit(loop) for loop in site.clients]
        try:
            for fault in faults:
                time.sleep(moments.uniform(0.3, longest_pause))
                outcome.during_jobs += bool(target.ask(_HELD))
                outcome.faults[fault] += 1
                if fault == FEED:
                    site.feed.kill()
                    site.feed.start()
                    continue
                struck = time.monotonic()
                target.strike(fault, victims)
                time.sleep(0.1)
                eventually(target.is_whole, PATIENCE_SECONDS)
                outcome.recoveries.append(time.monotonic() - struck)
        finally:
            site.closed.set()
        for client in clients:
            client.result()
        _settle(site, target)
        crashes = target.ask("SELECT crashes FROM projects_job")
        outcome.jobs += len(crashes)
        outcome.retries += sum(crashes)
        outcome.resent += api.resent
        outcome.stuck += len(target.ask(_OPEN))
        outcome.failures += target.ask("SELECT message FROM projects_job WHERE status = 'failed'")
        outcome.repeated_trials += len(target.ask(_REPEATED_TRIALS))
        outcome.copies_of_mail += mailbox.copies
        for name, tally in site.tallies(mailbox).items():
            outcome.tallies[name] = outcome.tallies[name].plus(tally)


def _settle(site: Site, target: Target) -> None:
    """Lets all work end. What has not by then is counted as stuck or lost."""
    site.hasten()
    target.ask(_RETRY_MAIL)
    for ended in (site.is_fed, lambda: not target.ask(_OPEN), lambda: not target.ask(_UNSENT)):
        with suppress(TimeoutError):
            eventually(ended, 2 * PATIENCE_SECONDS)
    site.feed.kill()
