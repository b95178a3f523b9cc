"""Extracts the reviews that a page describes with the schema.org vocabulary."""

import re
import zlib
from collections import Counter
from typing import Any, NamedTuple

from crawler import urls
from crawler.extraction import structured_data
from crawler.extraction.html_text import collapse_whitespace
from crawler.extraction.methods import set_method
from crawler.extraction.page import Document, Extraction
from crawler.extraction.schema_graph import SchemaGraph, get_text
from crawler.extraction.structured_data import Node, to_list
from crawler.parsing.counts import Count, parse_count, parse_nominal_count
from crawler.parsing.dates import parse_date
from crawler.parsing.ratings import parse_rating, parse_rating_value, resolve_rating_max
from db.records import Item, Review

_DEFAULT_WORST_RATING = 1  # schema.org: "If worstRating is omitted, 1 is assumed"
_MAX_IDENTIFIER_LENGTH = 400
_CATEGORY_PROPERTIES = ("category", "genre", "recipeCategory", "servesCuisine")
_POSITIONAL_FRAGMENT = re.compile(r"#\D*\d{0,2}$")
_READ_MORE = re.compile(
    r"(?:\.\.\.|…)\W{0,3}(?:(?:read|see|show) more|devamı(?:nı oku)?|lire (?:plus|la suite))\W{0,3}$", re.I
)


class _ParsedGraph(NamedTuple):
    graph: SchemaGraph
    reviews: list[tuple[Review, Node]]  # each review with its item's node

    @property
    def content_size(self) -> int:
        return sum(len(review.text) + 100 for review, _ in self.reviews)


def extract_page(document: Document, language: str | None, known_item: dict[str, str] | None = None) -> Extraction:
    """`known_item` has the id and title of the item whose page linked here with only a different query string."""
    json_ld = SchemaGraph(structured_data.extract_json_ld(document))
    microdata = SchemaGraph(structured_data.extract_microdata(document))
    locale = get_locale(document, language)
    # Pages often give the same reviews in both syntaxes, with small differences. The more complete one is used.
    parsed_graphs = [_parse_reviews(graph, document, locale) for graph in (json_ld, microdata)]
    graph, reviews = max(parsed_graphs, key=lambda parsed: parsed.content_size)

    subject = json_ld.find_subject() or microdata.find_subject()
    item_names = {get_text(item_node.get("name")) for _, item_node in reviews} - {None}
    if len(item_names) == 1 and not subject:
        subject = next(item_node for _, item_node in reviews if get_text(item_node.get("name")))
    main_item = _build_item(subject, _get_item_url(subject, document) or _get_canonical_url(document))
    main_item.title = main_item.title or _get_page_title(document)
    if known_item and known_item["title"] == main_item.title:
        main_item.id = known_item["id"]

    extraction = Extraction(item=main_item.id if subject or reviews else None, page_item=main_item)
    extraction.set_total(_get_declared_count(graph, subject))
    items = {}
    for review, item_node in reviews:
        if _READ_MORE.search(review.text[-60:]):
            extraction.preview_count += 1
            if review.author_key:
                extraction.authors.add(review.author_key)
            continue
        item = _resolve_item(item_node, main_item, document, has_several_items=len(item_names) > 1)
        review.item = item.id
        items[item.id] = item
        extraction.reviews.append(review)
    extraction.items = list(items.values())
    _discard_unstable_ids(extraction.reviews)
    set_method(extraction.reviews, "schema.org")
    return extraction


def extract_item(document: Document) -> tuple[Item, Count | None]:
    """Returns the page's item and its declared review count, from JSON-LD."""
    graph = SchemaGraph(structured_data.extract_json_ld(document))
    subject = graph.find_subject()
    return _build_item(subject, document.url), _get_declared_count(graph, subject)


def _parse_reviews(graph: SchemaGraph, document: Document, locale: str | None) -> _ParsedGraph:
    reviews = [
        (review, item_node)
        for review_node, item_node in graph.find_reviews()
        if (review := _build_review(graph, review_node, document, locale))
    ]
    return _ParsedGraph(graph, reviews)


def _build_review(graph: SchemaGraph, node: Node, document: Document, locale: str | None) -> Review | None:
    text = _get_first_text(node, "reviewBody", "text", "description") or ""
    rating_nodes = [graph.resolve_node(value) for value in to_list(node.get("reviewRating"))]
    # The overall rating is the one without a `reviewAspect`.
    rating_node = min(rating_nodes, key=lambda candidate: "reviewAspect" in candidate, default=None) or node
    rating_name = None if rating_node is node else rating_node.get("name")
    rating_text = get_text(rating_node.get("ratingValue", rating_name)) or ""
    rating = parse_rating(rating_text)
    if not text and rating.value is None:
        return None
    author = graph.resolve_node(node.get("author") or node.get("creator"))
    date_text = _get_first_text(node, "datePublished", "dateCreated")
    date, is_approximate = parse_date(date_text, locale, document.fetched_at.date())
    review = Review(
        item="",
        id=_get_first_identifier(node, document, "identifier", "@id", "url"),
        text=text,
        title=collapse_whitespace(_get_first_text(node, "headline", "name")),
        date=date,
        date_is_rough=is_approximate,
        author=_get_first_identifier(author, document, "identifier", "url", "@id"),
        author_name=collapse_whitespace(get_text(author.get("name"))),
        helpful_yes=parse_nominal_count(get_text(node.get("upvoteCount"))),
    )
    if rating.value is not None:
        stated_max = parse_rating_value(get_text(rating_node.get("bestRating"))) or rating.scale
        rating_max = resolve_rating_max(stated=stated_max, conventional=graph.default_rating_max)
        rating_min = parse_rating_value(get_text(rating_node.get("worstRating")))
        if rating_min is None:
            rating_min = _DEFAULT_WORST_RATING if (rating_max or 0) > _DEFAULT_WORST_RATING else 0
        if rating_max and 0 <= rating_min <= rating.value <= rating_max:
            review.rating = rating.value
            review.rating_max = rating_max
        else:
            review.extra = {"rating_as_given": rating_text}
    return review


