"""Selects the start links of a plan, and the extractor for each page."""

import re
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from crawler import site_definitions, urls, widget_definitions
from crawler.errors import CrawlerError, LayoutError
from crawler.extraction import blogs, generic_extractor, site_extractor
from crawler.extraction.inference.layout_cache import LayoutCache
from crawler.extraction.json_reviews import endpoints, responses
from crawler.extraction.json_reviews.values import is_json
from crawler.extraction.page import Document, Extraction, Link, refuse_deep_nesting
from crawler.plan import KINDS, Plan
from crawler.site_definitions import JsonApi, Site
from db.sanitization import sanitize_value


class PageDispatcher:
    """Applies a plan: selects the start links, filters links, and passes each page to its extractor."""

    def __init__(
        self, plan: Plan, sites: Path | None = None, language: str | None = None, definitions: list[Site] | None = None
    ) -> None:
        if plan.kind not in KINDS:
            raise CrawlerError(f"--as must be one of {', '.join(KINDS)}, not {plan.kind!r}")
        self.plan = plan
        self._sites = sites
        self._include_patterns = _compile_patterns(plan.include)
        self._exclude_patterns = _compile_patterns(plan.exclude)
        target_url = _resolve_web_url(plan.target) if "://" in plan.target else None
        self.site: Site | None = None
        if not target_url:
            self.site = site_definitions.load_site(plan.target, sites)
        elif plan.kind == "auto":
            self.site = site_definitions.find_site_for_url(target_url, sites, definitions)
        self.language = language or (self.site.language if self.site else None)
        self.base_url = _resolve_web_url(plan.base_url or target_url or (self.site.base_url if self.site else ""))
        if target_url and plan.base_url:
            path_and_query = "/" + target_url.split("/", 3)[3]
            target_url = _resolve_web_url(path_and_query, self.base_url)
        self.layouts = LayoutCache()
        self.start_links = self._build_start_links(target_url)

    @property
    def source_name(self) -> str:
        """The default name of the source."""
        return self.site.name if self.site else urls.get_site_name(self.base_url).replace(":", "-").strip("-")

    @property
    def has_definition(self) -> bool:
        """Whether a site definition has selectors for the reviews."""
        return bool(self.site and self.site.reviews)

    @property
    def is_newest_first(self) -> bool:
        return bool(self.site and self.site.reviews and self.site.reviews.newest_first)

    @property
    def named_urls(self) -> list[str]:
        """URLs on the hosts that the user named, which may have private addresses."""
        apis = [self.site.api] if self.site else widget_definitions.load_user_widgets(self._sites).values()
        api_urls = (urls.resolve_url(api.url, api.base_url or "") for api in apis if api)
        return [self.base_url, *filter(None, api_urls)]

    @cached_property
    def apis(self) -> dict[str, JsonApi]:
        """The APIs that a page's reviews may be read from, by method."""
        if self.site and (api := self.site.scaled_api):
            return {"json": api}
        return widget_definitions.load_widgets(self._sites) if self.plan.kind == "auto" and not self.site else {}

    def find_api_parameters(self, api: JsonApi, document: Document) -> dict[str, str] | None:
        """Returns None if the page's reviews are not in `api`."""
        values = endpoints.find_parameters(api, document) if api.placeholders - {"host"} else None
        if values is None or not (self.site and self.site.items.id):
            return values
        match = self.site.items.id.search(document.url)
        return {"id": unquote(match[match.lastindex or 0])} | values if match else None

    def add_prefix(self, item_key: str) -> str:
        """Returns the key under which an item is stored."""
        return item_key

    def accepts_link(self, link: Link) -> bool:
        """`Plan.exclude` applies to every link, and `Plan.include` only to pages that could hold reviews."""
        if any(pattern.search(link.url) for pattern in self._exclude_patterns):
            return False
        if not self._include_patterns or link.kind not in ("page", "post", "reviews", "status"):
            return True
        return any(pattern.search(link.url) for pattern in self._include_patterns)

    def extract_page(self, link: Link, document: Document) -> Extraction:
        with refuse_deep_nesting():
            return sanitize_value(self._dispatch_page(link, document))

    def handle_missing_page(self, link: Link, cause: str) -> Extraction:
        """Returns the fallback links of a missing page. Raises LayoutError if the page is required."""
        if link.kind == "json":
            return responses.handle_missing_response(link, cause)
        if link.context.get("start") or link.context.get("promised"):
            raise LayoutError(cause)
        if "probe" in link.context:
            return Extraction()
        if self.site and self.has_definition:
            return site_extractor.handle_missing_page(self.site, link, cause)
        if link.kind == "sitemaps":
            return Extraction(links=generic_extractor.build_default_sitemap_link(link))
        return blogs.handle_missing_page(link)

    def _dispatch_page(self, link: Link, document: Document) -> Extraction:
        if link.kind == "status":
            return Extraction()
        if self.site and self.has_definition:
            return site_extractor.extract_page(self.site, link, document)
        if link.kind == "json" or (link.context.get("start") and is_json(document)):
            api = self.apis.get(link.context.get("api", "json"))
            return responses.extract_response(link, document, self.language, api)
        if link.kind in blogs.KINDS:
            return blogs.extract_page(link, document)
        extraction = generic_extractor.extract_page(link, document, self.language, self.layouts)
        if link.context.get("start"):
            is_unrated = all(review.rating is None for review in extraction.reviews)
            has_only_comments = extraction.layout_key is not None and is_unrated
            has_item = extraction.item and not has_only_comments
            has_api = any(self.find_api_parameters(api, document) is not None for api in self.apis.values())
            is_blog = (
                not (has_item or has_api or self.site)
                and blogs.detect_platform(document)
                and b"woocommerce" not in document.body
            )
            if is_blog and self.plan.kind == "auto":
                return blogs.extract_page(Link(link.url, "blog"), document)
            robots_url = _resolve_web_url("/robots.txt", document.url)
            extraction.links.append(Link(robots_url, "sitemaps", context={"guessed": True}, priority=1))
        return extraction

    def _build_start_links(self, target_url: str | None) -> list[Link]:
        site = self.site
        if site and site.reviews:
            if not target_url and not site.lists:
                raise CrawlerError(f"{site.name} has no [lists] to start from: give the URL of an item instead")
            is_whole_site = not target_url or (urls.get_path(target_url) == "/" and "?" not in target_url)
            if site.lists and is_whole_site:
                return [Link(_resolve_web_url(path, self.base_url), "list") for path in site.lists.start]
            return [site_extractor.build_entry_link(site, target_url or self.base_url)]
        if site and site.api and site.api.url and not site.api.placeholders - {"host"}:
            is_whole_site = not target_url or (urls.get_path(target_url) == "/" and "?" not in target_url)
            api_url = endpoints.build_api_url(site.api, {}, self.base_url) if is_whole_site else target_url
            return [Link(_resolve_web_url(api_url or site.api.url), "json", context={"start": True, "api": "json"})]
        kind = "blog" if (site and site.blog) or self.plan.kind == "blog" else "page"
        url = target_url or _resolve_web_url((site and site.blog) or "/", self.base_url)
        is_sitemap = kind == "page" and urls.get_path(url).endswith((".xml", ".xml.gz"))
        return [Link(url, "sitemap" if is_sitemap else kind, context={"start": True})]


def _resolve_web_url(text: str, base_url: str = "") -> str:
    if url := urls.resolve_url(text, base_url):
        return url
    raise CrawlerError(f"{text!r} is not an http or https URL")


def _compile_patterns(patterns: list[str]) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in patterns]
    except re.error as error:
        raise CrawlerError(f"{error.pattern!r} is not a regular expression: {error.msg}") from None
