"""The page of the Turkish tools."""

from typing import get_args

from fastapi import APIRouter, Request, Response

from derlem.web.api import language
from derlem.web.pages.forms import Form, FormState, load_submission, store_submission
from derlem.web.pages.rendering import build_url, redirect_to, render_page

router = APIRouter()


class ToolForm(language.TextBody):
    tool: language.Tool


@router.post("/turkish")
def submit_text(request: Request, form: Form) -> Response:
    return redirect_to(build_url("turkish", submission=store_submission(request, form.values)))


@router.get("/turkish")
def show_turkish_tools(request: Request) -> Response:
    """A rewritten text replaces the form's, so that the next tool works on it."""
    values = load_submission(request)
    form = FormState((values or {}).items())
    result = None
    if values is not None:
        with form.capture_errors():
            submitted = ToolForm(**values)
            result = language.run_turkish_tool(submitted.tool, submitted)
            form.values["text"] = result.get("text", submitted.text)
    return render_page(
        request,
        "turkish",
        forms={"text": form},
        original_text=(values or {}).get("text"),
        result=result,
        tools=get_args(language.Tool),
        limit=language.MAX_TEXT_LENGTH,
    )
