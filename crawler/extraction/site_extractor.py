"""Extracts the pages of a site that has a definition: item lists, item pages and review pages.

The keys of `Link.context` are stored in the frontier:
    last: the number of a list's last page, or 0 if it is unknown.
    listing: the URL of a list's first page.
    seen, declared: the item's card count on earlier pages, and its declared minimum review count.
    title: the item's title on its first review page.
    first, previous: checksums of the first and the previous page's entries.
"""

import zlib
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from crawler import urls
from crawler.errors import LayoutError
from crawler.extraction import review_cards, schema_org
from crawler.extraction.html_text import extract_text
from crawler.extraction.inference.layout import Layout
from crawler.extraction.inference.page_inference import apply_layout, infer_reviews
from crawler.extraction.inference.reader import TRUNCATED, is_preview
from crawler.extraction.methods import set_method
from crawler.extraction.page import Document, Extraction, Link, Render
from crawler.extraction.selectors import select_node, select_urls, select_value, select_values
from crawler.parsing.counts import parse_count, parse_nominal_count
from crawler.site_definitions import Reviews, Site
from db.records import Item
from derlem_core.counts import format_count

# Lists are fetched first, so that the crawl's size is known early. One item's pages are then fetched consecutively,
# which minimizes the time in which its reviews can move between pages.
_LIST_PRIORITY, _SAME_ITEM_PRIORITY, _NEW_ITEM_PRIORITY = range(3)


def build_entry_link(site: Site, url: str) -> Link:
    """Returns the first link of a crawl that starts at `url`, which is a list or belongs to an item."""
    item_id = _parse_item_id(site, url)
    if site.lists and (item_id is None or urls.get_path(url) in site.lists.start):
        return Link(url, "list", priority=_LIST_PRIORITY)
    return _build_new_item_link(site, url, item_id or urls.build_item_key(url))


def extract_page(site: Site, link: Link, document: Document) -> Extraction:
    root = document.tree.root
    assert root
    if link.kind == "list":
        return _extract_list_page(site, link, document, root)
    extract = _extract_item_page if link.kind == "item" else _extract_review_page
    extraction = extract(site, link, document, root)
    extraction.item = link.item
    return extraction


def handle_missing_page(site: Site, link: Link, cause: str) -> Extraction:
    """Handles a 404. It ends a list only past the last page; for an item, the completeness check evaluates it."""
    if link.kind == "list" and (link.number <= link.context.get("last", 1) or not cause.startswith("HTTP")):
        raise LayoutError(cause)
    return Extraction(item=link.item, links=_build_item_page_links(site, link))


def _extract_list_page(site: Site, link: Link, document: Document, root: LexborNode) -> Extraction:
    assert site.lists
    links_by_item: dict[str, Link] = {}
    for url in select_urls(root, site.lists.items, site, document):
        item_id = _parse_item_id(site, url)
        if item_id and item_id not in links_by_item:
            links_by_item[item_id] = _build_new_item_link(site, url, item_id)
    extraction = Extraction(links=list(links_by_item.values()))
    if not links_by_item:
        if _are_items_expected(site, link, root):
            _reject_old_layout(site, root)
            extraction.layout_error = f"unrecognised layout: no link to an item matches `{site.lists.items.css}`"
            extraction.render = Render.YES
        return extraction

    page_numbers = [int(text) for text in select_values(root, site.lists.page_numbers) if text.isdecimal()]
    next_url = next(select_urls(root, site.lists.next, site, document), None)
    # A crawl may start in the middle of a list, so the number in the URL takes precedence over `link.number`.
    page_number = link.number
    if "page=" in document.url:
        page_number = parse_nominal_count(document.url.rpartition("page=")[2]) or 1
    last_link_number = 0
    if page_numbers:
        page_count = max(page_numbers)
        if not next_url and page_number < page_count and document.url == link.url:
            raise LayoutError(f"the list has {page_count} pages, but page {page_number} has no link to the next")
        last_link_number = link.number + page_count - page_number
    listing = link.context.get("listing", link.url)
    extraction.next = _build_next_link(
        link, next_url, links_by_item, _LIST_PRIORITY, last=last_link_number, listing=listing
    )
    return extraction


