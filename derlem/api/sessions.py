"""Sessions, which keep a browser signed in to the dashboard until they expire or are revoked."""

import datetime as dt
import hmac
import secrets

from derlem.api.base import ProjectBase

SESSION_LIFETIME = dt.timedelta(days=7)


def _compute_digest(token: str, session_key: str) -> bytes:
    """It depends on the server's token, so changing the token ends every session."""
    return hmac.digest(token.encode(), session_key.encode(errors="replace"), "sha256")


def create_session(project: ProjectBase, token: str) -> str:
    """Returns the session's key, which is the cookie's value."""
    from db import web_sessions

    session_key = secrets.token_urlsafe(32)
    with project.connect() as conn:
        web_sessions.insert_session(conn, _compute_digest(token, session_key), SESSION_LIFETIME)
    return session_key


def is_session_valid(project: ProjectBase, token: str, session_key: str) -> bool:
    from db import web_sessions

    with project.connect() as conn:
        return web_sessions.is_session_valid(conn, _compute_digest(token, session_key))


def revoke_session(project: ProjectBase, token: str, session_key: str) -> None:
    from db import web_sessions

    with project.connect() as conn:
        web_sessions.delete_session(conn, _compute_digest(token, session_key))


class SessionMethods(ProjectBase):
    def revoke_sessions(self) -> int:
        """Signs every browser out of the dashboard. Returns the number of sessions."""
        from db import web_sessions

        with self.connect() as conn:
            return web_sessions.delete_all_sessions(conn)
