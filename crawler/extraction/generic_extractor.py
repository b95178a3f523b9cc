"""Extracts any site without a definition: reads marked and inferred reviews, and follows links and sitemaps."""

import re
from typing import Any

from protego import Protego

from crawler import urls
from crawler.extraction import pagination, schema_org
from crawler.extraction.inference.html_extractor import add_inferred_reviews
from crawler.extraction.inference.layout_cache import LayoutCache
from crawler.extraction.inference.page_signs import get_anchor_url
from crawler.extraction.json_reviews.page_data import add_json_reviews
from crawler.extraction.page import Document, Extraction, Link, Render
from crawler.extraction.sitemaps import parse_sitemap

_MAX_SEGMENTS = 20  # a relative link on a catch-all page generates /a/a/a/... indefinitely
_MAX_PARAMETERS = 6  # filters combine into more pages than a site has items
_MAX_TRAIL_LENGTH = 12
_META_REFRESH_URL = re.compile(r"url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)
_NEXT_LINK = 'a[href][aria-label^="next page" i], a[href].next'
_FILE_EXTENSION = re.compile(
    r"\.(?:7z|apk|avi|avif|bmp|css|csv|dmg|docx?|epub|exe|gif|gz|ico|iso|jpe?g|js|json|m4a|mkv|mov|mp[34]|ogg|pdf|png"
    r"|pptx?|rar|rss|svg|tar|tiff?|ttf|txt|wav|webm|webp|woff2?|xlsx?|xml|zip)$",
    re.IGNORECASE,
)


def extract_page(
    link: Link, document: Document, language: str | None, layouts: LayoutCache | None = None
) -> Extraction:
    """`layouts` has what was inferred on the source's earlier pages, and gains what is inferred on this one."""
    trail = _extend_trail(link, document)
    if link.kind == "sitemaps":  # robots.txt
        sitemap_urls = [urls.resolve_url(url, document.url) for url in Protego.parse(document.text).sitemaps]
        links = [Link(url, "sitemap", context={"trail": trail}, priority=1) for url in sitemap_urls if url]
        return Extraction(links=links or build_default_sitemap_link(link))
    if link.kind == "sitemap" or link.context.get("start"):  # a start URL may be a sitemap under any name
        sitemap = parse_sitemap(document)
        if sitemap.sitemap_urls or sitemap.page_urls or link.kind == "sitemap":
            targets = [(url, "sitemap") for url in sitemap.sitemap_urls]
            targets += [(url, "page") for url in sitemap.page_urls if _is_page_url(url)]
            return Extraction(links=[Link(url, kind, context={"trail": trail}, priority=1) for url, kind in targets])
    if not document.is_html:
        return Extraction()
    extraction = schema_org.extract_page(document, language, link.context.get("item"))
    locale = schema_org.get_locale(document, language)
    next_url = add_inferred_reviews(extraction, document, locale, layouts or LayoutCache())
    api_link = add_json_reviews(extraction, document, locale)
    extraction.is_recognised = extraction.item is not None
    _add_links(link, document, extraction, trail, next_url)
    extraction.links += [api_link] if api_link else []
    if document.has_scripts():
        extraction.render = Render.YES if extraction.declared_count and not extraction.reviews else Render.MAYBE
    return extraction


def build_default_sitemap_link(link: Link) -> list[Link]:
    """Returns the link to `/sitemap.xml`, for a site whose robots.txt lists no sitemap."""
    return [Link(link.url.replace("/robots.txt", "/sitemap.xml"), "sitemap", context={"guessed": True}, priority=1)]


def _extend_trail(link: Link, document: Document) -> list[str]:
    """Returns the URL patterns of the pages that led here, in which trap detection looks for cycles."""
    patterns = [*link.context.get("trail", []), urls.build_url_pattern(link.url), urls.build_url_pattern(document.url)]
    return list(dict.fromkeys(patterns))[-_MAX_TRAIL_LENGTH:]


def _add_links(
    link: Link, document: Document, extraction: Extraction, trail: list[str], reviews_url: str | None
) -> None:
    """`reviews_url` is the next page of the inferred reviews."""
    main_item = next((item for item in extraction.items if item.id == extraction.item), None)

    def build_link(url: str) -> Link:
        context: dict[str, Any] = {"trail": trail}
        if main_item and (url == reviews_url or urls.get_path(url) == urls.get_path(document.url)):
            context["item"] = {"id": main_item.id, "title": main_item.title}
        return Link(url, "page", context=context, priority=link.priority + 1)

    anchors = (anchor for css in ("[rel~=next][href]", _NEXT_LINK) for anchor in document.tree.css(css))
    next_url = reviews_url or next(filter(None, (get_anchor_url(document, anchor) for anchor in anchors)), None)
    if next_url:
        extraction.next = build_link(next_url)
    extraction.links = [build_link(url) for url in _find_linked_urls(document) if url != next_url and _is_page_url(url)]
    pagination.number_links(link, document, extraction)
    if main_item and extraction.layout_key is not None:
        for target in extraction.links:  # a numbered link may reach a page before the previous page's `next` does
            if "position" in target.context:
                target.context["item"] = {"id": main_item.id, "title": main_item.title}


def _find_linked_urls(document: Document) -> list[str]:
    hrefs = [node.attributes["href"] or "" for node in document.tree.css("a[href], area[href]")]
    refresh = document.select_attribute('meta[http-equiv="refresh" i]', "content")
    if match := _META_REFRESH_URL.search(refresh or ""):
        hrefs.append(match[1])
    resolved_urls = (urls.resolve_url(href, document.base_url) for href in dict.fromkeys(hrefs))
    return list(dict.fromkeys(filter(None, resolved_urls)))


def _is_page_url(url: str) -> bool:
    path = urls.get_path(url)
    return not _FILE_EXTENSION.search(path) and path.count("/") <= _MAX_SEGMENTS and url.count("&") < _MAX_PARAMETERS
