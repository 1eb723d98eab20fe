import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.installation import Installation, run
from tests.stored.make import answers, client

TOKEN = "from projects.accounts import issue_token; print(issue_token(User.objects.get(), 'Test'))"


@pytest.mark.parametrize(
    "backup", sorted(Path(__file__).parent.glob("*.backup")), ids=lambda path: path.stem
)
def test_what_an_earlier_version_stored_opens_whole(backup, tmp_path):
    restored = run("restore", str(backup), CUTTERHEAD_HOME=str(tmp_path / "home"))
    assert restored.returncode == 0, restored.stderr
    began = datetime.now(UTC).isoformat()
    with Installation(home=tmp_path / "home") as cutterhead:
        token = cutterhead.command("manage", "shell", "-c", TOKEN).stdout.split()[-1]
        found = answers(client(cutterhead, token), began)
    expected = json.loads(backup.with_suffix(".json").read_text())
    # A torque model that this version fits again gives much the same answers.
    assert found == expected | {"torque": pytest.approx(expected["torque"], rel=0.1)}
