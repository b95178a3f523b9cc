"""Converts HTML to plain text."""

import re

from selectolax.lexbor import LexborNode

from crawler.extraction.html_parser import parse_html

_BLOCK_TAGS = {"blockquote", "dd", "div", "dt", "figcaption", "hr", "li", "p", "pre", "section", "td", "th", "tr"}
_BLOCK_TAGS |= {f"h{level}" for level in range(1, 7)}
_IGNORED_TAGS = {"button", "iframe", "noscript", "script", "style", "svg", "template"}
_TAG = re.compile(r"</?(?:a|b|br|div|em|h[1-6]|i|li|ol|p|span|strong|ul)(?:\s[^<>=]*=[^<>]*|\s*)/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w+;")
_BREAK_MARKER = "\0"  # represents `<br>`; the HTML parser leaves no NUL in text


def extract_text(
    node: LexborNode,
    label: str = "",
    labelled_node_ids: frozenset[int] = frozenset(),
    skipped_node_ids: frozenset[int] = frozenset(),
) -> str:
    """Returns the text of `node` with its line breaks, and without the source's indentation.

    `label` is removed where it directly precedes a node whose `mem_id` is in `labelled_node_ids`. Descendants
    whose `mem_id` is in `skipped_node_ids` are left out.
    """
    parts: list[str] = []
    label_start = 0  # index in `parts` after the previous labelled node's start, so that no part is joined twice
    stack: list[LexborNode | str] = [node]
    while stack:
        current = stack.pop()
        if isinstance(current, str):
            parts.append(current)
        elif (tag := current.tag) == "-text":
            parts.append(current.text_content or "")
        elif tag == "br":
            parts.append(_BREAK_MARKER)
        elif tag not in _IGNORED_TAGS and (current is node or current.mem_id not in skipped_node_ids):
            is_labelled = current.mem_id in labelled_node_ids
            if is_labelled:
                preceding_text = "".join(parts[label_start:]).rstrip(f" \t\r\n\xa0{_BREAK_MARKER}")
                if preceding_text.lower().endswith(label):
                    parts[label_start:] = [preceding_text[: -len(label)]]
                label_start = len(parts)
            if is_labelled or tag in _BLOCK_TAGS:
                parts.append("\n")
                stack.append("\n")
            stack.extend(reversed(list(current.iter(include_text=True))))
    # Each `<br>` is a line break. Consecutive newlines in the source count once, and not at all next to a `<br>`.
    segments = "".join(parts).split(_BREAK_MARKER)
    return "\n".join(map(_remove_blank_lines, segments)).strip()


def extract_fragment_text(markup: str) -> str:
    body = parse_html(markup).body
    return extract_text(body) if body else ""


def strip_markup(value: str) -> str:
    """Returns the plain text of a JSON string, which holds HTML on some sites and literal text on others."""
    if _TAG.search(value):
        return extract_fragment_text(value)
    if _ENTITY.search(value):
        return extract_fragment_text(value.replace("<", "&lt;"))
    return value.strip()


def collapse_whitespace(text: str | None) -> str | None:
    """Returns `text` on one line, or None if it is blank."""
    return " ".join((text or "").split()) or None


def _remove_blank_lines(text: str) -> str:
    stripped_lines = map(str.strip, text.split("\n"))
    return "\n".join(filter(None, stripped_lines))
