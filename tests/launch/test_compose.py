"""The manual's backup under Compose, with a stand-in for `docker`."""

import os
import re
import subprocess
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "hosting.md"


def test_a_backup_that_fails_leaves_the_earlier_ones_whole(tmp_path):
    [line] = re.findall(r"^\(umask[^`]*?pg_dump[^`]*?\)$", MANUAL.read_text(), re.MULTILINE)
    home, docker = tmp_path / "home", tmp_path / "docker"
    home.mkdir()
    environment = {"HOME": str(home), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    for script in ("echo whole", "echo part; exit 1"):
        docker.write_text(f"#!/bin/sh\n{script}\n")
        docker.chmod(0o700)
        done = subprocess.run(["sh", "-c", line], env=environment)
    assert done.returncode != 0
    assert [dump.read_text() for dump in home.glob("*.dump")] == ["whole\n"]