def _resolve_item(node: Node, main_item: Item, document: Document, *, has_several_items: bool) -> Item:
    """Returns `main_item`, unless `node` describes another item."""
    name = get_text(node.get("name"))
    if not name or name == main_item.title:
        return main_item
    item_url = _get_item_url(node, document)
    has_other_url = item_url and urls.build_item_key(item_url) != main_item.id
    if not has_several_items and not has_other_url:
        return main_item
    item = _build_item(node, item_url or _get_canonical_url(document))
    if not has_other_url:
        item.id = f"{item.id}#{name[:90]}"
    return item


def _build_item(node: Node, url: str) -> Item:
    categories = [get_text(value) for key in _CATEGORY_PROPERTIES for value in to_list(node.get(key))]
    return Item(
        id=urls.build_item_key(url),
        title=collapse_whitespace(get_text(node.get("name"))),
        categories=[category for category in categories if category],
        description=get_text(node.get("description")),
        url=url,
        extra={key: value for key in ("sku", "gtin13", "isbn", "brand") if (value := get_text(node.get(key)))},
    )


def _get_first_text(node: Node, *keys: str) -> str | None:
    return next(filter(None, (get_text(node.get(key)) for key in keys)), None)


def _get_first_identifier(node: Node, document: Document, *keys: str) -> str | None:
    return next(filter(None, (_parse_identifier(node.get(key), document) for key in keys)), None)


def _parse_identifier(value: Any, document: Document) -> str | None:
    """Returns a stable id. A blank node's label, the home page's URL and this page's URL are not ids."""
    # The `name` of a PropertyValue is only its label, such as `userId`.
    text = get_text([element.get("value") if isinstance(element, dict) else element for element in to_list(value)])
    if not text or len(text) > _MAX_IDENTIFIER_LENGTH or text.startswith("_:"):
        return None
    if not text.startswith(("http://", "https://", "/", "#")):
        return text
    url = urls.resolve_url(text, document.base_url)
    if not url:
        return None
    key = urls.build_item_key(url)
    if fragment := text.partition("#")[2]:
        return f"{key}#{fragment}"[-_MAX_IDENTIFIER_LENGTH:]
    if urls.get_path(url) == "/" or key == urls.build_item_key(document.url):
        return None
    return key[-_MAX_IDENTIFIER_LENGTH:]


def _discard_unstable_ids(reviews: list[Review]) -> None:
    """Some templates print one id on every review, one URL for every author, or the review's index on the page."""
    text_counts = Counter(review_id for review_id, _ in {(review.id, review.text) for review in reviews})
    name_counts = Counter(author for author, _ in {(review.author, review.author_name) for review in reviews})
    for review in reviews:
        if text_counts[review.id] > 1:
            review.id = None
        if review.author and (name_counts[review.author] > 1 or _POSITIONAL_FRAGMENT.search(review.author)):
            review.author = None
        # `#review-2` may identify another review on the next crawl, which must not be stored as an edit of this one.
        if review.id and _POSITIONAL_FRAGMENT.search(review.id):
            date = None if review.date_is_rough else review.date
            checksum = zlib.crc32(f"{review.author_key} {date}".encode(errors="replace"))
            review.id += f"-{checksum:08x}"


def _get_declared_count(graph: SchemaGraph, subject: Node) -> Count | None:
    aggregate = graph.resolve_node(subject.get("aggregateRating"))
    return parse_count(get_text(aggregate.get("reviewCount")))


def _get_item_url(node: Node, document: Document) -> str | None:
    """Returns the URL that `node` states, if it is on this site and is not the home page."""
    for key in ("url", "@id"):
        link = get_text(node.get(key)) or ""
        url = urls.resolve_url(link, document.base_url) if link.startswith(("http", "/")) else None
        if url and urls.get_site_name(url) == urls.get_site_name(document.url) and urls.get_path(url) != "/":
            return url
    return None


def _get_canonical_url(document: Document) -> str:
    canonical = document.select_url("link[rel=canonical]")
    # A canonical link to the home page is a template bug.
    return canonical if canonical and urls.get_path(canonical) != "/" else document.url


def _get_page_title(document: Document) -> str | None:
    headings = (node.text() for css in ("h1", "title") for node in document.tree.css(css))
    return next(filter(None, map(collapse_whitespace, headings)), None)


def get_locale(document: Document, language: str | None) -> str | None:
    """Returns the page's `lang` attribute, unless it contradicts `language`."""
    page_locale = (document.select_attribute("html", "lang") or "").replace("_", "-")
    return page_locale if page_locale and (not language or page_locale.startswith(language)) else language
