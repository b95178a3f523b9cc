"""Extracts reviews from saved pages, JSON responses and HAR files."""

import datetime as dt
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crawler import site_definitions, urls
from crawler.errors import CrawlerError, LayoutError
from crawler.extraction import blog_posts, blogs, challenges, generic_extractor, site_extractor, yelp
from crawler.extraction.json_reviews import har, responses
from crawler.extraction.json_reviews.values import is_json, parse_json
from crawler.extraction.page import Document, Extraction, Link, refuse_deep_nesting
from crawler.middlewares.compression import MAX_BYTES
from crawler.site_definitions import Site
from db.records import Item, Review

_REQUIRED_FIELDS = ("id", "item", "author", "rating", "rating_max", "date", "text")
_OPTIONAL_FIELDS = ("title", "author_name", "author_extra", "label", "reply", "verified", "url", "extra")


def extract_saved_page(
    path: Path,
    url: str | None = None,
    *,
    site: Site | None = None,
    language: str | None = None,
    sites: Path | None = None,
) -> Extraction:
    """`url` defaults to the URL that the page states. `sites` is the directory of the user's site definitions."""
    document = load_saved_page(path, url)
    with refuse_deep_nesting():
        if is_json(document) and har.is_har(root := parse_json(document)):
            return har.extract_har(
                root, document.fetched_at, language, lambda page: _extract_document(page, site, language, sites)
            )
        extraction = _extract_document(document, site, language, sites)
    if not extraction.reviews and challenges.is_challenge(document):
        raise CrawlerError("blocked: this is a challenge page, which has no reviews")
    if extraction.layout_error:
        raise LayoutError(extraction.layout_error)
    return extraction


def load_saved_page(path: Path, url: str | None) -> Document:
    stat = path.stat()
    max_bytes = har.MAX_BYTES if path.suffix.lower() == ".har" else MAX_BYTES
    if stat.st_size > max_bytes:
        raise CrawlerError(f"the page is larger than {max_bytes // 2**20} MB")
    saved_at = dt.datetime.fromtimestamp(stat.st_mtime, dt.UTC)
    document = Document(url or "", path.read_bytes(), fetched_at=saved_at)
    page_url = urls.resolve_url(url or _find_page_url(document, path), "")
    if not page_url:
        raise CrawlerError(f"{url!r} is not an http or https URL")
    return Document(page_url, document.body, fetched_at=saved_at)


def read_saved_page(path: Path, *, language: str | None, sites: Path | None = None) -> list[Review | Item]:
    extraction = extract_saved_page(path, language=language, sites=sites)
    return [*extraction.items, *extraction.reviews]


def build_review_rows(extraction: Extraction) -> Iterator[dict[str, Any]]:
    """Yields reviews in the format that `derlem reviews` prints and `derlem import` reads. Previews are flagged."""
    items = {item.id: item for item in extraction.items}
    for review in (*extraction.reviews, *extraction.previews):
        item = items.get(review.item, Item(id=review.item))
        required = {name: getattr(review, name) for name in _REQUIRED_FIELDS}
        optional = {
            "item_title": item.title,
            "categories": item.categories,
            "item_extra": item.extra,
            "helpful": None if review.helpful_yes is None else [review.helpful_yes, review.helpful_all],
        }
        optional |= {name: getattr(review, name) for name in _OPTIONAL_FIELDS}
        yield required | {name: value for name, value in optional.items() if value}


def _extract_document(document: Document, site: Site | None, language: str | None, sites: Path | None) -> Extraction:
    site = site or site_definitions.find_site_for_url(document.url, sites)
    language = language or (site.language if site else None)
    if is_json(document):
        api = site.scaled_api if site else None
        return responses.extract_response(Link(document.url, responses.KIND), document, language, api)
    if site and site.reviews:
        link = site_extractor.build_entry_link(site, document.url)
        # An item's page is read as a review page, so that its sample cards are extracted too.
        kind = "list" if link.kind == "list" else "reviews"
        return site_extractor.extract_page(site, Link(document.url, kind, link.item), document)
    if yelp.is_yelp_page(document):
        return yelp.extract_page(document)
    extraction = generic_extractor.extract_page(Link(document.url, "page"), document, language)
    is_unrated = extraction.layout_key is not None and all(review.rating is None for review in extraction.reviews)
    has_text = any(review.text for review in extraction.reviews) and not is_unrated
    if not has_text and ((site and site.blog) or blogs.is_review_post(document)):
        return blog_posts.extract_post(document)
    return extraction


def _find_page_url(document: Document, path: Path) -> str:
    default_url = f"https://saved.invalid/{path.parent.name}/{path.stem}"
    if is_json(document):
        return default_url
    saved_from = re.search(r"<!-- saved from url=\(\d+\)(\S+)", document.text[:2000])
    for url in (
        saved_from and saved_from[1],
        document.select_attribute("link[rel=canonical]", "href"),
        document.select_attribute('meta[property="og:url"]', "content"),
    ):
        if url and urls.resolve_url(url, ""):
            return url
    return default_url
