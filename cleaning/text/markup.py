"""Removes HTML, BBCode and the site's labels. An HTML parser would discard a review that starts with `<Word`."""

import html
import re
from html.entities import html5

import polars as pl

from cleaning.text.series import replace_matches, transform_matching

_INLINE_TAGS = (
    "a|abbr|acronym|b|bdi|bdo|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|span|strike"
    "|strong|sub|sup|time|tt|u|var|wbr"
)
_BLOCK_TAGS = (
    "address|article|aside|audio|blockquote|body|br|button|caption|center|col|colgroup|dd|details|div|dl|dt"
    "|embed|figcaption|figure|footer|form|h[1-6]|head|header|hr|html|iframe|img|input|label|li|link|main|meta"
    "|nav|noscript|o:p|object|ol|option|p|param|picture|pre|script|section|select|source|style|summary|svg"
    "|table|tbody|td|textarea|tfoot|th|thead|title|tr|ul|video"
)
# An attribute needs a value, or `<a good film>` and `<i loved it>` would be tags.
_ATTRIBUTE = (
    r"""[a-z][a-z0-9_:.-]*\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)"""
    r"|allowfullscreen|async|autoplay|checked|controls|defer|disabled|hidden|itemscope|nowrap|selected"
)
_TAG_END = rf"(?:\s+(?:{_ATTRIBUTE}))*\s*/?>"
# One pass each: in one pattern, every match of one would search the whole text for another's missing end.
_HIDDEN_ELEMENTS = (
    r"(?s)<!--.*?-->",
    rf"(?is)<script{_TAG_END}.*?</script\s*>",
    rf"(?is)<style{_TAG_END}.*?</style\s*>",
)
_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});"

_BBCODE_INLINE_TAGS = "b|i|u|s|strike|sub|sup|color|size|font|url|email|spoiler|noparse|code|highlight"
_BBCODE_BLOCK_TAGS = r"h[1-6]|p|br|hr|quote|center|left|right|indent|list|olist|ul|ol|li|table|tr|td|th|\*"
_BBCODE_MEDIA_TAGS = "img|video|youtube|previewyoutube"
_BBCODE_TAG_END = r"(?:(?: [a-z]+)?=[^\[\]\n]*)?\]"
_BBCODE_REPLACEMENTS = (
    (rf"(?i)\[(?:{_BBCODE_MEDIA_TAGS}){_BBCODE_TAG_END}[^\[\]\s]*\[/(?:{_BBCODE_MEDIA_TAGS})\]", " "),
    (rf"(?i)\[/?(?:{_BBCODE_BLOCK_TAGS}|{_BBCODE_MEDIA_TAGS}){_BBCODE_TAG_END}", "\n"),
    (rf"(?i)\[/?(?:{_BBCODE_INLINE_TAGS}){_BBCODE_TAG_END}", ""),
)
# Only these prove that a text is BBCode. Alone, `[i]t was` is an editor's bracket and `[spoiler]` a warning.
_BBCODE = (
    rf"(?i)\[(?:/(?:{_BBCODE_INLINE_TAGS}|{_BBCODE_BLOCK_TAGS}|{_BBCODE_MEDIA_TAGS})\]"
    r"|(?:h[1-6]|hr|br|list|olist)\]|(?:url|color|size|quote)=)"
)

# The entities that are unambiguous without a semicolon. HTML allows more, but `this&not that` is prose.
_LETTER_ENTITIES = "[aeiouAEIOU](?:acute|grave|circ|uml)|[cC]cedil|szlig|[nN]tilde"
_ENTITY_START = rf"&(?:#[0-9]{{2,7}}|#[xX][0-9a-fA-F]{{2,6}}|amp|gt|lt|quot|apos|nbsp|{_LETTER_ENTITIES})"
_UNTERMINATED_ENTITY = rf"{_ENTITY_START}(?:$|[^;0-9a-fA-F]|[0-9a-fA-F]+(?:$|[^;0-9a-fA-F]))"
_ENTITY_SPAN = rf"[^\s&]?{_ENTITY_START}[0-9A-Za-z]*[;=]?"
_ENTITY_PARTS = re.compile(rf"(?P<before>[^&]?)(?P<entity>{_ENTITY_START})(?P<after>\w*)(?P<end>[;=]?)")
_WORDS_THAT_START_LIKE_ENTITIES = re.compile(r"amp[a-z]|apos[a-z]{3}|quot(?:e[sd]?|as?|ing|ations?|able)$")

CHANGED_INPUTS = f"(?:{_BBCODE})|{_UNTERMINATED_ENTITY}"


def remove_markup(texts: pl.Series) -> pl.Series:
    """Also adds the semicolon that an entity lacks, so that `decode_entities` decodes it."""
    texts = transform_matching(texts, "<", _remove_all_tags)
    return transform_matching(texts, r"[\[&]", _repair_other_markup)


def _repair_other_markup(texts: pl.Series) -> pl.Series:
    texts = transform_matching(texts, _BBCODE, _remove_bbcode)
    return replace_matches(texts, _ENTITY_SPAN, _terminate_entity, prefilter=_UNTERMINATED_ENTITY)


def _remove_bbcode(texts: pl.Series) -> pl.Series:
    for pattern, replacement in _BBCODE_REPLACEMENTS:
        texts = texts.str.replace_all(pattern, replacement)
    return texts


def _terminate_entity(span: str) -> str:
    match = _ENTITY_PARTS.fullmatch(span)
    assert match
    before, entity, after, end = match.groups()
    name = entity[1:] + after
    is_terminated = end == ";" and (not after or f"{name};" in html5)
    is_url_parameter = end == "=" and before.isalnum()
    is_abbreviation = entity in ("&gt", "&lt") and before.isalnum() and after.isalpha()  # `rdr&gta`, `co&ltd`
    if is_terminated or is_url_parameter or is_abbreviation or _WORDS_THAT_START_LIKE_ENTITIES.match(name):
        return span
    return f"{before}{entity};{after}{end}"


def _remove_all_tags(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_all(r"<br ?/?>", "\n")  # by far the most frequent tag, and much faster alone
    return transform_matching(texts, "<", _remove_other_tags)


def _remove_other_tags(texts: pl.Series) -> pl.Series:
    for pattern in _HIDDEN_ELEMENTS:
        texts = texts.str.replace_all(pattern, " ")
    texts = texts.str.replace_all(rf"(?i)</?(?:{_BLOCK_TAGS}){_TAG_END}", "\n")
    # Adjacent elements are separate words, but an element inside a word, as in un<b>real</b>, doesn't split it.
    texts = texts.str.replace_all(r"(?i)(\w)</(?:a|span)><(?:a|span)" + _TAG_END, "$1 ")
    return texts.str.replace_all(rf"(?i)</?(?:{_INLINE_TAGS}){_TAG_END}", "")


def decode_entities(texts: pl.Series) -> pl.Series:
    return replace_matches(texts, _ENTITY, _decode_entity)


def _decode_entity(entity: str) -> str:
    # html.unescape alone would decode the unknown `&notes;` as `¬es;`.
    return html.unescape(entity) if entity[1] == "#" else html5.get(entity[1:], entity)


def remove_spoiler_label(texts: pl.Series) -> pl.Series:
    """Beyazperde's label is on its own line. A `spoiler:` within a line is the author's."""
    return transform_matching(
        texts, "spoiler:", lambda matching: matching.str.replace_all(r"(?m)^ *spoiler: *(?:\n|\z)", "")
    )
