"""Splits a plan by host. Each host has its own pages, rate limit and report, so a failure affects only its host."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from crawler import site_definitions, urls
from crawler.errors import CrawlerError
from crawler.extraction import blog_posts, blogs
from crawler.extraction.dispatcher import PageDispatcher
from crawler.extraction.page import Document, Extraction, Link
from crawler.plan import Plan
from db import sources
from db.connection import Connection

MAX_TARGETS = 10_000
MAX_HOSTS = 1000


class HostDispatcher(PageDispatcher):
    """The dispatcher of one host. Its `plan` has only that host's targets."""

    # Starts every item key of this host, in a plan with several hosts. Otherwise two hosts could share an item, and
    # the one that is up would mark the other's reviews as gone.
    item_prefix: str | None = None

    @property
    def host(self) -> str:
        return urls.get_host_key(self.base_url)

    @property
    def has_own_item_ids(self) -> bool:
        """Whether item keys are the site's ids, rather than URLs."""
        return bool(self.site and self.site.reviews and self.site.items.id)

    def extract_page(self, link: Link, document: Document) -> Extraction:
        extraction = super().extract_page(self._remove_prefix(link), document)
        if not self.plan.follow:
            extraction = _remove_discovered_links(link, document, extraction)
        return self._add_prefixes(extraction)

    def handle_missing_page(self, link: Link, cause: str) -> Extraction:
        return self._add_prefixes(super().handle_missing_page(self._remove_prefix(link), cause))

    def _remove_prefix(self, link: Link) -> Link:
        """A definition's URL templates take the bare id."""
        if self.item_prefix and link.item and self.has_own_item_ids:
            return replace(link, item=link.item.removeprefix(f"{self.item_prefix}/"))
        return link

    def _add_prefixes(self, extraction: Extraction) -> Extraction:
        if self.item_prefix:
            extraction.item = extraction.item and self.add_prefix(extraction.item)
            for item in extraction.items:
                item.id = self.add_prefix(item.id)
            for review in extraction.reviews:
                review.item = self.add_prefix(review.item)
            for link in extraction.all_links:
                link.item = link.item and self.add_prefix(link.item)
        return extraction

    def add_prefix(self, item_key: str) -> str:
        """A key that is a URL on this host keeps its value, unless another host differs only in its port."""
        if not self.item_prefix:
            return item_key
        for name in (self.item_prefix, urls.get_site_name(self.base_url)):
            if item_key.startswith(name) and item_key[len(name) :][:1] in ("", "/", "?", "#"):
                return self.item_prefix + item_key.removeprefix(name)
        return f"{self.item_prefix}/{item_key}"


def _remove_discovered_links(link: Link, document: Document, extraction: Extraction) -> Extraction:
    """Keeps the links to more of what `document` lists: further pages, a widget's API, or a sitemap's entries."""
    if link.context.get("start") and any(target.kind in blogs.KINDS for target in extraction.links):
        return blog_posts.extract_post(document) if blogs.is_post(document) else extraction
    if link.kind == "page" and document.is_html:
        extraction.links = [
            target
            for target in extraction.links
            if target.kind not in ("page", "sitemaps") or "position" in target.context
        ]
        if extraction.next and extraction.next.kind == "page" and "position" not in extraction.next.context:
            extraction.next = None  # the next product or post
    return extraction


def split_plan(plan: Plan, sites: Path | None = None, language: str | None = None) -> list[HostDispatcher]:
    """Returns a dispatcher for each host, in the order of the plan's targets."""
    targets = list(dict.fromkeys(plan.targets))
    if len(targets) > MAX_TARGETS:
        raise CrawlerError(f"a source can have {MAX_TARGETS:,} URLs, not {len(targets):,}: split them between sources")
    definitions = site_definitions.load_sites(sites) if len(targets) > 1 else None
    dispatchers: dict[str, HostDispatcher] = {}
    for target in targets:
        dispatcher = HostDispatcher(replace(plan, target=target, more_targets=[]), sites, language, definitions)
        first = dispatchers.setdefault(dispatcher.host, dispatcher)
        if first is not dispatcher:
            _merge_dispatchers(first, dispatcher)
    if len(dispatchers) > MAX_HOSTS:
        raise CrawlerError(
            f"a source can have {MAX_HOSTS:,} hosts, not {len(dispatchers):,}: split them between sources"
        )
    if plan.base_url and len({urls.get_host_key(target) for target in targets if "://" in target}) > 1:
        raise CrawlerError("--base-url replaces one host's address, but the URLs are on several hosts")
    if len(dispatchers) > 1:
        _assign_item_prefixes(list(dispatchers.values()))
    return list(dispatchers.values())


def _merge_dispatchers(first: HostDispatcher, other: HostDispatcher) -> None:
    if first.site != other.site:
        raise CrawlerError(
            f"{first.plan.target} and {other.plan.target} are on one host, but are read with different definitions: "
            "crawl them into separate sources"
        )
    first.plan.more_targets.append(other.plan.target)
    first.start_links += other.start_links


def _assign_item_prefixes(dispatchers: list[HostDispatcher]) -> None:
    """Keys change only where they could collide, so adding a host to a source keeps its other items' identity."""
    name_counts = Counter(urls.get_site_name(dispatcher.base_url) for dispatcher in dispatchers)
    own_id_count = sum(dispatcher.has_own_item_ids for dispatcher in dispatchers)
    for dispatcher in dispatchers:
        if dispatcher.has_own_item_ids and own_id_count == 1:
            continue
        name = urls.get_site_name(dispatcher.base_url)
        dispatcher.item_prefix = name if name_counts[name] == 1 else dispatcher.host
        for link in dispatcher.start_links:
            link.item = link.item and dispatcher.add_prefix(link.item)


def ensure_source(conn: Connection, name: str, plan: Plan, dispatchers: list[HostDispatcher]) -> sources.Source:
    """Creates or updates the source `name` with `plan`. A definition's value applies if all hosts agree."""
    languages = sorted({dispatcher.language for dispatcher in dispatchers if dispatcher.language})
    if len(languages) > 1 and not sources.find_source(conn, name):
        raise CrawlerError(f"the sites' languages are {', '.join(languages)}: give the source's with --lang")
    scales = {dispatcher.site.rating_max if dispatcher.site else None for dispatcher in dispatchers}
    editorial_flags = {dispatcher.site.editorial if dispatcher.site else None for dispatcher in dispatchers}
    return sources.ensure_source(
        conn,
        name,
        language=languages[0] if len(languages) == 1 else None,
        rating_max=scales.pop() if len(scales) == 1 else None,
        editorial=editorial_flags.pop() if len(editorial_flags) == 1 else None,
        site=plan.target,
        plan=plan.as_dict(),
    )
