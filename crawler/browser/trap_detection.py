"""Detects crawler traps on sites with no definition: URL patterns, such as a calendar's, that yield no new reviews."""

from collections import Counter

from crawler import urls
from crawler.extraction.page import Extraction, Link

# Consecutive pages that led to no new review, among those of one pattern that was reached from itself.
_MAX_UNPRODUCTIVE_PAGES = 50
_MAX_UNPRODUCTIVE_PAGES_AFTER_REVIEWS = 1000  # products link to products, and many have no reviews
_MAX_REPEATED_PAGES = 2


class TrapDetector:
    def __init__(self) -> None:
        self._review_hashes: set[int] = set()
        self._unproductive_counts: Counter[str] = Counter()
        self._skipped_patterns: set[str] = set()
        self._productive_patterns: set[str] = set()

    def list_reopened_patterns(self) -> list[str]:
        """Returns the patterns whose pages were skipped, and that have since led to reviews."""
        return sorted(pattern for pattern in self._skipped_patterns if not self._is_exhausted(pattern))

    def should_skip(self, link: Link) -> bool:
        """Also counts `link` against its pattern's limit."""
        if link.kind != "page":
            return False
        pattern = urls.build_url_pattern(link.url)
        if pattern not in link.context.get("trail", ()):
            return False
        if self._is_exhausted(pattern):
            self._skipped_patterns.add(pattern)
            return True
        self._unproductive_counts[pattern] += 1
        return False

    def record_page(self, link: Link, extraction: Extraction) -> None:
        """If the page has no new review, removes its links to other views of the same reviews."""
        if link.kind != "page":
            return
        hashes = {hash((review.item, review.id, review.author_key, review.text)) for review in extraction.reviews}
        hashes.update([hash(extraction.api_url)] if extraction.api_url else [])
        if hashes - self._review_hashes:
            self._review_hashes |= hashes
            self._productive_patterns.add(urls.build_url_pattern(link.url))
            # A list's pages hold no reviews, so the reviews of the pages that they link to reset their count.
            for pattern in link.context.get("trail", ()):
                self._unproductive_counts.pop(pattern, None)
        elif "item" in link.context:
            path = urls.get_path(link.url)
            extraction.links = [other for other in extraction.links if urls.get_path(other.url) != path]
            # `?page=1` repeats the first page, yet may be the only one that links to `?page=2`.
            repeat_count = link.context.get("repeats", 0)
            if not hashes or repeat_count >= _MAX_REPEATED_PAGES:
                extraction.next = None
            if extraction.next:
                extraction.next.context["repeats"] = repeat_count + 1

    def _is_exhausted(self, pattern: str) -> bool:
        is_productive = pattern in self._productive_patterns
        limit = _MAX_UNPRODUCTIVE_PAGES_AFTER_REVIEWS if is_productive else _MAX_UNPRODUCTIVE_PAGES
        return self._unproductive_counts[pattern] >= limit
