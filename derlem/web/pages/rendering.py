"""Renders templates, and defines their filters."""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from derlem.api.jobs import format_progress
from derlem.api.time_estimates import format_duration
from derlem.web.dependencies import get_server_state
from derlem.web.pages.excerpts import diff_words, highlight_matches
from derlem.web.pages.forms import FormState
from derlem.web.pages.messages import adapt_message, format_message
from derlem_core.counts import format_count


def _format_time(time: dt.datetime | str | None) -> Markup:
    """In the server's time zone. A script converts it to the browser's."""
    if not time:
        return Markup()
    time = (dt.datetime.fromisoformat(time) if isinstance(time, str) else time).astimezone()
    return Markup('<time datetime="{}">{}</time>').format(time.isoformat("T", "seconds"), f"{time:%Y-%m-%d %H:%M %Z}")


def build_url(*segments: object, **query: Any) -> str:
    """Quotes each segment of the path, and omits empty parameters."""
    path = "/" + "/".join(quote(str(segment), safe="") for segment in segments)
    query_string = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{path}?{query_string}" if query_string else path


TEMPLATES = Environment(loader=PackageLoader("derlem.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
TEMPLATES.globals["url"] = build_url
TEMPLATES.filters |= {
    "format_time": _format_time,
    "format_duration": format_duration,
    "format_progress": format_progress,
    "format_count": lambda count, *forms: format_count(count or 0, *forms) if forms else f"{count or 0:,}",
    "format_number": lambda number, spec="g": "–" if number is None else format(number, spec),
    "format_message": format_message,
    "adapt_message": adapt_message,
    "highlight_matches": highlight_matches,
    "diff_words": diff_words,
}


def render_page(
    request: Request,
    template: str,
    status: int | None = None,
    *,
    forms: Mapping[str, FormState] | None = None,
    page_url: str | None = None,
    **context: Any,
) -> HTMLResponse:
    """`forms` has the submitted forms by name. `page_url` gets the page, if the request posted a form elsewhere."""
    forms = forms or {}
    context |= {
        "request": request,
        "forms": defaultdict(FormState, forms),
        "page_url": page_url,
        "can_sign_out": bool(get_server_state(request).project.settings.token),
    }
    status = status or (400 if any(form.errors for form in forms.values()) else 200)
    page = TEMPLATES.get_template(f"{template}.html").render(context)
    return HTMLResponse(page, status, {"cache-control": "no-store"})


def redirect_to(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def redirect_to_job(job: Mapping[str, Any]) -> RedirectResponse:
    return redirect_to(build_url("jobs", job["id"]))
