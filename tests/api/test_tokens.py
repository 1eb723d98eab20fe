from datetime import timedelta

from django.utils import timezone
from rest_framework.test import APIClient

from frontend.api.protocol.throttling import RequestRate
from projects.accounts.members import add_project
from projects.models import Token


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(api, owner):
    made = api(owner).post("/api/v1/tokens/", {"name": "Gateway"}).json()
    assert made["secret"] not in str(list(Token.objects.values()))
    assert made["secret"] not in api(owner).get("/api/v1/tokens/").text
    gateway = APIClient(headers={"Authorization": f"Bearer {made['secret']}"})
    assert gateway.get("/api/v1/projects/").status_code == 200
    assert api(owner).delete(f"/api/v1/tokens/{made['id']}/").status_code == 204
    assert gateway.get("/api/v1/projects/").status_code == 401


def test_an_expired_token_opens_nothing(api, owner):
    expired = api(owner, expires_at=timezone.now() - timedelta(seconds=1))
    assert expired.get("/api/v1/projects/").status_code == 401


def test_a_token_for_one_project_sees_no_other(api, owner, project, tunnel):
    other = add_project(owner, "Other")
    client = api(owner, project=other)
    assert [each["id"] for each in client.get("/api/v1/projects/").json()["results"]] == [other.pk]
    assert client.get(f"/api/v1/tunnels/{tunnel.pk}/").status_code == 404
    assert client.post("/api/v1/projects/", {"name": "Third"}).status_code == 403


def test_a_limited_token_cannot_make_a_wider_one(api, owner, project):
    soon = timezone.now() + timedelta(days=1)
    for limit in ({"read_only": True}, {"project": project}, {"expires_at": soon}):
        assert api(owner, **limit).post("/api/v1/tokens/", {"name": "Wider"}).status_code == 403


def test_too_many_requests_get_429_and_spare_other_accounts(api, owner, outsider, monkeypatch):
    monkeypatch.setattr(RequestRate, "THROTTLE_RATES", {"user": "3/minute"})
    client = api(owner)
    answers = [client.get("/api/v1/projects/") for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert 0 < int(answers[-1]["Retry-After"]) <= 60
    assert answers[-1].json()["code"] == "throttled"
    assert api(outsider).get("/api/v1/projects/").status_code == 200
