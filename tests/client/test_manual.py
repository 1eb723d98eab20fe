"""The client's wheel, alone in a new environment, runs the manual's examples."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from cutterhead_client import Refused
from projects.columns import take
from tests.client.site import CLIENT
from workers.demo import log_csv

MANUAL = (CLIENT.parent / "docs/client.md").read_text()
UV = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")


@pytest.mark.skipif(not UV, reason="uv is not installed")
def test_the_wheel_alone_runs_the_examples(installation, token, drive, tmp_path):
    def run(*command, **settings):
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | settings
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, CLIENT)
    run(UV, "venv", "--python", sys.executable, "site")
    pinned = ("--constraint", CLIENT.parent / "requirements.txt")
    run(UV, "pip", "install", "--python", "site", *pinned, *tmp_path.glob("*.whl"))
    assert not re.search("django|celery|polars", run(UV, "pip", "list", "--python", "site"))
    assert run("site/bin/cutterhead-feed", "--version").strip() == "0.1.0"

    for name, rows in (("log.csv", slice(600)), ("more.csv", slice(600, 625))):
        (tmp_path / name).write_bytes(log_csv(replace(drive, columns=take(drive.columns, rows))))
    script = "".join(re.findall("```python\n(.*?)```", MANUAL, re.DOTALL))
    reach = {"CUTTERHEAD_URL": installation.url, "CUTTERHEAD_TOKEN": token, "no_proxy": "*"}
    printed = run("site/bin/python", "-c", f"{script}print(len(tunnel.rows()))", **reach)
    assert printed.startswith("600 rows")
    assert printed.endswith("\n625\n")
    assert len(re.findall(r"^\d+(?: +[\d.]+){3}", printed, re.MULTILINE)) >= 30


def test_a_read_only_token_fetches_what_the_query_asks_for(installation, client, remote, tmp_path):
    remote.send({"time": 1.7e9 + n, "ring": 7, "torque": 2000 + n} for n in range(3))
    secret = client.call("POST", "tokens/", json={"name": "Excel", "read_only": True})["secret"]
    path = re.search('RelativePath = "(.*?)"', MANUAL)[1].replace("/3/", f"/{remote.id}/")
    sent = httpx.get(f"{installation.url}/{path}", headers={"Authorization": f"Bearer {secret}"})
    assert {"ring", "torque_mean"} <= set(sent.text.lstrip("\ufeff").splitlines()[0].split(","))

    (tmp_path / "log.csv").write_text("Time,Torque\n01/02/2024 08:00,2000\n01/02/2024 08:01,2001\n")
    with pytest.raises(Refused, match="day or the month"):
        remote.upload(tmp_path / "log.csv")
    assert remote.upload(tmp_path / "log.csv", day_first=True)["rows_kept"] == 2
