"""What the manual and the schema say, tried on a running installation."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from django.core.management import call_command

from projects.columns import take
from workers.demo import log_csv

ROOT = Path(__file__).parents[2]


def test_the_schema_is_valid_and_has_no_guesses(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    assert "/api/v1/tunnels/{id}/torque/predict/" in (tmp_path / "schema.yml").read_text()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_manuals_calls_run_as_written(installation, drive, tmp_path):
    first = replace(drive, columns=take(drive.columns, slice(600)))
    (tmp_path / "log.csv").write_bytes(log_csv(first))
    token = installation.adduser("integrator@example.org")
    script = re.search("```sh\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
    environment = os.environ | {
        "CUTTERHEAD_URL": installation.url,
        "CUTTERHEAD_TOKEN": token,
        "no_proxy": "*",
    }
    ran = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Imported 600 rows." in ran.stdout
    assert '"predictions":[{"torque":' in ran.stdout
    assert "torque_mean" in (tmp_path / "rings.csv").read_text()
    tunnels = httpx.get(
        f"{installation.url}/api/v1/tunnels/", headers={"Authorization": f"Bearer {token}"}
    )
    assert tunnels.json()["results"][0]["row_count"] == 600
