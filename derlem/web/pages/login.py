"""Signs in and out."""

import re

from fastapi import APIRouter, Request, Response

from derlem.api.sessions import SESSION_LIFETIME, create_session, revoke_session
from derlem.web.dependencies import PooledProject
from derlem.web.pages.forms import Form
from derlem.web.pages.rendering import redirect_to, render_page
from derlem.web.security import SESSION_COOKIE, compare_secrets

router = APIRouter()
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")  # a browser reads //name and /\name as other hosts


@router.api_route("/login", methods=["GET", "POST"])
def sign_in(request: Request, project: PooledProject, form: Form) -> Response:
    next_path = request.query_params.get("next", "")
    response = redirect_to(next_path if _LOCAL_PATH.fullmatch(next_path) else "/")
    if not project.settings.token:
        return response
    token = project.settings.token.get_secret_value()
    submitted_token = form.values.pop("token", None) or request.query_params.get("token", "")
    if not compare_secrets(submitted_token.strip(), token):
        if request.method == "POST" or submitted_token:
            form.errors["token"] = "that is not the token"
        return render_page(request, "login", 401 if form.errors else 200, forms={"login": form})
    # Lax keeps a user signed in when they follow a link. The middleware refuses every other cross-site request.
    response.set_cookie(
        SESSION_COOKIE,
        create_session(project, token),
        max_age=int(SESSION_LIFETIME.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.post("/logout")
def sign_out(request: Request, project: PooledProject, form: Form) -> Response:
    if "everywhere" in form.values:
        project.revoke_sessions()
    elif token := project.settings.token:
        revoke_session(project, token.get_secret_value(), request.cookies.get(SESSION_COOKIE, ""))
    response = redirect_to("/login")
    response.delete_cookie(SESSION_COOKIE)
    return response
