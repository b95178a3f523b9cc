"""Keeps the layouts of a source's hosts, so that later pages are read with the selectors of earlier ones."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from crawler import urls
from crawler.extraction.inference.classification import fits_layout
from crawler.extraction.inference.layout import Layout, PageReviews
from crawler.extraction.inference.page_inference import apply_layout, infer_reviews
from crawler.extraction.page import Document

_MIN_SAMPLE_SIZE = 2  # cards; one can't show which of its texts are the template's labels
_SETTLED_SAMPLE_SIZE = 6  # a layout from fewer cards is inferred again on a page that has more
_MAX_LAYOUTS_PER_HOST = 8


@dataclass
class StoredLayout:
    host: str
    key: int  # stays the same when the selectors are refined
    selectors: dict[str, Any]  # a `Layout` as JSON


@dataclass
class CachedReviews:
    page: PageReviews
    key: int | None  # of the stored layout that read the page


class LayoutCache:
    def __init__(self, stored_layouts: Iterable[StoredLayout] = ()) -> None:
        self._layouts: dict[str, dict[int, Layout]] = defaultdict(dict)
        self._unsaved: dict[tuple[str, int], Layout] = {}
        self._review_templates: set[tuple[str, str]] = set()
        for stored in stored_layouts:
            self._layouts[stored.host][stored.key] = Layout.model_validate(stored.selectors)

    def has_layout(self, url: str) -> bool:
        return bool(self._layouts.get(urls.get_site_name(url)))

    def resembles_review_page(self, url: str) -> bool:
        """Whether a layout has read a page with an address like `url`."""
        return _get_template(url) in self._review_templates

    def read_page(self, document: Document, locale: str | None) -> CachedReviews | None:
        """Infers a layout only if no stored one reads the page. `store_layout` keeps the new one."""
        layouts = self._layouts[urls.get_site_name(document.url)]
        partial = None
        for key, layout in reversed(layouts.items()):
            page = apply_layout(document, layout, locale, may_extend=True)
            if page.unread_count:
                partial = partial or page
            elif fits_layout(page, document):
                page = _refine_layout(document, page, locale)
                self._set_layout(document.url, key, page.layout)
                return CachedReviews(page, key)
        inferred = infer_reviews(document, locale)
        if partial and len(partial.reviews) > len(inferred.reviews if inferred else ()):
            return CachedReviews(partial, None)
        return CachedReviews(inferred, None) if inferred else None

    def store_layout(self, url: str, layout: Layout) -> int:
        """Returns the layout's key. One from a single card, or past the host's limit, is not kept and has key 0."""
        key = zlib.crc32(f"{layout.card.css}\0{layout.text.css}".encode()) >> 1
        layouts = self._layouts[urls.get_site_name(url)]
        if layout.sample_size >= _MIN_SAMPLE_SIZE and key not in layouts and len(layouts) < _MAX_LAYOUTS_PER_HOST:
            self._set_layout(url, key, layout)
        return key if key in layouts else 0

    def pop_unsaved(self) -> list[StoredLayout]:
        """Returns the layouts that are new or changed since the last call. Another thread may call it."""
        stored = []
        while self._unsaved:
            (host, key), layout = self._unsaved.popitem()
            stored.append(StoredLayout(host, key, layout.model_dump(mode="json", exclude_defaults=True)))
        return stored

    def _set_layout(self, url: str, key: int, layout: Layout) -> None:
        host = urls.get_site_name(url)
        self._review_templates.add(_get_template(url))
        if self._layouts[host].get(key) != layout:
            self._layouts[host][key] = layout
            self._unsaved[host, key] = layout


def _refine_layout(document: Document, page: PageReviews, locale: str | None) -> PageReviews:
    if page.layout.sample_size >= min(len(page.reviews), _SETTLED_SAMPLE_SIZE):
        return page
    inferred = infer_reviews(document, locale)
    return inferred if inferred and len(inferred.reviews) >= len(page.reviews) else page


def _get_template(url: str) -> tuple[str, str]:
    return urls.get_site_name(url), urls.build_url_template(url)