def _are_items_expected(site: Site, link: Link, root: LexborNode) -> bool:
    if link.number == 1:
        return True
    if last_link_number := link.context.get("last"):
        return bool(link.number <= last_link_number)
    return not _is_valid_empty_page(site, root)


def _extract_item_page(site: Site, link: Link, document: Document, root: LexborNode) -> Extraction:
    assert link.item
    assert site.reviews
    json_ld_item, json_ld_count = schema_org.extract_item(document)
    item = _select_item(site, link.item, root)
    item.title = item.title or json_ld_item.title
    item.categories = item.categories or json_ld_item.categories
    item.description = item.description or json_ld_item.description
    item.url = document.url
    extraction = Extraction(items=[item])
    if site.items.total:
        extraction.set_total(parse_count(select_value(root, site.items.total)) or json_ld_count)
    # This page's cards are samples, often truncated, of the reviews that the review pages have in full.
    extraction.authors = review_cards.select_authors(site.reviews, review_cards.find_cards(site.reviews, root))
    for url in select_urls(root, site.items.reviews_link, site, document):
        if not site.items.id or _parse_item_id(site, url) == link.item:
            extraction.links = [Link(url, "reviews", link.item, priority=_SAME_ITEM_PRIORITY)]
            break
    return extraction


def _extract_review_page(site: Site, link: Link, document: Document, root: LexborNode) -> Extraction:
    spec = site.reviews
    assert spec
    assert link.item
    cards = review_cards.find_cards(spec, root)
    extract_cards = _extract_cards_heuristically if spec.heuristic else _extract_cards
    extraction = extract_cards(site, spec, link.item, cards, document)
    extraction.set_total(parse_count(select_value(root, spec.total)))
    if link.number == 1 or not cards:
        extraction.title = select_value(root, site.items.title)
    if not cards:
        has_same_title = bool(extraction.title) and extraction.title == link.context.get("title")
        has_layout = select_node(root, site.layout) is not None
        extraction.is_recognised = has_same_title or has_layout or extraction.declared_count is not None

    seen_count = link.context.get("seen", 0) + len(cards)
    declared_count = link.context.get("declared")
    if extraction.declared_count is not None:
        declared_count = extraction.declared_count - extraction.declared_margin
    if cards:
        next_url = next((url for url in select_urls(root, spec.next, site, document) if url != document.url), None)
        review_keys = [review.id or review.text for review in extraction.reviews]
        title = link.context.get("title", extraction.title)
        extraction.next = _build_next_link(
            link, next_url, review_keys, _SAME_ITEM_PRIORITY, seen=seen_count, declared=declared_count, title=title
        )
        if select_node(root, spec.more) or (not next_url and seen_count < (declared_count or 0)):
            extraction.render = Render.YES if spec.more else Render.MAYBE
    elif declared_count is None or seen_count < declared_count:
        _reject_old_layout(site, root)
        are_reviews_expected = bool(declared_count) or spec.one_per_item
        extraction.render = Render.YES if are_reviews_expected else Render.MAYBE
        if (are_reviews_expected and link.number == 1) or not _is_valid_empty_page(site, root):
            extraction.layout_error = f"unrecognised layout: no review matches `{(spec.card or spec.text).css}`"
            extraction.render = Render.YES

    if link.number == 1 and not extraction.layout_error:
        extraction.links = _build_item_page_links(site, link) if extraction.declared_count != 0 else []
        extraction.items = [_select_item(site, link.item, root)] if cards else []
        extraction.items_are_hints = bool(site.items.url or site.items.reviews_link)
    return extraction


def _extract_cards(site: Site, spec: Reviews, item_id: str, cards: list[LexborNode], document: Document) -> Extraction:
    if len(cards) > 2 and not any(select_node(card, spec.text) for card in cards):
        raise LayoutError(f"unrecognised layout: no review's text matches `{spec.text.css}`")
    extraction = Extraction()
    skipped_cards = []
    for card in cards:
        if select_node(card, spec.preview):
            extraction.preview_count += 1
            skipped_cards.append(card)
            continue
        review = review_cards.parse_card(site, spec, item_id, card, document)
        if review.text or review.rating is not None:
            extraction.reviews.append(review)
        else:
            extraction.blank_count += 1
            skipped_cards.append(card)
    extraction.authors = review_cards.select_authors(spec, skipped_cards)
    return extraction


