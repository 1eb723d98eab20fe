import re
from datetime import timedelta

import pytest
from django.utils import timezone

from projects import accounts, deletion
from projects.models import Chunk, Project, Tunnel, User

PASSWORD = "a long drive east"


def test_the_first_account_link_works_once(db, client):
    link = accounts.first_account_path()
    assert client.post(link, {"email": "a@example.org", "password": "short"}).status_code == 200
    assert client.post(link, {"email": "A@example.org", "password": PASSWORD}).url == "/"
    assert client.get("/").status_code == 200
    assert client.post(link, {"email": "b@example.org", "password": PASSWORD}).status_code == 404
    assert [user.email for user in User.objects.all()] == ["a@example.org"]


def test_sign_up_is_closed(db, client):
    client.post("/accounts/signup/", {"email": "a@example.org", "password1": PASSWORD})
    assert not User.objects.exists()


def test_guessing_a_password_is_throttled(db, client):
    accounts.add_user("a@example.org", PASSWORD)
    for _ in range(5):
        client.post("/accounts/login/", {"login": "a@example.org", "password": "a guess"})
    refused = client.post("/accounts/login/", {"login": "a@example.org", "password": PASSWORD})
    assert "Too many failed login attempts" in refused.text


def test_an_invitation_goes_by_mail_alone_and_opens_the_project(
    api, owner, project, client, sweep, mailoutbox
):
    invited = api(owner).post(
        "/api/v1/members/", {"project": project.pk, "email": "New@example.org", "role": "editor"}
    )
    assert invited.status_code == 201
    sweep()
    link = re.search(r"/accounts/\S+", mailoutbox[0].body)[0]
    assert link not in invited.text
    client.post(client.get(link).url, {"password1": PASSWORD, "password2": PASSWORD})
    assert project.name in client.get(project.get_absolute_url()).text


def test_inviting_again_sends_a_new_link(browse, owner, project, client, sweep, mailoutbox):
    for _ in range(2):
        invitation = {"email": "new@example.org", "role": "editor"}
        browse(owner).post(f"/projects/{project.pk}/members/", invitation)
        sweep()
    _, again = mailoutbox
    link = re.search(r"/accounts/\S+", again.body)[0]
    client.post(client.get(link).url, {"password1": PASSWORD, "password2": PASSWORD})
    assert project.name in client.get(project.get_absolute_url()).text


def test_a_forgotten_password_is_reset_by_mail(owner, client, sweep, mailoutbox):
    client.post("/accounts/password/reset/", {"email": owner.email})
    sweep()
    link = re.search(r"/accounts/\S+", mailoutbox[0].body)[0]
    client.post(client.get(link).url, {"password1": PASSWORD, "password2": PASSWORD})
    assert User.objects.get().check_password(PASSWORD)


def test_a_project_keeps_an_owner_and_anyone_else_may_leave(api, owner, viewer, project):
    own, theirs = (f"/api/v1/members/{held.pk}/" for held in project.memberships.all())
    assert "needs an owner" in api(owner).delete(own).json()["detail"]
    demoted = {"project": project.pk, "email": owner.email, "role": "viewer"}
    assert api(owner).post("/api/v1/members/", demoted).status_code == 400
    assert api(viewer).delete(theirs).status_code == 204
    assert project.memberships.get().role == "owner"


@pytest.mark.parametrize("kind", ["tunnels", "projects"])
def test_a_deletion_can_be_undone_for_30_days(api, owner, project, logged, finished, kind):
    finished(logged)
    model, pk = (Tunnel, logged.pk) if kind == "tunnels" else (Project, project.pk)
    client, address, forecast = (
        api(owner),
        f"/api/v1/{kind}/{pk}/",
        f"/api/v1/tunnels/{logged.pk}/torque/forecast/",
    )
    before = client.get(forecast).json()

    def delete(days_ago):
        assert client.delete(address).status_code == 204
        model.objects.update(deleted_at=timezone.now() - timedelta(days=days_ago))
        deletion.purge()

    delete(29)
    assert client.get(forecast).status_code == 404
    assert client.get(f"/api/v1/{kind}/?deleted=true").json()["count"] == 1
    assert client.post(f"{address}restore/").status_code == 200
    assert client.get(forecast).json() == before
    trail = client.get("/api/v1/events/").json()["results"]
    assert [event["what"].split()[0] for event in trail[:2]] == ["Restored", "Deleted"]
    assert trail[0]["who"].startswith(owner.email)
    delete(31)
    assert client.post(f"{address}restore/").status_code == 404
    assert not Chunk.objects.exists()


def test_an_account_cannot_take_anothers_address_or_invitation(
    api, browse, owner, outsider, project
):
    for action in ("action_add", "action_primary"):
        browse(outsider).post("/accounts/email/", {"email": "chief@example.org", action: ""})
    invitation = {"project": project.pk, "email": "chief@example.org", "role": "owner"}
    assert api(owner).post("/api/v1/members/", invitation).status_code == 201
    assert browse(outsider).get(project.get_absolute_url()).status_code == 404


def test_a_former_member_does_not_learn_the_projects_new_name(api, browse, owner, viewer, project):
    accounts.issue_token(viewer, "Gateway", project=project)
    assert project.name in browse(viewer).get("/tokens/").text
    api(owner).delete(f"/api/v1/members/{viewer.memberships.get().pk}/")
    api(owner).patch(f"/api/v1/projects/{project.pk}/", {"name": "Secret bid"})
    page = browse(viewer).get("/tokens/").text
    assert ("Gateway" in page, "Secret bid" in page) == (True, False)
