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

CHECKS = [
    "not_a_server_error",
    *(
        f"{part}_conformance"
        for part in ("status_code", "content_type", "response_headers", "response_schema")
    ),
]


def probe(cutterhead: Installation, examples: int, phases: str) -> subprocess.CompletedProcess[str]:
    """On a new account with rows, labels, runs and a share, so that calls find things."""
    client = Client(cutterhead, "schemathesis@example.org")
    tunnel = client.add_tunnel("Drive", *drive(60, step=60))
    for job in (client.start(tunnel, task="torque"), client.start(tunnel, **QUICK_STUDY)):
        client.succeed(job)
    number = int(tunnel.split("/")[1])
    other = client.call("GET", f"projects/{client.add_project('Other')}/")
    knowledge = client.call("GET", "knowledge/")["results"][0]["id"]
    client.call("POST", "shares/", json={"knowledge": knowledge, "code": other["code"]})
    client.call("POST", "machines/", json={"project": client.project, "name": "Shield"})
    client.call("POST", "thresholds/", json={"tunnel": number, "column": "torque", "above": 1})
    ids = {
        kind: listed[0]["id"]
        for kind in (
            "projects",
            "tunnels",
            "machines",
            "members",
            "events",
            "logs",
            "jobs",
            "runs",
            "knowledge",
            "shares",
            "alerts",
            "thresholds",
            "ground-intervals",
        )
        if (listed := client.call("GET", f"{kind}/")["results"])
    }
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
