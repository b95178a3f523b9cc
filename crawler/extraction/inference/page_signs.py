"""Reads what a page says around its reviews: the link to more of them, or that there are none."""

from selectolax.lexbor import LexborNode

from crawler import urls
from crawler.extraction.html_text import extract_text
from crawler.extraction.inference.elements import get_node_hints
from crawler.extraction.inference.vocabulary import PHRASES, Hint, normalize_phrase, split_name
from crawler.extraction.page import Document

_MAX_SECTION_DEPTH = 5  # levels between the cards and an element that also holds their pagination
_ARROWS = ("›", ">", "→", "❯", "»")  # the last often leads to the last page


def find_next_anchor(document: Document, card_nodes: list[LexborNode]) -> LexborNode | None:
    """Returns the link to the next page of reviews that is nearest to the cards."""
    card_ids = {node.mem_id for node in card_nodes}
    section = card_nodes[-1].parent if card_nodes else None
    for _ in range(_MAX_SECTION_DEPTH):
        if not section or not section.is_element_node:
            break
        ranked = [(rank, anchor) for anchor in section.css("a[href]") if (rank := _rank_anchor(anchor))]
        for _, anchor in sorted(ranked, key=lambda pair: -pair[0]):
            if not _is_inside(anchor, card_ids) and _is_same_item(get_anchor_url(document, anchor), document.url):
                return anchor
        section = section.parent
    return None


def get_anchor_url(document: Document, anchor: LexborNode) -> str | None:
    """Returns None for `href="#"`, and for any other link to the page itself."""
    href = (anchor.attributes.get("href") or "").strip()
    url = urls.resolve_url(href, document.base_url) if href and not href.startswith("#") else None
    return None if url == document.url else url


def states_no_reviews(document: Document) -> bool:
    body = document.tree.body
    if not body:
        return False
    hidden_ids = frozenset(node.mem_id for node in body.css('[hidden], [style*="none"], .hidden, .d-none'))
    text = normalize_phrase(extract_text(body, skipped_node_ids=hidden_ids))
    return any(phrase in text for phrase in PHRASES["no_reviews"])


def _rank_anchor(anchor: LexborNode) -> float:
    attributes = anchor.attributes
    parent = anchor.parent
    names = split_name(f"{attributes.get('class')} {attributes.get('rel')} {parent and parent.attributes.get('class')}")
    if "disabled" in names:
        return 0
    label = anchor.text().strip()[:60]
    captions = (label, attributes.get("aria-label") or "", attributes.get("title") or "")
    if any(normalize_phrase(caption[:60]) in PHRASES["next_page"] for caption in captions):
        return 4
    if "next" in names:
        return 3
    if label in _ARROWS:
        return 2 - _ARROWS.index(label) / len(_ARROWS)
    return 1 if label.isdecimal() and _follows_current_number(anchor, label) else 0


def _follows_current_number(anchor: LexborNode, label: str) -> bool:
    """Whether the number before it in a row of page numbers is the current page's."""
    entry = anchor.parent if anchor.parent and anchor.parent.tag == "li" else anchor
    previous = entry.prev
    while previous and not previous.text().strip():
        previous = previous.prev
    if not previous or previous.text().strip() != str(int(label) - 1):
        return False
    if not previous.is_element_node or not previous.css_first("a[href]"):
        return True
    is_marked = previous.css_first('[aria-current], [class*="active"], [class*="current"], [class*="selected"]')
    return bool(is_marked and entry.parent and get_node_hints(entry.parent) & Hint.PAGINATION)


def _is_inside(node: LexborNode, ancestor_ids: set[int]) -> bool:
    ancestor = node.parent
    while ancestor and ancestor.mem_id not in ancestor_ids:
        ancestor = ancestor.parent
    return ancestor is not None


def _is_same_item(url: str | None, page_url: str) -> bool:
    """A link to the next product or post says `next` too, but leaves the item's path."""
    if not url or urls.get_site_name(url) != urls.get_site_name(page_url):
        return False
    path, page_path = (
        urls.get_path(compared_url).removesuffix(".html").rstrip("/") for compared_url in (url, page_url)
    )
    if path == page_path:
        return not _changes_item_parameter(url, page_url)
    if path.startswith(page_path) and not path[len(page_path)].isalnum():
        suffix = path[len(page_path) :]
        is_below_item = bool(page_path) and suffix.startswith("/")
        return is_below_item or (any(map(str.isdigit, suffix)) and len(split_name(suffix)) <= 2)
    # Two later pages differ in their last number, after a word for a page or for reviews.
    stem = path.rstrip("0123456789")
    last_word = "".join(split_name(stem)[-1:])
    is_page_word = last_word in ("page", "sayfa", "seite") or last_word.startswith(("review", "yorum", "comment"))
    return is_page_word and stem == page_path.rstrip("0123456789")


def _changes_item_parameter(url: str, page_url: str) -> bool:
    parameters, page_parameters = (set(compared_url.partition("?")[2].split("&")) for compared_url in (url, page_url))
    changed_names = (pair.partition("=")[0].lower() for pair in page_parameters - parameters)
    return any(name.endswith(("id", "sku")) for name in changed_names)
