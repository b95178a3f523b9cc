"""Splits texts into the parts that a page marks: matches of a search, and edits."""

import re

from rapidfuzz.distance import Indel

from derlem.api.reviews import tokenize_search_text

_MAX_SEARCHED_LENGTH = 6000
_MAX_EXCERPT_LENGTH = 420
_PARTS_BEFORE_MATCH = 40
_MAX_DIFF_CELLS = 10**8


def highlight_matches(text: str, query: str) -> list[tuple[bool, str]]:
    """An excerpt around the first matching word, as parts that each match or don't."""
    prefixes = tuple(tokenize_search_text(query))
    parts = [
        (bool(prefixes) and "".join(tokenize_search_text(part)).startswith(prefixes), part)
        for part in re.split(r"([^\W_]+)", text[:_MAX_SEARCHED_LENGTH])
    ]
    first_match_index = next((index for index, (is_match, _) in enumerate(parts) if is_match), 0)
    start_index = max(0, first_match_index - _PARTS_BEFORE_MATCH)
    excerpt = [(False, "… ")] if start_index else []
    remaining_length = _MAX_EXCERPT_LENGTH
    for is_match, part in parts[start_index:]:
        if len(part) > remaining_length:
            return [*excerpt, (False, part[:remaining_length] + " …")]
        remaining_length -= len(part)
        excerpt.append((is_match, part))
    return excerpt


def diff_words(old: str, new: str) -> list[tuple[str, str]]:
    """Parts that are tagged `equal`, `delete` or `insert`."""
    old_words, new_words = (re.findall(r"\s*\S+|\s+", text) for text in (old, new))
    if len(old_words) * len(new_words) > _MAX_DIFF_CELLS:
        return [("delete", old), ("insert", new)]
    parts = []
    for opcode in Indel.opcodes(old_words, new_words):
        if opcode.tag == "insert":
            parts.append((opcode.tag, "".join(new_words[opcode.dest_start : opcode.dest_end])))
        else:
            parts.append((opcode.tag, "".join(old_words[opcode.src_start : opcode.src_end])))
    return parts
