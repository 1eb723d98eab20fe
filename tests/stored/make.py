"""`python -m tests.stored.make NAME` keeps a small demo's database, for later versions to open.

Run it once for a release that changes a stored format. Never replace an earlier release's files.
"""

import hashlib
import json
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

import httpx

from tests.installation import Installation

SMALL_DEMO = """
from workers import demo
demo.TUNNELS = [demo.Sketch("Long", 6.7, 60, 500, 20), demo.Sketch("New", 4.2, 3, 500, 20)]
demo.STEP_SECONDS = 60
demo.add_demo()
"""
ROWS = {"rows": [{"thrust": 9000 + 50 * n, "rpm": 2.5, "advance_speed": 35 + n} for n in range(3)]}


def client(cutterhead, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(
        base_url=f"{cutterhead.url}/api/v1/", headers=headers, timeout=60, trust_env=False
    )


def answers(api, before="9"):
    """What the stored data must still say. Runs count if they were made `before` an ISO time."""

    def digest(address):
        return hashlib.sha256(api.get(address).raise_for_status().content).hexdigest()

    def listed(kind):
        return api.get(f"{kind}/").raise_for_status().json()["results"]

    def predicted(tunnel, task):
        """A model that this version cannot load is fitted again, unasked."""
        address, deadline = f"tunnels/{tunnel}/{task}/predict/", time.monotonic() + 300
        while (answer := api.post(address, json=ROWS)).is_error and time.monotonic() < deadline:
            time.sleep(1)
        return answer.raise_for_status().json()["predictions"]

    tunnels = sorted(each["id"] for each in listed("tunnels"))
    # Unless the columns are named, the file also has the class of any mapped interval.
    stored = {t["id"]: urlencode({"column": t["columns"]}, doseq=True) for t in listed("tunnels")}
    return {
        "rows": [digest(f"tunnels/{tunnel}/rows.csv?{stored[tunnel]}") for tunnel in tunnels],
        "originals": [digest(f"logs/{log['id']}/original/") for log in listed("logs")],
        "series": [
            digest(f"runs/{run['id']}/series.csv")
            for run in listed("runs")
            if run["created_at"] < before
        ],
        "knowledge": [
            digest(f"knowledge/{each['id']}/file/")
            for each in listed("knowledge")
            if each["created_at"] < before
        ],
        "torque": [each["torque"] for tunnel in tunnels for each in predicted(tunnel, "torque")],
        "ground": [each["label"] for each in predicted(tunnels[0], "ground")],
    }


if __name__ == "__main__":
    stem = Path(__file__).with_name(sys.argv[1])
    with Installation() as cutterhead:
        token = cutterhead.adduser("owner@example.org")
        cutterhead.command("manage", "shell", "-c", SMALL_DEMO).check_returncode()
        api = client(cutterhead, token)
        while any(job["finished_at"] is None for job in api.get("jobs/").json()["results"]):
            time.sleep(1)
        Path(f"{stem}.json").write_text(json.dumps(answers(api), indent=1) + "\n")
        cutterhead.command(
            "manage", "shell", "-c", "Token.objects.all().delete()"
        ).check_returncode()
        cutterhead.command("backup", f"{stem}.backup").check_returncode()
