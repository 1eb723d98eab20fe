"""An integrator's view of a local installation, and simulated logs to send it."""

import time
from typing import Any

import httpx
import polars as pl

from projects.simulation.drive import simulate
from tests.installation import Installation

QUICK_STUDY = {"task": "ground", "models": ["logistic", "lightgbm"], "trials": 2, "label_delay": 5}


def drive(rings: int, step: float = 15, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A simulated log, and the table of its ground."""
    simulated = simulate(rings=rings, step=step, seed=seed)
    return simulated.log_table(), simulated.ground_table()


class Client(httpx.Client):
    """A new account with one project. Threads may share it."""

    def __init__(self, cutterhead: Installation, email: str) -> None:
        super().__init__(
            base_url=f"{cutterhead.url}/api/v1/",
            headers={"Authorization": f"Bearer {cutterhead.adduser(email)}"},
            timeout=120,
            trust_env=False,
            limits=httpx.Limits(max_connections=None),
        )
        self.project = self.add_project(email)

    def call(self, method: str, path: str, **options: Any) -> Any:
        return self.request(method, path, **options).raise_for_status().json()

    def add_project(self, name: str) -> int:
        return int(self.call("POST", "projects/", json={"name": name})["id"])

    def add_tunnel(
        self,
        name: str,
        log: pl.DataFrame | None = None,
        ground: pl.DataFrame | None = None,
        project: int | None = None,
    ) -> str:
        """Its address, once these tables are imported."""
        made = self.call(
            "POST", "tunnels/", json={"project": project or self.project, "name": name}
        )
        tunnel = f"tunnels/{made['id']}/"
        for door, table in (("logs/", log), ("ground-labels/", ground)):
            if table is not None:
                self.succeed(self.upload(tunnel + door, table.write_csv().encode()))
        return tunnel

    def upload(self, address: str, content: bytes) -> int:
        return int(self.call("POST", address, files={"file": ("table.csv", content)})["job"])

    def start(self, tunnel: str, **settings: Any) -> int:
        """A run that learns from no other tunnel. Returns its job."""
        return int(self.call("POST", f"{tunnel}runs/", json={"sources": [], **settings})["job"])

    def is_open(self, job: int) -> bool:
        return self.call("GET", f"jobs/{job}/")["status"] in ("queued", "running")

    def succeed(self, job: int, seconds: float = 600, pause: float = 0.1) -> None:
        deadline = time.monotonic() + seconds
        while self.is_open(job) and time.monotonic() < deadline:
            time.sleep(pause)
        if (found := self.call("GET", f"jobs/{job}/"))["status"] != "succeeded":
            raise RuntimeError(f"Job {job} is {found['status']}: {found['message']}")
