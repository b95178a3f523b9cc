"""Detects error pages that are served with HTTP 200."""

import re

from crawler.extraction.html_text import extract_text
from crawler.extraction.page import Document

BLANK = "the page is empty"
SOFT_404 = "the page says that it was not found"

_NOT_FOUND = re.compile(
    r"^\W*(?:(?:error|hata)\W*)?404\W*(?:$|[|–—-]|error|hata)|not (?:be )?found|(?:can.?t|couldn.?t) find"
    r"|(?:does not|doesn.t) exist|bulunamad[ıi]|bulamad[ıi]k|mevcut de[ğg]il|nicht gefunden|introuvable|non trouvée"
    r"|n(?:o|ão) encontrad",
    re.IGNORECASE,
)
_MAX_BLANK_BYTES = 4096
_MAX_MESSAGE_LENGTH = 200


def detect_error_page(document: Document) -> str | None:
    """Returns `BLANK`, `SOFT_404` or None. Call it only for a page that yielded neither reviews nor an item."""
    if not document.body.strip():
        return BLANK
    if not document.is_html or not (body := document.tree.body):
        return None
    headings = (node.text() for css in ("title", "h1") if (node := document.tree.css_first(css)))
    if any(_NOT_FOUND.search(heading[:_MAX_MESSAGE_LENGTH]) for heading in headings):
        return SOFT_404
    if len(document.body) > _MAX_BLANK_BYTES or document.tree.css_first("a[href], script, meta[http-equiv=refresh i]"):
        return None
    text = extract_text(body)
    if not text:
        return BLANK
    return SOFT_404 if len(text) < _MAX_MESSAGE_LENGTH and _NOT_FOUND.search(text) else None
