"""Writes what inference finds on one page as a site definition, for the user to edit."""

import re
from urllib.parse import urlsplit

import tomlkit
from bs4 import BeautifulSoup, Tag

from crawler import urls
from crawler.errors import LayoutError
from crawler.extraction.inference.layout import PageReviews
from crawler.extraction.inference.page_inference import infer_reviews
from crawler.extraction.inference.page_signs import find_next_anchor, get_anchor_url
from crawler.extraction.inference.vocabulary import WORDS
from crawler.extraction.page import Document
from crawler.parsing.counts import parse_count
from crawler.site_definitions import Selector
from derlem_core.counts import format_count

_FIELD_NAMES = ("card", "id", "text", "ignore", "title", "rating", "date", "author_name")
_SAMPLE_LENGTH = 60
_COUNT_LINE = re.compile(r"\D{0,30}\d[\d.,]*\D{0,30}")
_SECTION = re.compile(r"/[A-Za-z_-]{1,30}/(?=.)")
_MAX_TOTAL_CANDIDATES = 20


def suggest_definition(document: Document, language: str | None) -> str:
    """Returns the definition as TOML. Raises `LayoutError` if the page shows no reviews."""
    page_locale = document.select_attribute("html", "lang") or ""
    page = infer_reviews(document, language or page_locale or None)
    if not page:
        raise LayoutError(f"no reviews were found in the HTML of {document.url}: choose a page that shows several")
    language = language or re.split(r"[-_]", page_locale)[0].lower()
    if not re.fullmatch(r"[a-z]{2,3}", language):
        raise LayoutError(f"{document.url} does not state its language: give --lang, such as tr or en")
    parts = urlsplit(document.url)
    definition = tomlkit.document()
    definition.add(tomlkit.comment(f"Inferred from the {format_count(len(page.reviews), 'review')} of {document.url}"))
    definition["base_url"] = f"{parts.scheme}://{parts.netloc}"
    definition["language"] = language
    if page.layout.rating_max:
        definition["rating_max"] = int(page.layout.rating_max)
    if section := _SECTION.match(parts.path):
        lists = tomlkit.table()
        lists.add(tomlkit.comment("A guess from the page's address. List the pages that link to the items."))
        lists["start"] = ["/"]
        lists["items"] = _format_string(f'a[href*="{section[0]}"]')
        definition["lists"] = lists
    definition["reviews"] = _build_reviews_table(document, page)
    return tomlkit.dumps(definition)


def _build_reviews_table(document: Document, page: PageReviews) -> tomlkit.items.Table:
    table = tomlkit.table()
    table.add("heuristic", tomlkit.item(True).comment("reads stars, dates, replies and previews as inference does"))
    if page.layout.spans_siblings:
        table["spans_siblings"] = True
    for name in _FIELD_NAMES:
        if selector := getattr(page.layout, name):
            entry = _format_selector(selector)
            values = (getattr(review, name, None) for review in page.reviews)
            if sample := next(filter(None, values), None):
                entry.comment(
                    "".join(element if element.isprintable() else " " for element in str(sample)[:_SAMPLE_LENGTH])
                )
            table.add(name, entry)
    soup = BeautifulSoup(document.text, "lxml")
    anchor = find_next_anchor(document, page.card_nodes)
    next_url = get_anchor_url(document, anchor) if anchor else None
    if next_url and (next_css := _find_next_selector(soup, document, next_url)):
        table["next"] = _format_string(next_css)
    elif next_url:
        table.add(tomlkit.comment(f"next = a selector for the link to {next_url}"))
    if total_css := _find_total_selector(soup, len(page.reviews), has_next_page=bool(next_url)):
        table["total"] = _format_string(total_css)
    return table


def _format_string(text: str) -> tomlkit.items.String:
    """A literal string spares the quotation marks of a selector their backslashes."""
    return tomlkit.string(text, literal='"' in text and "'" not in text and text.isprintable())


def _format_selector(selector: Selector) -> tomlkit.items.Item:
    if not selector.pattern:
        return _format_string(selector.css + (f"@{selector.attribute}" if selector.attribute else ""))
    table = tomlkit.inline_table()
    table.update(css=selector.css, attribute=selector.attribute)
    table["pattern"] = tomlkit.string(selector.pattern.pattern, literal=True)
    return table


def _find_next_selector(soup: BeautifulSoup, document: Document, next_url: str) -> str | None:
    """A page number's link is no use, since another number is the next on each page."""
    anchors = [
        tag for tag in soup.select("a[href]") if urls.resolve_url(str(tag["href"]), document.base_url) == next_url
    ]
    for anchor in anchors:
        if anchor.get_text().strip().isdecimal():
            continue
        alternatives = [
            f'a[{name}="{soup.css.escape(" ".join(anchor.get_attribute_list(name)))}"]'
            for name in ("rel", "aria-label", "title")
            if anchor.get(name)
        ]
        for css in (*alternatives, *_list_selectors(anchor)):
            if all(tag in anchors for tag in soup.select(css)):
                return css
    return None


def _find_total_selector(soup: BeautifulSoup, review_count: int, *, has_next_page: bool) -> str | None:
    """Finds a line such as `12 reviews` whose number agrees with the page. A wrong total would fail every crawl."""
    lines = [line for line in soup.find_all(string=True) if _COUNT_LINE.fullmatch(line.strip())]
    lines = [line for line in lines if WORDS["review"].occurs_in(line) or WORDS["comment"].occurs_in(line)]
    for line in lines[:_MAX_TOTAL_CANDIDATES]:
        count = parse_count(line.parent.get_text()) if line.parent else None
        if line.parent and count and (count.value > review_count if has_next_page else count.value == review_count):
            for css in _list_selectors(line.parent):
                if len(soup.select(css, limit=2)) == 1:
                    return css
    return None


def _list_selectors(tag: Tag) -> list[str]:
    """Returns the tag's selectors by id or class, then those by its parent's."""
    own_names = _list_names(tag)
    parent_names = _list_names(tag.parent) if tag.parent else []
    name = tag.css.escape(tag.name)
    return [*(name + own_name for own_name in own_names), *(f"{parent_name} > {name}" for parent_name in parent_names)]


def _list_names(tag: Tag) -> list[str]:
    names = [(prefix, value) for prefix, key in (("#", "id"), (".", "class")) for value in tag.get_attribute_list(key)]
    return [prefix + tag.css.escape(value) for prefix, value in names if value and not re.search(r"\d", value)]
