"""Work for the workers: its queue in PostgreSQL, its leases, and the broker's counters."""

from projects.jobs.lifecycle import (
    LONG,
    MAX_CRASHES,
    MOST_MESSAGES,
    SHORT,
    SILENCE,
    cancel,
    claim,
    end,
    enqueue,
    held,
    pause,
    ready,
    rescue,
    schedule,
    send,
    wake_workers,
)

__all__ = [
    "LONG",
    "MAX_CRASHES",
    "MOST_MESSAGES",
    "SHORT",
    "SILENCE",
    "cancel",
    "claim",
    "end",
    "enqueue",
    "held",
    "pause",
    "ready",
    "rescue",
    "schedule",
    "send",
    "wake_workers",
]
