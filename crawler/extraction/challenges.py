"""Detects bot challenges: pages that a site serves to a crawler instead of its content."""

import re

from crawler.extraction.html_text import extract_text
from crawler.extraction.page import Document

# Cloudflare also puts /cdn-cgi/challenge-platform/scripts/ on ordinary pages.
_CHALLENGE_MARKERS = re.compile(
    rb"cdn-cgi/challenge(?!-platform/(?:h/\w/)?scripts/)|cf-chl|yoncukoruma|captcha-delivery\.com|px-captcha"
    rb"|_Incapsula_Resource\?SWUDNSAI|Just a moment|Checking your browser|[Vv]erify (?:that )?you are (?:a )?human"
)
# A page above any of these limits has content, even if it contains a marker.
_MAX_BODY_BYTES = 200_000
_MAX_TEXT_LENGTH = 1000
_MAX_INTERNAL_LINK_COUNT = 2


def is_challenge(document: Document) -> bool:
    if document.headers.get("cf-mitigated") == "challenge":
        return True
    if not document.is_html or len(document.body) > _MAX_BODY_BYTES or not _CHALLENGE_MARKERS.search(document.body):
        return False
    body = document.tree.body
    if body is None:
        return True
    return len(extract_text(body)) < _MAX_TEXT_LENGTH and len(body.css('a[href^="/"]')) <= _MAX_INTERNAL_LINK_COUNT
