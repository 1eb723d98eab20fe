"""What an installation shows to its logs and to the machine's other accounts."""

import os
import pwd
import re
import subprocess

import httpx
import pytest

from cutterhead.local import servers
from cutterhead.local.servers import LaunchError
from tests.launch.watching import service


def test_with_no_mail_only_the_operator_gets_a_link_and_no_log_does(installation, contractor):
    invitation = {"project": contractor.project, "email": "new@example.org", "role": "viewer"}
    invited = contractor.call("POST", "members/", json=invitation)
    with httpx.Client(base_url=installation.url, trust_env=False, follow_redirects=True) as browser:
        browser.get("/accounts/login/")
        sent = {"email": "new@example.org", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        page = browser.post("/accounts/password/reset/", data=sent).text
        assert "sends no e-mail" in page
        assert "cutterhead password-link new@example.org" in invited["notice"]

        link = installation.command("password-link", "New@example.org").stdout.strip()
        assert 'name="password1"' in browser.get(link).text
        # Django logs the address of a refused request.
        assert httpx.post(link, trust_env=False).status_code == 403
    logs = "".join(log.read_text() for log in (installation.home / "logs").iterdir())
    assert set(re.findall(r"/(?:welcome|reset/key)/([^/]+)", logs)) == {"KEY"}


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root runs the servers under another account.")
def test_under_root_the_servers_have_an_account_of_their_own(installation):
    assert service(installation, "postgres").username() == "cutterhead"


def test_without_an_account_of_its_own_root_starts_no_database(monkeypatch):
    known = pwd.getpwnam
    monkeypatch.setattr(pwd, "getpwnam", lambda name: known(name.replace("cutterhead", "absent")))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: None)
    with pytest.raises(LaunchError, match="could not be made"):
        servers._server_account()
