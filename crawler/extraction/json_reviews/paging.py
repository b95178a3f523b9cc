"""Infers how a JSON API pages: by next link, cursor, page number or offset."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from w3lib.url import add_or_replace_parameter

from crawler import urls
from crawler.extraction.json_reviews.values import get_value, split_path
from crawler.extraction.page import Document
from crawler.schema_inference.vocabulary import normalize_name
from crawler.site_definitions import Paging

_MAX_METADATA_DEPTH = 3
_MAX_METADATA_MEMBERS = 100

# These match normalized names: lower case, without punctuation.
_METADATA_KEY = re.compile(r".*(?:pag(?:e|ing|ination)|meta|links?|cursors?|summary|bottomline|info|filters|next).*")
_TOTAL = re.compile(
    r"(?:total|toplam)(?:count|results?|elements|items?|itemcount|records?|rows|hits|entries|reviews?|reviewcount"
    r"|comments|yorum)?|(?:numberof|num)(?:results|found)|numberofreviews|(?:reviews?|results|record)(?:count|total)"
)
_PAGE_COUNT = re.compile(r"(?:total|num|numberof|max|last)pages?(?:count)?|pages?(?:count|total)|pages|toplamsayfa")
_HAS_NEXT = re.compile(r"has(?:next|more)(?:pages?|results|reviews|items)?|more")
_IS_LAST = re.compile(r"(?:is)?last(?:page)?")
_NEXT = re.compile(r"next(?:page)?(?:url|uri|link|href|path|number)?")
_CURSOR = re.compile(r"(?:next|end)?(?:page)?(?:cursor|token)|after|continuation(?:token)?|lastevaluated(?:key)?")
_CURSOR_PARAMETER = re.compile(rf"{_CURSOR.pattern}|startingafter|next")
_PAGE_NUMBER = re.compile(r"(?:current|reviews?)?(?:page|sayfa)(?:n|no|num|number|index)?|paged|pg")
_OFFSET = re.compile(r"(?:paging|page)?(?:offset|from|start|startindex|skip)(?:q\d)?")
_PAGE_SIZE = re.compile(r"(?:paging|page)?(?:size|limit)(?:q\d)?|(?:num)?perpage|take|count|first|max(?:results)?")
_VIEW_PARAMETER = re.compile(
    rf"{_PAGE_SIZE.pattern}|sort\w*|order\w*"
    r"|\w*(?:apikey|passkey|appkey|token|secret|signature)|key|callback|format|json|"
)
_PATH_PAGE_NUMBER = re.compile(r"(?<=/page[=/])\d{1,9}(?=/|$)")
_NEXT_IN_HEADER = re.compile(r'<([^<>]*)>[^,<]*?\brel="?next\b')
_TOTAL_HEADERS = ("x-wp-total", "x-total-count", "x-total")
_PAGE_COUNT_HEADERS = ("x-wp-totalpages", "x-total-pages")


@dataclass(frozen=True)
class NextPage:
    url: str
    is_promised: bool  # the response said that more reviews follow, so an empty page is an error


class PageMetadata:
    """The scalars around a list of reviews, nearest first, and the response's headers."""

    def __init__(self, root: Any, list_path: Sequence[str | int], headers: dict[str, str] | None = None) -> None:
        self._root = root
        self._headers = headers or {}
        self._entries = [
            entry
            for length in reversed(range(len(list_path)))
            for entry in _iter_scalars(get_value(root, list_path[:length]), 1)
        ]

    def find_entry(self, name_pattern: re.Pattern[str], *value_types: type) -> tuple[str, Any] | None:
        return next(
            (
                (key, value)
                for key, value in self._entries
                if type(value) in value_types and name_pattern.fullmatch(normalize_name(key))
            ),
            None,
        )

    def find_count(self, name_pattern: re.Pattern[str], header_names: Sequence[str] = ()) -> int | None:
        values = [value for key, value in self._entries if name_pattern.fullmatch(normalize_name(key))]
        counts = map(_parse_count, [*values, *map(self._headers.get, header_names)])
        return next((count for count in counts if count is not None), None)

    def find_total(self, row_count: int, path: str | None = None) -> int | None:
        """Returns the number of reviews on all pages. `path` is a definition's."""
        if path and (total := _parse_count(get_value(self._root, split_path(path)))) is not None:
            return total
        total = self.find_count(_TOTAL, _TOTAL_HEADERS)
        if total is None:  # `count` is the page's own in some APIs
            count = self.find_count(re.compile("count"))
            return count if count is not None and count > row_count else None
        return total if total >= row_count else None

    def has_next(self) -> bool | None:
        if entry := self.find_entry(_HAS_NEXT, bool):
            return bool(entry[1])
        return not entry[1] if (entry := self.find_entry(_IS_LAST, bool)) else None

    def get_value(self, path: str) -> Any:
        return get_value(self._root, split_path(path))