def _extract_cards_heuristically(
    site: Site, spec: Reviews, item_id: str, cards: list[LexborNode], document: Document
) -> Extraction:
    """The definition's selectors locate the fields, and inference's reader interprets them."""
    selectors = {name: value for name, value in spec if name in Layout.model_fields}
    page = apply_layout(document, Layout(**selectors, rating_max=site.rating_max), site.language)
    if page.unread_count:
        reviews_have = format_count(page.unread_count, "review has", "reviews have")
        raise LayoutError(f"unrecognised layout: {reviews_have} no text at `{spec.text.css}`")
    if not cards and (inferred := infer_reviews(document, site.language)):
        raise LayoutError(
            f"unrecognised layout: no review matches `{page.layout.card.css}`, but "
            f"{format_count(len(inferred.reviews), 'matches', 'match')} `{inferred.layout.card.css}`; "
            "`derlem sites suggest` writes a new definition"
        )
    extraction = Extraction(authors=page.author_names)
    for review, card in zip(page.reviews, page.card_nodes, strict=True):
        review.item = item_id
        if spec.author or spec.author_reviews or spec.helpful:
            parsed = review_cards.parse_card(site, spec, item_id, card, document)
            for name in ("author", "author_extra", "helpful_yes", "helpful_all"):
                setattr(review, name, getattr(parsed, name))
        if select_node(card, spec.preview):
            review.extra = {TRUNCATED: True}
        extraction.add_review(review, is_preview=is_preview(review))
    set_method([*extraction.reviews, *extraction.previews], "definition")
    return extraction


def _select_item(site: Site, item_id: str, root: LexborNode) -> Item:
    return Item(
        id=item_id,
        title=select_value(root, site.items.title),
        categories=list(select_values(root, site.items.categories)),
        description=select_value(root, site.items.description),
    )


def _build_next_link(
    link: Link, url: str | None, entry_keys: Iterable[str], priority: int, **context: Any
) -> Link | None:
    """Returns None if this page repeats the first or the previous page, which some sites serve past their last."""
    checksum = zlib.crc32("\0".join(sorted(entry_keys)).encode(errors="replace"))
    first_checksum = link.context.get("first", checksum)
    if url is None or (link.number > 1 and checksum in (first_checksum, link.context.get("previous"))):
        return None
    context |= {"number": link.number + 1, "first": first_checksum, "previous": checksum}
    return Link(url, link.kind, link.item, context, priority)


def _parse_item_id(site: Site, url: str) -> str | None:
    if site.items.id is None:
        return urls.build_item_key(url)
    match = site.items.id.search(url)
    return match[match.lastindex or 0] if match else None


def _expand_url_template(template: str, item_id: str, base_url: str) -> str:
    return urls.resolve_url(template.replace("{id}", quote(item_id, safe="%/")), base_url) or base_url


def _build_new_item_link(site: Site, url: str, item_id: str) -> Link:
    assert site.reviews
    if site.reviews.url:
        reviews_url = _expand_url_template(site.reviews.url, item_id, url)
        return Link(reviews_url, "reviews", item_id, priority=_NEW_ITEM_PRIORITY)
    is_review_page = not site.items.reviews_link or (site.reviews.path and site.reviews.path.search(url))
    return Link(url, "reviews" if is_review_page else "item", item_id, priority=_NEW_ITEM_PRIORITY)


def _build_item_page_links(site: Site, link: Link) -> list[Link]:
    """Returns the link to the item's page if `link` is its first review page, and otherwise an empty list."""
    if link.kind != "reviews" or link.number > 1 or not link.item or not site.items.url:
        return []
    url = _expand_url_template(site.items.url, link.item, link.url)
    return [Link(url, "item", link.item, priority=_SAME_ITEM_PRIORITY)]


def _reject_old_layout(site: Site, root: LexborNode) -> None:
    if select_node(root, site.old_layout):
        raise LayoutError("unrecognised layout: the site served its old layout")


def _is_valid_empty_page(site: Site, root: LexborNode) -> bool:
    """Whether a page without entries is consistent with the definition: it matches `layout`, or has no text."""
    return site.layout is None or bool(select_node(root, site.layout)) or not extract_text(root)
