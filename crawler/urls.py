"""Normalizes URLs, and derives item keys, patterns and templates from them."""

import re
from urllib.parse import parse_qsl, unquote, urlencode, urljoin, urlsplit, urlunsplit

from w3lib.url import safe_url_string

MAX_LENGTH = 2000  # browsers' customary limit, which also fits a Postgres index entry

_TRACKING_PARAMETER = re.compile(
    r"utm_\w+|fbclid|gclid|msclkid|phpsessid|jsessionid|sessionid|replytocom", re.IGNORECASE
)
_VIEW_PARAMETER = re.compile(
    r"(reviews?[_-]?)?(page|paged|pg|sayfa|start|offset|cursor|limit|per_?page|sort\w*|order\w*|sirala\w*|dir"
    r"|filter\w*|stars?|rating|view|tab|ref|date)",
    re.IGNORECASE,
)
_VIEW_PATH_SUFFIX = re.compile(r"(/(reviews|yorumlar|yorumlari))?(/(page|sayfa|comment-page)[/-]\d+)?/?$")
_REVIEW_PAGE_SUFFIX = re.compile(
    r"(/((all|user|customer|product|tum|kullanici|musteri|uye|izleyici|urun)[-_]?)*"
    r"(reviews|comments|(yorumlar|elestiriler|degerlendirmeler)i?|kritiken|bewertungen|avis|opiniones|recensioni)"
    r"|-(reviews|yorumlari))(?=$|\?)",
    re.IGNORECASE,
)


def resolve_url(link: str, base: str) -> str | None:
    """Returns the absolute URL without fragment, credentials or tracking parameters. None if it is not HTTP(S)."""
    try:
        parts = urlsplit(safe_url_string(urljoin(base, link.strip())))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return None
    except ValueError:
        return None
    pairs = [pair for pair in parts.query.split("&") if not _TRACKING_PARAMETER.fullmatch(pair.partition("=")[0])]
    host_and_port = parts.netloc.rpartition("@")[2].lower()
    url = urlunsplit((parts.scheme, host_and_port, parts.path or "/", "&".join(pairs), ""))
    return url if len(url) <= MAX_LENGTH else None


def get_site_name(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")


def get_host_key(url: str) -> str:
    """Equal for URLs that share a rate limit: `www.` and the default ports are ignored."""
    parts = urlsplit(url)
    name = (parts.hostname or "").removeprefix("www.")
    return name if parts.port in (None, 80, 443) else f"{name}:{parts.port}"


def get_path(url: str) -> str:
    return urlsplit(url).path


def build_item_key(url: str) -> str:
    """Identifies an item by its URL, ignoring the scheme, the port, the page number and the sort order."""
    parts = urlsplit(url)
    key = get_site_name(url) + unquote(_VIEW_PATH_SUFFIX.sub("", parts.path, count=1))
    if parameters := sorted(pair for pair in parse_qsl(parts.query) if not _VIEW_PARAMETER.fullmatch(pair[0])):
        key += f"?{urlencode(parameters)}"
    return key[:500]


def strip_review_page_suffix(item_key: str) -> str:
    """The key of the item whose page of reviews has `item_key`: `shop.example/kettle/user-reviews` loses its end."""
    return _REVIEW_PAGE_SUFFIX.sub("", item_key, count=1)


def build_url_pattern(url: str) -> str:
    """Equal for URLs that differ only in numbers and query values, as a calendar's pages do."""
    parts = urlsplit(url)
    if parts.query:
        return parts.path + "?" + "&".join(sorted({pair.partition("=")[0] for pair in parts.query.split("&")}))
    return "/".join("#" if re.search(r"\d", segment) else segment for segment in parts.path.split("/"))


def build_url_template(url: str) -> str:
    """Equal for pages that probably share an HTML template: those at the same depth in the same section."""
    segments = get_path(url).strip("/").split("/")
    section = re.sub(r"[0-9]+", "#", segments[0]) if len(segments) > 1 else str(bool(segments[0]))
    return f"{section}/{len(segments)}"
