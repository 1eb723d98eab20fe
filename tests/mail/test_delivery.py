"""The outbox and a real SMTP server, with STARTTLS and sign-in, that accepts, refuses or hangs."""

import asyncio
import socket
import ssl
import time
from collections import Counter
from datetime import timedelta
from email import message_from_bytes

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.utils import timezone

from cutterhead.settings import mailer
from projects.accounts.members import add_project

PASSWORD = "relay-secret"


class Server:
    """What it does with a recipient is named by the address."""

    def __init__(self):
        self.tries, self.delivered, self.troubled = Counter(), [], True

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.tries[address] += 1
        if address.startswith("gone"):
            return "550 No such user"
        if address.startswith("full") and self.troubled:
            return "452 Mailbox full"
        if address.startswith("hang") and self.troubled:
            await asyncio.sleep(5)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        assert (session.authenticated, bool(session.ssl)) == (True, True)
        self.delivered += [(to, message_from_bytes(envelope.content)) for to in envelope.rcpt_tos]
        return "250 OK"

    @property
    def recipients(self):
        return sorted(to.split("@")[0] for to, _ in self.delivered)


@pytest.fixture
def smtp(settings, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    controller = Controller(
        server := Server(),
        "127.0.0.1",
        port,
        tls_context=context,
        require_starttls=True,
        auth_required=True,
        authenticator=lambda *given: AuthResult(
            success=given[-1].password == PASSWORD.encode(), handled=False
        ),
    )
    controller.start()
    settings.MAILERS = {"default": mailer(f"smtp+tls://relay:{PASSWORD}@127.0.0.1:{port}")}
    settings.MAILERS["default"]["OPTIONS"]["timeout"] = 2
    yield server
    controller.stop()


@pytest.fixture
def overload(api, cast_member):
    """A project of these members, who all want mail, with a tunnel that is over its limit."""

    def project_of(*names):
        first, *others = map(cast_member, names)
        project = add_project(first, f"Of {names[0]}")
        for user in others:
            project.memberships.create(user=user)
        project.memberships.update(alerts_by_mail=True)
        machine = project.machines.create(name="M", max_torque=1000)
        tunnel = project.tunnels.create(name="Drive", machine=machine)
        rows = [{"time": time.time(), "torque": 990, "thrust": 9000}]
        api(first).post(f"/api/v1/tunnels/{tunnel.pk}/rows/", {"rows": rows})
        return project, first

    return project_of


def later(project, **age):
    project.mail.update(due_at=timezone.now(), created_at=timezone.now() - timedelta(**age))


def test_a_refused_member_costs_the_others_nothing(smtp, overload, sweep, api, browse):
    project, owner = overload("ann", "gone", "bob")
    overload("rival")
    for _ in range(3):
        sweep()
    assert (smtp.recipients, smtp.tries["gone@example.org"]) == (["ann", "bob", "rival"], 1)
    assert "could not be delivered" in browse(owner).get(project.get_absolute_url()).text
    assert "550 No such user" in browse(owner).get(f"/projects/{project.pk}/members/").text
    [failed] = api(owner).get("/api/v1/mail/?status=failed").json()["results"]
    assert failed["email"] == "gone@example.org"
    viewer = project.memberships.last().user
    assert api(viewer).get("/api/v1/mail/").json()["count"] == 0


@pytest.mark.parametrize("name", ["full", "hang"])
def test_a_passing_fault_is_tried_again_ever_less_often(smtp, overload, sweep, name):
    project, _ = overload(name, "bob")
    pauses = []
    for _ in range(2):
        later(project)
        sweep()
        sweep()
        pauses.append(project.mail.get(status="waiting").due_at - timezone.now())
    assert (smtp.recipients, smtp.tries[f"{name}@example.org"]) == (["bob"], 2)
    assert pauses[1] > timedelta(seconds=5) > pauses[0]
    smtp.troubled = False
    later(project)
    sweep()
    assert smtp.recipients == ["bob", name]


def test_mail_that_is_given_up_after_a_day_leaves_a_trace(smtp, overload, sweep, settings):
    settings.MAILERS["default"]["OPTIONS"]["password"] = "mistyped"
    project, _ = overload("ann")
    sweep()
    assert project.mail.get().status == "waiting"
    later(project, hours=25)
    sweep()
    assert project.mail.get().status == "failed"
    assert "Could not mail" in project.events.first().what
    assert smtp.recipients == []


def test_a_refusal_neither_stops_an_invitation_nor_shows_that_an_account_exists(
    smtp, api, owner, project, client, sweep
):
    invitation = {"project": project.pk, "email": "gone@example.org", "role": "viewer"}
    assert api(owner).post("/api/v1/members/", invitation).status_code == 201
    answers = [
        client.post("/accounts/password/reset/", {"email": email}, follow=True)
        for email in ("gone@example.org", "nobody@example.org", owner.email)
    ]
    assert len({(answer.status_code, answer.text) for answer in answers}) == 1
    sweep()
    assert "550" in project.mail.get().error
    [(_, message)] = smtp.delivered
    assert b"/accounts/password/reset/key/" in message.get_payload(decode=True)
