import pytest
from pydantic import SecretStr

from derlem.web.security import SESSION_COOKIE

TOKEN = "a token that is long enough"


@pytest.fixture
def client(create_client, settings):
    settings.token = SecretStr(TOKEN)
    client = create_client()
    client.post("/login", data={"token": TOKEN})
    assert client.get("/api/jobs").status_code == 200
    return client


def test_a_session_expires_after_a_week_and_its_key_is_not_stored(client, conn):
    [(digest, days)] = conn.execute(
        "SELECT digest, round(extract(epoch FROM expires_at - now()) / 86400) FROM web_session"
    )
    assert (client.cookies[SESSION_COOKIE].encode() in digest, days) == (False, 7)
    conn.execute("UPDATE web_session SET expires_at = now()")
    assert client.get("/api/jobs").status_code == 401


def test_a_session_survives_a_restart_but_not_a_new_token(client, create_client, settings):
    headers = {"cookie": f"{SESSION_COOKIE}={client.cookies[SESSION_COOKIE]}"}
    assert create_client().get("/api/jobs", headers=headers).status_code == 200
    settings.token = SecretStr(f"{TOKEN} and new")
    assert create_client().get("/api/jobs", headers=headers).status_code == 401


def test_the_project_revokes_every_session(client, project):
    assert project.revoke_sessions() == 1
    assert client.get("/api/jobs").status_code == 401
