"""Schemathesis against a local installation's own schema: no 5xx, and no answer that it denies."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.client import QUICK_STUDY, Client, drive
from benchmarks.figures import Figure, show
from tests.installation import Installation

_EMAIL = "schemathesis@example.org"
CHECKS = [
    "not_a_server_error",
    *(
        f"{part}_conformance"
        for part in ("status_code", "content_type", "response_headers", "response_schema")
    ),
]


def _records(project: int, tunnel: int) -> dict[str, dict[str, object]]:
    """One of each kind that is typed."""
    day = "2025-06-16"
    return {
        "machines": {"project": project, "name": "Shield"},
        "thresholds": {"column": "torque", "above": 1},
        "contract-rates": {"ground_class": "soil", "metres_a_day": 9},
        "ground-events": {"start": 1010, "end": 1012},
        "corrections": {"kind": "keep", "axis": "time", "start": 0, "end": 1},
        "milestones": {"day": day, "metres": 9},
        "calendar-periods": {"kind": "holiday", "first": day, "last": day},
        "plans": {"name": "Tender", "length": 90, "start": day, "sources": [tunnel]},
        "cause-rules": {"value": 1, "cause": 1},
        "stop-entries": {"start": 1.75e9, "cause": 1},
        "report-comments": {"period": "day", "date": day, "text": "Dry"},
        "report-schedules": {"recipients": [_EMAIL]},
    }


def probe(cutterhead: Installation, examples: int, phases: str) -> subprocess.CompletedProcess[str]:
    """On a new account with one of everything, so that calls find things."""
    client = Client(cutterhead, _EMAIL)
    tunnel = client.add_tunnel("Drive", *drive(60, step=60))
    for job in (client.start(tunnel, task="torque"), client.start(tunnel, **QUICK_STUDY)):
        client.succeed(job)
    number = int(tunnel.split("/")[1])
    other = client.call("GET", f"projects/{client.add_project('Other')}/")
    knowledge = client.call("GET", "knowledge/")["results"][0]["id"]
    client.call("POST", "shares/", json={"knowledge": knowledge, "code": other["code"]})
    for kind, record in _records(client.project, number).items():
        client.call("POST", f"{kind}/", json={"tunnel": number, **record})
    client.call("POST", f"{tunnel}formulas/", json={"name": "twice", "expression": "2 * [rpm]"})
    client.call("POST", f"{tunnel}reports/", json={"period": "day"})
    paths = client.call("GET", "schema/", params={"format": "json"})["paths"]
    kinds = {path.split("/")[3] for path in paths if path.endswith("/{id}/")}
    lists = {kind: client.call("GET", f"{kind}/")["results"] for kind in sorted(kinds)}
    ids = {kind: listed[0]["id"] for kind, listed in lists.items() if listed}
    print("Called with no such record:", *sorted(kinds - ids.keys()), file=sys.stderr)
    settings = "".join(
        f'[[operations]]\ninclude-path-regex = "^/api/v1/{kind}/.id"\n'
        f'exclude-method = "DELETE"\nparameters = {{ "path.id" = {pk} }}\n'
        for kind, pk in ids.items()
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "schemathesis.toml").write_text(settings)
        command = [
            *(
                str(Path(sys.executable).with_name("schemathesis")),
                "run",
                f"{cutterhead.url}/api/v1/schema/",
            ),
            *("--header", f"Authorization: {client.headers['Authorization']}"),
            *("--checks", ",".join(CHECKS), "--phases", phases, "--max-examples", str(examples)),
            # It would revoke its own token, or delete what the other calls need.
            *("--exclude-operation-id-regex", "(tokens|projects|tunnels|members|logs)_destroy"),
            *("--seed", "1", "--no-shrink", "--suppress-health-check", "all", "--no-color"),
        ]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def measure() -> Iterator[Figure]:
    with Installation(CUTTERHEAD_API_RATE="100000/minute") as cutterhead:
        ran = probe(cutterhead, 30, "coverage,fuzzing")
    if ran.returncode:
        print(ran.stdout, ran.stderr, file=sys.stderr)
    cases = re.search(r"\d+ generated.*", ran.stdout)
    yield Figure(
        "Schemathesis cases",
        cases[0] if cases else "none",
        "",
        "no 5xx or mismatch",
        not ran.returncode,
    )


if __name__ == "__main__":
    show(measure())
