"""The extractors' input and output types."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode, http_content_type_encoding, read_bom

from crawler import urls
from crawler.errors import LayoutError
from crawler.extraction.html_parser import parse_html
from crawler.parsing.counts import Count
from db.records import Item, Review


@contextmanager
def refuse_deep_nesting() -> Iterator[None]:
    """Turns a recursive parser's stack overflow into an error of that page alone."""
    try:
        yield
    except RecursionError:
        raise LayoutError("the page's data is nested too deeply") from None


@dataclass
class Link:
    """A page to fetch. `kind` selects its extractor, and `context` carries state from earlier pages."""

    url: str
    kind: str
    item: str | None = None
    context: dict[str, Any] = field(default_factory=dict)
    priority: int = 0  # lowest first

    @property
    def number(self) -> int:
        """The page's number in its listing, starting at 1."""
        return int(self.context.get("number", 1))


@dataclass
class Document:
    """A response, decoded and parsed on first use."""

    url: str
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)  # names in lower case
    fetched_at: dt.datetime = field(default_factory=lambda: dt.datetime.now(dt.UTC))

    @cached_property
    def text(self) -> str:
        return html_to_unicode(self.headers.get("content-type"), self.body)[1]

    @cached_property
    def tree(self) -> LexborHTMLParser:
        # Lexbor reads UTF-8 itself. Decoding it only to encode it again would add a tenth to a crawl's time.
        is_utf8 = http_content_type_encoding(self.headers.get("content-type")) == "utf-8"
        return parse_html(self.body if is_utf8 and not read_bom(self.body)[0] else self.text)

    @cached_property
    def base_url(self) -> str:
        base = self.tree.head.css_first("base[href]") if self.tree.head else None
        return (base and urls.resolve_url(base.attributes["href"] or "", self.url)) or self.url

    @property
    def is_html(self) -> bool:
        return "html" in self.headers.get("content-type", "html").lower()

    def select_attribute(self, css: str, name: str) -> str | None:
        node = self.tree.css_first(css)
        return node.attributes.get(name) if node else None

    def select_url(self, css: str) -> str | None:
        href = self.select_attribute(css, "href")
        return urls.resolve_url(href, self.base_url) if href else None

    def has_scripts(self) -> bool:
        return self.tree.css_first('script:not([type*="json"])') is not None


class Render(IntEnum):
    """Whether a page should be rendered in a browser."""

    NO = 0
    MAYBE = 1  # scripts might add reviews
    YES = 2  # the page declares reviews that are not in its HTML


@dataclass
class Extraction:
    reviews: list[Review] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    items_are_hints: bool = False  # values from the item's page take precedence over `items`
    links: list[Link] = field(default_factory=list)
    next: Link | None = None  # the next page of the same reviews, or of the same list
    item: str | None = None  # the item whose reviews this page lists
    declared_count: int | None = None  # that item's number of reviews, as the page states it
    declared_margin: int = 0  # nonzero if `declared_count` is approximate; see `Count.margin`
    preview_count: int = 0  # truncated reviews, which are not stored
    blank_count: int = 0  # cards with neither text nor rating, which `declared_count` includes
    authors: set[str] = field(default_factory=set)  # of the previews and blanks
    title: str | None = None  # the item's title on this page; set for sites with a definition
    is_recognised: bool = False  # the page identifies itself as the item's, even if it has no reviews
    render: Render = Render.NO
    layout_error: str | None = None  # raised unless rendering the page resolves it
    page_item: Item | None = None  # the page's own item, even if no review names it
    previews: list[Review] = field(default_factory=list)  # those of `preview_count` that `derlem extract` prints
    layout_key: int | None = None  # of the inferred layout that read the page; 0 if that is not stored
    awaits_layout: bool = False  # its host had no inferred layout, which a page with one review may need
    api_url: str | None = None  # the API from which the item's reviews are read instead of from this page
    has_sub_items: bool = False  # `item` is an API's list, whose reviews may be of items with the keys `item#id`
    may_change_ids: bool = False  # these reviews may be stored under the ids that another method gave them
    is_unverified: bool = False  # the item may have more reviews than were read, so none is known to be deleted

    @property
    def all_links(self) -> list[Link]:
        return [self.next, *self.links] if self.next else self.links

    @property
    def card_count(self) -> int:
        return len(self.reviews) + self.preview_count + self.blank_count

    @property
    def has_unstable_ids(self) -> bool:
        return self.may_change_ids or self.layout_key is not None

    def add_review(self, review: Review, *, is_preview: bool) -> None:
        if is_preview:
            self.previews.append(review)
            self.preview_count += 1
            self.authors.update(filter(None, [review.author_key]))
        else:
            self.reviews.append(review)

    def set_total(self, total: Count | None) -> None:
        self.declared_count = total.value if total else None
        self.declared_margin = total.margin if total else 0
