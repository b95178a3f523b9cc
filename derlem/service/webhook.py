"""Posts failed jobs and digests of changes to DERLEM_WEBHOOK_URL."""

import json
import logging
import re
from importlib.metadata import version
from typing import Any, override
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from derlem.api.changes import ChangeSummary
from derlem.api.jobs import Job

logger = logging.getLogger("derlem")
_TIMEOUT_SECONDS = 10
_DIGEST_FIELDS = ("change", "id", "item", "item_title", "rating", "rating_max", "label", "date")
_DISCORD_PATH = re.compile(r"/api(/v\d+)?/webhooks/")


class _RepostingRedirectHandler(HTTPRedirectHandler):
    """Repeats the POST at a redirect's target. urllib's own handler would send a GET without the body."""

    @override
    def redirect_request(self, req: Request, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Request | None:
        """None makes the redirect an error: 303 asks for a GET, and plain HTTP would expose an HTTPS request."""
        if code == 303 or urlsplit(newurl).scheme not in ("https", req.type):
            return None
        return Request(newurl, req.data, req.headers)


def post_failed_job(url: str, job: Job) -> None:
    _post_message(url, f"derlem: job {job.id} ({job.kind}) failed", {"job": job.to_dict()})


def post_digest(url: str, summary: ChangeSummary) -> bool:
    """Returns whether the post succeeded."""
    counts = ", ".join(f"{count:,} {kind}" for kind, count in summary.counts.items() if count)
    # An erasure can't reach the receiver, so the digest has no author and no text.
    changes = [{name: getattr(change, name) for name in _DIGEST_FIELDS} for change in summary.changes]
    digest = summary.to_dict() | {"changes": changes}
    return _post_message(url, f"derlem: reviews of {summary.source}: {counts}", {"digest": digest})


def _post_message(url: str, summary: str, details: dict[str, Any]) -> bool:
    # Slack displays `text`, and Discord `content`. `details` may quote a site, so neither includes them.
    body = json.dumps({"text": summary, "content": summary, **details}, default=str).encode()
    try:
        request = Request(url, body, {"Content-Type": "application/json", "User-Agent": _get_user_agent(url)})
        build_opener(_RepostingRedirectHandler).open(request, timeout=_TIMEOUT_SECONDS).close()
    except Exception as error:  # its message may hold the URL, which is a secret
        logger.warning("The webhook failed: %s %s", type(error).__name__, getattr(error, "code", ""))
        return False
    return True


def _get_user_agent(url: str) -> str:
    """Discord blocks urllib's user agent, and its API reference prescribes this format."""
    product = f"derlem/{version('derlem')}"
    is_discord = _DISCORD_PATH.match(urlsplit(url).path)
    return f"DiscordBot (derlem, {version('derlem')}) {product}" if is_discord else product
