"""Finds the pages that should have yielded reviews or links and did not, and decides what listing one means.

A review that a crawl did not find is deleted only if no such page could hold it. The one exception is a link past
a listing's last page, which some sites always print.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from crawler import urls
from crawler.extraction.error_pages import BLANK
from crawler.extraction.page import Link
from crawler.extraction.pagination import get_position
from crawler.state.frontier import Crawl, State
from crawler.state.item_results import ItemResult
from crawler.state.page_validation import NOT_FOUND_CAUSES
from crawler.state.report import Report
from db.connection import Connection

_MAX_RECHECKS = 2
_SKIPPED_STATES = (State.FORBIDDEN, State.TRAP)
_UNREAD_STATES = (State.PENDING, State.FAILED, State.NEEDS_BROWSER)  # the report lists these already


@dataclass
class PageResult:
    id: int
    link: Link
    state: str
    error: str | None
    signals: dict[str, int]

    def __post_init__(self) -> None:
        self.listing, self.number = get_position(self.link)
        self.card_count = self.signals.get("cards", 0)
        self.is_probe = "probe" in self.link.context
        self.is_missing = self.state == State.MISSING
        self.is_regressed = "regressed" in self.signals
        self.is_recognised = "recognised" in self.signals


@dataclass
class Findings:
    recheck_page_ids: list[int] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)  # cause by URL
    unverified_items: set[str] = field(default_factory=set)  # no failure, but no evidence of a deletion either
    removed_items: set[str] = field(default_factory=set)  # no longer linked, and answering 404 or 410
    links_past_last_page: bool = False


def load_pages(conn: Connection, crawl: Crawl) -> list[PageResult]:
    rows = conn.execute(
        """SELECT id, url, kind, item, context, state, error, coalesce(tally, '{}') FROM page
           WHERE crawl_id = %(crawl)s AND host_index = %(host)s AND kind <> 'item'
               AND state NOT IN ('pending', 'halted') ORDER BY id""",
        crawl.query_parameters,
    )
    return [
        PageResult(page_id, Link(url, kind, item, context), *outcome)
        for page_id, url, kind, item, context, *outcome in rows
    ]


def check_completeness(
    pages: list[PageResult], items: list[ItemResult], previous_report: Report | None, *, has_definition: bool
) -> Findings:
    return _CompletenessCheck(pages, items, previous_report, has_definition=has_definition).run()


class _CompletenessCheck:
    def __init__(
        self, pages: list[PageResult], items: list[ItemResult], previous_report: Report | None, *, has_definition: bool
    ) -> None:
        self._pages = pages
        self._items = {item.key: item for item in items}
        self._was_linking_past_end = bool(previous_report and previous_report.links_past_last_page)
        self._has_definition = has_definition
        self._findings = Findings()
        self._checked_page_ids: set[int] = set()
        listings: dict[str, list[PageResult]] = defaultdict(list)
        for page in sorted(pages, key=lambda page: page.number):
            listings[page.listing].append(page)
        self._listings = list(listings.values())
        review_pages = [page for page in pages if page.card_count]
        self._review_patterns = {key for page in review_pages for key in _get_patterns(page.link.url)}
        self._index_patterns = _collect_trails(review_pages)
        probes = [page for page in pages if page.is_probe and page.number == 1]
        self._has_probes = bool(probes)
        self._probe_index_patterns = _collect_trails(probes)

    def run(self) -> Findings:
        self._check_review_listings()
        for listing in self._listings:
            if not any(page.card_count or page.link.item for page in listing):
                self._check_item_listing(listing)
        for page in self._pages:
            if "unverified" in page.signals and page.link.item:
                self._findings.unverified_items.add(page.link.item)
            if page.id not in self._checked_page_ids and page.state not in _UNREAD_STATES:
                self._check_page(page)
        self._check_unlinked_items()
        return self._findings

    def _check_review_listings(self) -> None:
        listings = [_ReviewListing(pages) for pages in self._listings if any(page.card_count for page in pages)]
        page_size = max((listing.page_size for listing in listings if len(listing.pages) > 1), default=0)
        # A site that links past its last pages has no listing that ends without a link.
        items_with_gaps = {listing.last.link.item for listing in listings if listing.gaps}
        other_listings = [listing for listing in listings if listing.last.link.item not in items_with_gaps]
        unlinked_end_sizes = [listing.last.card_count for listing in other_listings if listing.ends_without_link]
        links_past_end = not unlinked_end_sizes and any(
            listing.gaps and listing.last.card_count < page_size for listing in listings
        )
        links_after_full_page = not any(size >= page_size for size in unlinked_end_sizes)
        for listing in listings:
            item_key = listing.last.link.item or ""
            item = self._items.get(item_key)
            for page in listing.gaps:
                self._checked_page_ids.add(page.id)
                is_past_end = page.number > listing.last.number
                is_intact = not page.is_missing and (page.is_recognised or page.card_count > 0)
                if page.state in _SKIPPED_STATES:
                    self._findings.unverified_items.add(item_key)
                    continue
                if not item or (self._has_definition and (item.shortfall or item.has_exact_total)):
                    continue  # the total decides
                self._schedule_recheck(page)
                if is_past_end and page.is_probe:
                    continue  # nothing links to it any more
                if item.shortfall and not (page.is_missing or page.is_regressed):
                    continue  # the markup holds only some of the reviews, which the report notes
                is_total_reached = item.has_exact_total and not item.shortfall
                if item.unseen_ids and (page.is_regressed or not item.shortfall):
                    is_last_page = is_total_reached or listing.last.card_count < page_size
                    is_explained = is_past_end and is_last_page and self._was_linking_past_end
                else:
                    is_end = is_total_reached or links_past_end or (is_intact and links_after_full_page)
                    is_explained = (is_past_end and is_end) or self._was_linking_past_end
                self._findings.links_past_last_page = True
                if not is_explained:
                    self._add_problem(page, "this page of reviews is linked")

    def _check_item_listing(self, pages: list[PageResult]) -> None:
        first = pages[0]
        leads_to_reviews = any(urls.build_url_pattern(page.link.url) in self._index_patterns for page in pages)
        if first.link.kind != "list" and not leads_to_reviews:
            return
        for page in pages[1:]:
            last_number = page.link.context.get("last")
            if page.number == 1 or (last_number and page.number > last_number):
                continue
            if page.is_missing:
                self._schedule_recheck(page)
                self._findings.links_past_last_page = True
                if not self._was_linking_past_end:
                    self._add_problem(page, "this page of a list is linked")
            elif page.state == State.DONE and page.signals.get("links", 0) <= first.signals.get("links", 0) // 4:
                self._schedule_recheck(page, max_count=1)

    def _check_page(self, page: PageResult) -> None:
        link = page.link
        item = self._items.get(link.item or "")
        if page.is_probe and not page.card_count:
            self._schedule_recheck(page)
            if item and item.seen_count and item.unseen_ids and page.number == 1 and page.error not in NOT_FOUND_CAUSES:
                self._findings.unverified_items.add(link.item or "")
        elif page.is_regressed and link.item:
            self._check_regressed_review_page(page, link.item, item)
        elif page.is_regressed:
            self._schedule_recheck(page)
            if self._has_probes and (
                self._has_definition or urls.build_url_pattern(link.url) in self._probe_index_patterns
            ):
                self._add_problem(page, "this page led to reviews in the last crawl")
        if not page.is_missing or page.is_probe or link.context.keys() & {"guessed", "otherwise", "number"}:
            return
        if link.kind in ("sitemap", "blog-sitemap"):
            self._schedule_recheck(page)
            if page.error not in (*NOT_FOUND_CAUSES, BLANK):
                self._add_problem(page, "the site names this sitemap")
        elif page.error in NOT_FOUND_CAUSES:
            self._schedule_recheck(page, max_count=1)
        else:
            self._schedule_recheck(page)
            if link.kind in ("reviews", "post") or self._review_patterns & _get_patterns(link.url):
                self._add_problem(page, "pages like this one have reviews")
            elif urls.build_url_pattern(link.url) in self._index_patterns:
                self._add_problem(page, "pages like this one lead to reviews")

    def _check_regressed_review_page(self, page: PageResult, item_key: str, item: ItemResult | None) -> None:
        if page.state in _SKIPPED_STATES:
            self._findings.unverified_items.add(item_key)
            return
        self._schedule_recheck(page)
        if not item or (self._has_definition and item.shortfall):
            return
        if not (item.unseen_ids or (page.is_missing and not item.stored_count)):
            return
        has_no_reviews_left = page.is_recognised and not item.seen_count and not item.shortfall
        if not has_no_reviews_left and not (self._has_definition and item.has_exact_total):
            self._add_problem(page, "this page had reviews in the last crawl")

    def _check_unlinked_items(self) -> None:
        pages = sorted((page for page in self._pages if page.link.item), key=lambda page: page.link.item or "")
        for item_key, group in groupby(pages, key=lambda page: page.link.item or ""):
            item_pages = list(group)
            if all(page.is_probe and not page.card_count for page in item_pages):
                item = self._items.get(item_key)
                is_removed = all(page.error in ("HTTP 404", "HTTP 410") for page in item_pages)
                if is_removed and item and not item.seen_count:
                    self._findings.removed_items.add(item_key)
                else:
                    self._findings.unverified_items.add(item_key)

    def _schedule_recheck(self, page: PageResult, max_count: int = _MAX_RECHECKS) -> None:
        if page.link.context.get("rechecks", 0) < max_count and page.state not in _SKIPPED_STATES:
            self._findings.recheck_page_ids.append(page.id)

    def _add_problem(self, page: PageResult, expectation: str) -> None:
        outcome = page.error or ("it repeats an earlier page" if page.card_count else "it has no reviews")
        self._findings.problems.setdefault(page.link.url, f"{expectation}, but: {outcome}")


class _ReviewListing:
    """The pages of one listing of reviews, in order. At least one has reviews."""

    def __init__(self, pages: list[PageResult]) -> None:
        self.pages = pages
        self.page_size = max(page.card_count for page in pages)
        self.last = next(page for page in pages if page.card_count)  # the last page that is not a gap
        self.gaps = list(self._find_gaps())
        self.ends_without_link = "has_next" not in self.last.signals

    def _find_gaps(self) -> Iterator[PageResult]:
        """Yields the pages after the first that have no reviews or repeat an earlier page, and updates `last`."""
        first_numbers: dict[int, int] = {}
        for page in self.pages:
            fingerprint = page.signals.get("fingerprint", -page.id)
            if page.card_count and first_numbers.setdefault(fingerprint, page.number) == page.number:
                self.last = page
            elif page.number > 1 and page.state not in _UNREAD_STATES:
                yield page


def _collect_trails(pages: list[PageResult]) -> set[str]:
    """Returns the URL patterns of the pages that led to `pages`."""
    return {pattern for page in pages for pattern in page.link.context.get("trail", ())}


def _get_patterns(url: str) -> set[str]:
    """Returns keys that similar URLs share. Top-level paths share no template, since `/login` is one of them."""
    pattern = urls.build_url_pattern(url)
    template = urls.build_url_template(url)
    return {pattern} if template.endswith("/1") or "?" in url else {pattern, template}
