"""Reads a review's text without the controls in it, and tells whether the page shows only its start."""

import re
from collections.abc import Iterable

from crawler.extraction.html_text import extract_text
from crawler.extraction.inference.cards import Card, is_reply_label
from crawler.extraction.inference.elements import Element, Role
from crawler.extraction.inference.vocabulary import PHRASES, Hint, normalize_phrase

_ELLIPSIS = re.compile(r"(?:\.\.\.|…)[\])]?$")
_BRACKETED_ELLIPSIS = re.compile(r"\[(?:\.\.\.|…)\]$")
_TRAILING_CAPTION = re.compile(r"(?:\.\.\.|…)[\])]?([^.…]{2,40})$")
_MIN_PREVIEW_LENGTH = 60
_MIN_REPEATED_LENGTH = 20


def is_decoration(element: Element) -> bool:
    """Whether an element inside a review's text is a control, a badge or a rating widget."""
    if element.roles & (Role.CONTROL | Role.READ_MORE):
        return True
    if element.roles & Role.VERIFIED:
        return element.tag != "p" or bool(element.classes)
    return bool(element.hints & Hint.RATING and element.roles & Role.RATING and element.text_length <= 30)


def read_text(card: Card, matches: list[Element], skipped: Iterable[Element]) -> str:
    """Joins the texts of `matches`, without the elements in `skipped`."""
    outermost: list[Element] = []
    for match in _add_adjacent_blocks(matches):
        if not (outermost and outermost[-1].contains(match)):
            outermost.append(match)
    match_set = set(outermost)
    left_out = {*skipped, *card.excluded_roots, *filter(is_decoration, card.elements)} - match_set
    left_out.update(_find_previews(card, outermost))
    skipped_ids = frozenset(element.node.mem_id for element in left_out)
    texts = (extract_text(match.node, skipped_node_ids=skipped_ids) for match in outermost)
    return "\n".join(dict.fromkeys(filter(None, texts)))


def read_line(element: Element) -> str:
    """Returns the text of a title or a name, without a date, a rating or a badge in the same element."""
    children = [*element.children, *(node for child in element.children for node in child.children)]
    is_caption = element.roles & Role.CONTROL  # a name may be in a button
    skipped = [child for child in children if child.roles & Role.DATE or (is_decoration(child) and not is_caption)]
    text = extract_text(element.node, skipped_node_ids=frozenset(element.node.mem_id for element in skipped))
    return " ".join(text.split()) or (element.short_text if is_caption or not element.own_text else "")


def read_reply(elements: list[Element]) -> str:
    """Returns the message of a reply block, without its label, author and date."""
    candidates = [element for element in elements if element.prose_length and not is_reply_label(element)]
    candidates = [
        candidate for candidate in candidates if not candidate.hints & (Hint.AUTHOR | Hint.TITLE)
    ] or candidates
    if not candidates:
        return ""
    longest = max(candidates, key=lambda element: element.prose_length)
    is_paragraph = longest.tag == "p" and not longest.classes
    parts = (
        [candidate for candidate in candidates if candidate.parent is longest.parent and candidate.tag == "p"]
        if is_paragraph
        else []
    )
    skipped = (
        element for element in elements if is_decoration(element) or is_reply_label(element) or element.tag == "time"
    )
    skipped_ids = frozenset(element.node.mem_id for element in skipped)
    return "\n".join(extract_text(part.node, skipped_node_ids=skipped_ids) for part in parts or [longest])


def strip_caption(text: str) -> tuple[str, bool]:
    """Removes a `Read more` that follows an ellipsis as plain text. Also returns whether there was one."""
    match = _TRAILING_CAPTION.search(text[-50:])
    if match and normalize_phrase(match[1]) in PHRASES["read_more"]:
        return text[: -len(match[1])], True
    return text, False


def is_truncated(card: Card, matches: list[Element], text: str) -> bool:
    """People end sentences with an ellipsis too, so that alone does not make a preview."""
    if _BRACKETED_ELLIPSIS.search(text[-5:]):
        return True
    captions = [element for element in card.elements if element.roles & Role.READ_MORE]
    if not ends_with_ellipsis(text):
        is_unfinished = len(text) >= _MIN_PREVIEW_LENGTH and text[-1].isalnum()
        return any(
            _leads_to_page(caption) and (is_unfinished or caption.own_text.startswith(("...", "…")))
            for caption in captions
            if matches and caption.index > matches[0].index
        )
    if captions:
        return len(text) >= _MIN_PREVIEW_LENGTH or any(map(_leads_to_page, captions))
    scope = [element for match in matches[:1] for element in (match, *match.children, *match.iter_ancestors(1))]
    return len(text) >= _MIN_PREVIEW_LENGTH and any(element.hints & Hint.TRUNCATED for element in scope)


def ends_with_ellipsis(text: str) -> bool:
    return bool(_ELLIPSIS.search(text[-4:]))


def _add_adjacent_blocks(matches: list[Element]) -> list[Element]:
    """Adds the lists and quotations among paragraphs, which the pages that a selector came from may have lacked."""
    parents = {match.parent for match in matches if match.parent and match.tag == "p" and not match.classes}
    siblings = (child for parent in parents for child in parent.children if child.index > matches[0].index)
    blocks = [
        sibling for sibling in siblings if sibling.tag in ("ul", "ol", "blockquote", "pre") and not sibling.attributes
    ]
    return sorted({*matches, *blocks}, key=lambda element: element.index)


def _leads_to_page(caption: Element) -> bool:
    href = (caption.link.attributes.get("href") or "").strip() if caption.link else ""
    return bool(href) and not href.lower().startswith(("#", "javascript:"))


def _find_previews(card: Card, matches: list[Element]) -> list[Element]:
    """Finds what a script hides when it expands a text: the preview of a full copy, or an ellipsis before the rest."""
    blocks = matches if len(matches) != 1 else matches[0].children
    blocks = [block for block in blocks if block.text_length >= _MIN_REPEATED_LENGTH]
    previews = []
    if len(blocks) == 2 and blocks[0].attributes != blocks[1].attributes:
        short, full = sorted(blocks, key=lambda block: block.text_length)
        start = "".join(short.node.text().split())[: short.text_length // 2]
        if "".join(full.node.text().split()).startswith(start):
            previews.append(short)
    for element in card.elements:
        if element.short_text in ("...", "…") and element.tag == "span" and element.parent:
            following = element.node.next
            while following and following.is_text_node and not (following.text_content or "").strip():
                following = following.next
            if following and following.tag == "span" and normalize_phrase(following.text()) not in PHRASES["read_more"]:
                previews.append(element)
    return previews
