"""The wheel holds the whole product."""

import json
import re
import subprocess
from pathlib import Path

import httpx

from tests.installation import Installation
from tests.launch.watching import alive, eventually, processes, query
from tests.launch.wheel import ROOT, install_wheel

QUIET = ("INFO", "WARNING")


def logged(cutterhead):
    logs = (cutterhead.home / "logs" / f"{n}.log" for n in ("web", "worker-short", "worker-long"))
    return [json.loads(line) for log in logs for line in log.read_text().splitlines()]


def test_the_wheel_runs_the_demo_and_sigterm_stops_it_in_the_middle_of_a_job(tmp_path):
    program = install_wheel(tmp_path)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    where = [program.with_name("python"), "-I", "-c", "import frontend; print(frontend.__file__)"]
    assert Path(subprocess.check_output(where, text=True)).is_relative_to(packages)
    for folder in ("frontend/templates", "frontend/static", "projects/migrations"):
        for path in (ROOT / folder).rglob("*"):
            assert "__pycache__" in path.parts or (packages / path.relative_to(ROOT)).exists()

    with (
        Installation(demo=True, program=[program]) as cutterhead,
        httpx.Client(base_url=cutterhead.url, trust_env=False) as browser,
    ):
        page = browser.get(cutterhead.first_account_link).raise_for_status().text
        assets = re.findall(r'"(/static/[^"]+)"', page)
        assert {browser.get(asset).status_code for asset in assets} == {200}

        fitting = "SELECT 1 FROM projects_job WHERE kind = 'run' AND status = 'running'"
        eventually(lambda: query(cutterhead.database_url, fitting))
        assert query(cutterhead.database_url, "SELECT max(row_count) FROM projects_tunnel") > [0]
        assert [each for each in logged(cutterhead) if each["levelname"] not in QUIET] == []
        started = processes(cutterhead)
        cutterhead.process.terminate()
        assert cutterhead.process.wait(10) == 0
        eventually(lambda: not alive(started), seconds=1)
        # Celery may complain of being stopped in the middle of a message, but still in JSON.
        assert logged(cutterhead)