def _iter_scalars(container: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if not isinstance(container, dict):
        return
    members = [(key, value) for key, value in container.items() if isinstance(key, str)][:_MAX_METADATA_MEMBERS]
    yield from ((key, value) for key, value in members if not isinstance(value, dict | list))
    for key, value in members:
        if depth == _MAX_METADATA_DEPTH or not _METADATA_KEY.fullmatch(normalize_name(key)):
            continue
        for member in value[:_MAX_METADATA_MEMBERS] if isinstance(value, list) else [value]:
            link = member.get("attributes", member) if isinstance(member, dict) else None
            if (
                isinstance(link, dict)
                and "next" in (key, link.get("rel"))
                and (href := link.get("href") or link.get("url"))
            ):
                yield "next", href
        yield from _iter_scalars(value, depth + 1)


def _parse_count(value: Any) -> int | None:
    text = str(value)
    return int(text) if text.isdecimal() and len(text) < 10 else None


def get_requested_size(url: str) -> int:
    """Returns 0 if `url` leaves the page size to the API."""
    size = _find_parameter(url, _PAGE_SIZE)
    return size[1] if size else 0


def count_skipped_rows(url: str, row_count: int) -> int:
    """Returns the number of reviews before the page at `url`, for a crawl that starts in the middle of a list."""
    if offset := _find_parameter(url, _OFFSET):
        return offset[1]
    page = _find_parameter(url, _PAGE_NUMBER)
    return max(0, page[1] - 1) * row_count if page else 0


def find_next_page(
    document: Document,
    url: str,
    metadata: PageMetadata,
    paging: Paging,
    *,
    row_count: int,
    seen_count: int,
    total: int | None,
) -> NextPage | None:
    """`url` is the one that was requested. `seen_count` is the number of rows up to the end of this page."""
    has_next = metadata.has_next()
    if has_next is False or not row_count or paging.by == "none":
        return None
    if not has_next and total is not None and seen_count >= total and not metadata.find_entry(_NEXT, str):
        return None
    is_promised = bool(has_next)
    # The App Store's next link is to XML, so a page number in the path takes precedence.
    styles = ["page"] if _PATH_PAGE_NUMBER.search(urls.get_path(url)) else ["link", "cursor", "offset", "page"]
    for style in [paging.by] if paging.by else styles:
        next_url = _NEXT_URL_FINDERS[style](document, url, metadata, paging, row_count)
        if next_url is None and style == "page" and not paging.by and (has_next or total):
            next_url = add_or_replace_parameter(url, "page", "2")
        if next_url is not None:
            return NextPage(next_url, is_promised) if next_url and next_url != url else None
    return None


# Each finder returns None if the API doesn't page in its way, and an empty string after the last page.


def _find_linked_url(
    document: Document, url: str, metadata: PageMetadata, paging: Paging, row_count: int
) -> str | None:
    if paging.next:
        link = metadata.get_value(paging.next) or ""
    elif match := _NEXT_IN_HEADER.search(document.headers.get("link", "")):
        link = match[1]
    elif entry := metadata.find_entry(_NEXT, str, type(None)):
        link = entry[1] or ""
        if link and not link.startswith(("http://", "https://", "/", "?")):
            return None
    else:
        return None
    next_url = urls.resolve_url(link, document.url) if link and isinstance(link, str) else None
    if not next_url:
        return ""
    parts, next_parts = urlsplit(url), urlsplit(next_url)
    if not parts.path.endswith(next_parts.path):
        return next_url
    # Okendo's link is relative to its API's root, and a link may omit the request's key or name an internal host.
    next_names = {name for name, _ in parse_qsl(next_parts.query)}
    kept_pairs = [(name, value) for name, value in parse_qsl(parts.query) if name not in next_names]
    kept_query = urlencode([pair for pair in kept_pairs if not _is_position_parameter(pair[0])])
    return parts._replace(query="&".join(filter(None, [next_parts.query, kept_query]))).geturl()


def _find_cursor_url(
    document: Document, url: str, metadata: PageMetadata, paging: Paging, row_count: int
) -> str | None:
    if paging.next:
        key, cursor = paging.next.rpartition(".")[2], metadata.get_value(paging.next)
    elif entry := metadata.find_entry(_CURSOR, str, int, type(None)) or metadata.find_entry(_NEXT, str):
        key, cursor = entry
        if normalize_name(key) == "token" or (normalize_name(key) != "next" and _NEXT.fullmatch(normalize_name(key))):
            return None
    else:
        return None
    if cursor in (None, ""):
        return ""
    names = (name for name, _ in parse_qsl(urlsplit(url).query, keep_blank_values=True) if name != "token")
    parameter = paging.parameter or next(
        (name for name in names if _CURSOR_PARAMETER.fullmatch(_normalize(name))), None
    )
    return add_or_replace_parameter(url, parameter or _derive_cursor_parameter(key), str(cursor))


def _derive_cursor_parameter(key: str) -> str:
    """Returns `pageToken` for `nextPageToken`, and `after` for a Relay connection's `endCursor`."""
    if normalize_name(key) == "endcursor":
        return "after"
    name = re.sub(r"(?i)^next[_-]?", "", key)
    return name[:1].lower() + name[1:] or "cursor"


def _find_offset_url(
    document: Document, url: str, metadata: PageMetadata, paging: Paging, row_count: int
) -> str | None:
    position = _find_parameter(url, _OFFSET, paging.parameter)
    if not position and not _find_parameter(url, _PAGE_NUMBER):
        position = metadata.find_entry(re.compile("offset|skip|start(?:index)?"), int)
    if paging.by:
        position = (paging.parameter or (position[0] if position else "offset"), position[1] if position else 0)
    return add_or_replace_parameter(url, position[0], str(position[1] + row_count)) if position else None


def _find_page_url(document: Document, url: str, metadata: PageMetadata, paging: Paging, row_count: int) -> str | None:
    position = _find_parameter(url, _PAGE_NUMBER, paging.parameter)
    if not position and (match := _PATH_PAGE_NUMBER.search(url.partition("?")[0])):
        return url[: match.start()] + str(int(match[0]) + 1) + url[match.end() :]
    if not position:
        stated = metadata.find_entry(_PAGE_NUMBER, int)
        if not (stated or paging.by or count_pages(metadata) or metadata.find_entry(_NEXT, int)):
            return None
        name = stated[0] if stated and not normalize_name(stated[0]).startswith("current") else "page"
        position = (paging.parameter or name, stated[1] if stated else 1)
    return add_or_replace_parameter(url, position[0], str(position[1] + 1))


_NEXT_URL_FINDERS = {
    "link": _find_linked_url,
    "cursor": _find_cursor_url,
    "offset": _find_offset_url,
    "page": _find_page_url,
}


def count_pages(metadata: PageMetadata) -> int | None:
    return metadata.find_count(_PAGE_COUNT, _PAGE_COUNT_HEADERS)


def _normalize(parameter: str) -> str:
    """Unlike `normalize_name`, it keeps the bracketed part of `page[offset]`."""
    return re.sub(r"[\W_]", "", parameter).lower()


def _find_parameter(url: str, name_pattern: re.Pattern[str], given_name: str | None = None) -> tuple[str, int] | None:
    for name, value in parse_qsl(urlsplit(url).query):
        is_match = name == given_name if given_name else name_pattern.fullmatch(_normalize(name))
        if is_match and (number := _parse_count(value)) is not None:
            return name, number
    return None


def _is_position_parameter(name: str) -> bool:
    patterns = (_CURSOR_PARAMETER, _PAGE_NUMBER, _OFFSET)
    return name != "token" and any(pattern.fullmatch(_normalize(name)) for pattern in patterns)


def build_listing_key(url: str) -> str:
    """Equal for all pages of one list. It has no access key, since an item's key is published with its reviews."""
    parts = urlsplit(url)
    pairs = [
        (name, value)
        for name, value in parse_qsl(parts.query)
        if not _is_position_parameter(name) and not _VIEW_PARAMETER.fullmatch(_normalize(name))
    ]
    path = re.sub(r"/(?:page|sortby)=[^/]*", "", parts.path, flags=re.IGNORECASE)
    return urls.build_item_key(parts._replace(path=path, query=urlencode(pairs)).geturl())[:400]
