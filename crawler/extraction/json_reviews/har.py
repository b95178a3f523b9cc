"""Extracts the reviews in a HAR file, which a browser's developer tools save."""

import base64
import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from crawler import urls
from crawler.errors import CrawlerError, LayoutError
from crawler.extraction.inference.reader import build_text_key
from crawler.extraction.json_reviews import responses
from crawler.extraction.json_reviews.page_data import embed_responses
from crawler.extraction.json_reviews.values import get_value, is_json
from crawler.extraction.page import Document, Extraction, Link

MAX_BYTES = 256 * 2**20  # a HAR file also holds its pages' images and scripts


@dataclass
class _Page:
    document: Document | None = None
    responses: list[Document] = field(default_factory=list)


def is_har(root: Any) -> bool:
    return isinstance(get_value(root, ["log", "entries"]), list)


def extract_har(
    root: Any, saved_at: dt.datetime, language: str | None, extract_html: Callable[[Document], Extraction]
) -> Extraction:
    """A response's reviews are of the page that requested it. Those of another list are of that list's own item."""
    entries = root["log"]["entries"]
    pages = _group_by_page(entries, saved_at)
    if entries and not any(page.document or page.responses for page in pages):
        raise CrawlerError("the HAR file has no HTML or JSON response bodies: save it with its content")
    result = Extraction()
    seen_keys: set[tuple[str | None, str]] = set()
    for page in pages:
        for extraction in _extract_page(page, language, extract_html):
            keys = [
                (review.author_name, build_text_key(review.text) or review.id or "") for review in extraction.reviews
            ]
            new_reviews = [review for review, key in zip(extraction.reviews, keys, strict=True) if key not in seen_keys]
            seen_keys.update(keys)
            result.reviews += new_reviews
            result.items += extraction.items if new_reviews else []
            result.preview_count += extraction.preview_count
    return result


def _extract_page(
    page: _Page, language: str | None, extract_html: Callable[[Document], Extraction]
) -> Iterator[Extraction]:
    if page.document:
        with suppress(LayoutError):
            yield extract_html(replace(page.document, body=embed_responses(page.document.body, page.responses)))
    for response in page.responses:
        with suppress(LayoutError):
            yield responses.extract_response(Link(response.url, responses.KIND), response, language)


def _group_by_page(entries: list[Any], saved_at: dt.datetime) -> list[_Page]:
    pages = [_Page()]
    pages_by_url: dict[str, _Page] = {}
    for entry in entries:
        if not (document := _read_entry(entry, saved_at)):
            continue
        if is_json(document):
            referrer = _read_headers(get_value(entry, ["request", "headers"])).get("referer", "")
            pages_by_url.get(referrer, pages[-1]).responses.append(document)
        elif "html" in document.headers["content-type"]:
            pages.append(_Page(document))
            if urls.get_path(document.url) != "/":  # a request to another origin has only the origin as its referrer
                pages_by_url[document.url] = pages[-1]
    return pages


def _read_entry(entry: Any, saved_at: dt.datetime) -> Document | None:
    url = urls.resolve_url(str(get_value(entry, ["request", "url"])), "")
    content = get_value(entry, ["response", "content"])
    if not url or get_value(entry, ["response", "status"]) not in (200, 304) or not isinstance(content, dict):
        return None
    text = content.get("text")
    media_type = str(content.get("mimeType")).lower()
    if not text or not isinstance(text, str) or media_type.startswith(("image/", "font/", "video/", "audio/")):
        return None
    if content.get("encoding") == "base64":
        try:
            body = base64.b64decode(text)
        except ValueError:
            return None
    else:  # the browser has decoded the text
        body = text.encode(errors="replace")
        media_type = f"{media_type.partition(';')[0]}; charset=utf-8"
    fetched_at = saved_at
    with suppress(ValueError):
        fetched_at = dt.datetime.fromisoformat(str(entry.get("startedDateTime")))
    headers = _read_headers(get_value(entry, ["response", "headers"])) | {"content-type": media_type}
    return Document(url, body, headers, fetched_at)


def _read_headers(headers: Any) -> dict[str, str]:
    pairs = [header for header in headers if isinstance(header, dict)] if isinstance(headers, list) else []
    return {str(pair.get("name")).lower(): str(pair.get("value")) for pair in pairs}
