"""Lists the posts of WordPress and Blogger blogs.

Themes vary, so posts are read from the platform's API. If it is unavailable, the sitemap or the feed lists the posts,
and each post's page is fetched.

The keys of `Link.context` are stored in the frontier:
    otherwise: the fallback links, in order, for when this one is missing or empty.
    category, posts: the category's slug, and the URL of WordPress's posts endpoint.
    page_url: the blog's own URL, since its API may be on another host.
    seen, previous: the post count of earlier pages, and a checksum of the previous page's URLs.
    promised: the API declared that this page exists, so an empty response is an error.
"""

import json
import re
import zlib
from dataclasses import asdict
from typing import Any
from urllib.parse import unquote, urljoin

from w3lib.url import add_or_replace_parameters

from crawler import urls
from crawler.errors import LayoutError
from crawler.extraction.blog_posts import Post, convert_posts, extract_post
from crawler.extraction.html_text import extract_fragment_text, strip_markup
from crawler.extraction.page import Document, Extraction, Link
from crawler.extraction.sitemaps import parse_sitemap
from crawler.parsing.counts import parse_nominal_count

KINDS = {"blog", "wordpress-category", "wordpress", "blogger", "blog-sitemap", "feed", "post"}
_WORDPRESS_PAGE_SIZE = 50  # the API allows 100, which with embedded authors can take a small server a minute
_BLOGGER_PAGE_SIZE = 150
_WORDPRESS_API_LINK = 'link[rel="https://api.w.org/"]'
_WORDPRESS_API_HEADER = re.compile(r'<([^<>]*)>;\s*rel="https://api\.w\.org/"')
_FEED_LINK = 'link[rel=alternate][type*="rss"], link[rel=alternate][type*="atom"]'
_JUMP_BREAK = re.compile(r"""<a name=["']more["']\s*/?>|<!--\s*more\s*-->""")
_SITEMAP_NAMES = ("wp-sitemap.xml", "sitemap_index.xml", "sitemap.xml")
_CATEGORY_PATH = re.compile(r"/(?:category|kategori|search/label)/(?:[^/]+/)*?([^/]+)/?$")
_NON_POST_SITEMAP = re.compile(r"categor|tag|author|user|taxonom|attachment|page-sitemap|posts-page|sitemap-pages")
_REVIEW_KEYWORD = re.compile(r"review|inceleme|ele[sş]tiri|kriti|critique|rezension|rese[nñ]|recension", re.IGNORECASE)


def detect_platform(document: Document) -> str | None:
    """Returns `"blogger"`, `"wordpress"` or None."""
    generator_nodes = document.tree.css("meta[name=generator]")
    generators = " ".join(node.attributes.get("content") or "" for node in generator_nodes).lower()
    if "blogger" in generators or document.select_url('link[href*="/feeds/posts/default"]'):
        return "blogger"
    has_api_link = "api.w.org" in document.headers.get("link", "") or document.select_url(_WORDPRESS_API_LINK)
    return "wordpress" if has_api_link or "wordpress" in generators else None


def is_post(document: Document) -> bool:
    platform = detect_platform(document)
    if platform == "blogger":
        return bool(re.fullmatch(r"/\d{4}/\d\d/.+", urls.get_path(document.url)))
    return bool(platform and document.tree.css_first("body.single, body.single-post"))


def is_review_post(document: Document) -> bool:
    """Classifies a saved page. WordPress also runs news sites and shops, so its posts need a review keyword."""
    if not is_post(document):
        return False
    title = document.tree.css_first("title")
    has_keyword = _REVIEW_KEYWORD.search(f"{urls.get_path(document.url)} {title.text() if title else ''}")
    return bool(has_keyword) or detect_platform(document) == "blogger"


def extract_page(link: Link, document: Document) -> Extraction:
    if link.kind == "blog":
        return _extract_start_page(document)
    if link.kind == "post":
        return extract_post(document, link.context.get("category"))
    try:
        extraction = _EXTRACTORS[link.kind](link, document)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        if link.number > 1:
            raise LayoutError(f"the {link.kind} API's response can't be parsed: {error!r}") from error
        extraction = Extraction()
    return extraction if extraction.reviews or extraction.all_links else handle_missing_page(link)


def handle_missing_page(link: Link) -> Extraction:
    """Continues with the next fallback link, if `link` has one."""
    return _follow_first_link(link.context.get("otherwise") or [])


def _follow_first_link(serialized_links: list[dict[str, Any]]) -> Extraction:
    """Returns the first link, with the others as its fallbacks."""
    if not serialized_links:
        return Extraction()
    link = Link(**serialized_links[0])
    link.context = link.context | {"otherwise": serialized_links[1:]}
    return Extraction(links=[link])


def _extract_start_page(document: Document) -> Extraction:
    match = _CATEGORY_PATH.search(urls.get_path(document.url))
    category = unquote(match[1]) if match else None
    page_url = document.url.partition("?")[0].rstrip("/") + "/"
    home_url = page_url.partition(match[0])[0] + "/" if match else page_url
    if detect_platform(document) == "blogger":
        feed_url = urljoin(home_url, "/feeds/posts/default") + (f"/-/{match[1]}" if match else "")
        api_link = Link(f"{feed_url}?alt=json&max-results={_BLOGGER_PAGE_SIZE}&start-index=1", "blogger")
    else:
        feed_url = page_url + "feed/"
        api_link = _build_wordpress_link(document, home_url, category)
    if not category:
        feed_url = document.select_url(_FEED_LINK) or feed_url
    feed_link = Link(feed_url, "feed")
    context = {"category": category}
    sitemap_links = [Link(urljoin(home_url, name), "blog-sitemap", context=context) for name in _SITEMAP_NAMES]
    # A sitemap lists every post, but only a feed can be filtered by category.
    links = [api_link, feed_link, *sitemap_links] if category else [api_link, *sitemap_links, feed_link]
    return _follow_first_link([asdict(link) for link in links])


def _build_wordpress_link(document: Document, home_url: str, category: str | None) -> Link:
    header_link = _WORDPRESS_API_HEADER.search(document.headers.get("link", ""))
    header_url = header_link and urls.resolve_url(header_link[1], document.url)
    api_root = document.select_url(_WORDPRESS_API_LINK) or header_url or urljoin(home_url, "wp-json/")
    api_url = api_root.rstrip("/") + "/wp/v2/"
    query = {"per_page": str(_WORDPRESS_PAGE_SIZE), "_embed": "author,wp:term"}
    posts_url = add_or_replace_parameters(api_url + "posts", query)
    if not category:
        return Link(posts_url, "wordpress", context={"page_url": document.url})
    category_url = add_or_replace_parameters(api_url + "categories", {"slug": category})
    return Link(category_url, "wordpress-category", context={"posts": posts_url, "page_url": document.url})


def _extract_wordpress_category(link: Link, document: Document) -> Extraction:
    category_id = json.loads(document.text)[0]["id"]
    # A category's page lists its subcategories' posts too, but `categories=ID` does not.
    query = {"categories[terms]": str(category_id), "categories[include_children]": "true"}
    context: dict[str, Any] = {key: link.context[key] for key in ("otherwise", "page_url") if key in link.context}
    return Extraction(
        links=[Link(add_or_replace_parameters(link.context["posts"], query), "wordpress", context=context)]
    )


def _extract_wordpress_posts(link: Link, document: Document) -> Extraction:
    posts = [_parse_wordpress_post(entry) for entry in json.loads(document.text)]
    extraction = convert_posts(document, posts)
    _require_declared_posts(link, len(posts))
    page_count = parse_nominal_count(document.headers.get("x-wp-totalpages"))
    if posts and (page_count is None or link.number < page_count):
        post_urls = [post.url for post in posts]
        query = {"page": link.number + 1}
        extraction.next = _build_next_link(link, post_urls, query, is_declared=page_count is not None)
    return extraction


def _parse_wordpress_post(entry: dict[str, Any]) -> Post:
    embedded = entry.get("_embedded", {})
    terms = [term for group in embedded.get("wp:term", []) for term in group if isinstance(term, dict)]
    return Post(
        url=entry["link"],
        title=strip_markup(entry["title"]["rendered"]),
        text=extract_fragment_text(entry["content"]["rendered"]),
        date_text=entry.get("date"),
        author_name=(embedded.get("author") or [{}])[0].get("name"),
        categories=[strip_markup(term["name"]) for term in terms if term.get("taxonomy") == "category"],
    )


def _extract_blogger_posts(link: Link, document: Document) -> Extraction:
    feed = json.loads(document.text)["feed"]
    entries = feed.get("entry", [])
    post_urls = [_get_blogger_url(entry) for entry in entries]
    extraction = convert_posts(document, [_parse_blogger_post(entry) for entry in entries if _has_whole_post(entry)])
    extraction.links = [Link(_get_blogger_url(entry), "post") for entry in entries if not _has_whole_post(entry)]
    _require_declared_posts(link, len(entries))
    # Blogger returns fewer entries than requested when they are long.
    seen_count = link.context.get("seen", 0) + len(entries)
    total_count = parse_nominal_count(feed.get("openSearch$totalResults", {}).get("$t"))
    if entries and (total_count is None or seen_count < total_count):
        query = {"start-index": seen_count + 1}
        is_declared = total_count is not None
        extraction.next = _build_next_link(link, post_urls, query, is_declared=is_declared, seen_count=seen_count)
    return extraction


def _has_whole_post(entry: dict[str, Any]) -> bool:
    """A feed that is set to summaries has no content, and one set to `Until Jump Break` has only the teaser."""
    if "content" not in entry:
        return False
    content = entry["content"]["$t"]
    if f"{urls.get_path(_get_blogger_url(entry))}#more" in content:  # the `Read more` link
        return False
    *teaser, remainder = _JUMP_BREAK.split(content)
    return not teaser or bool(extract_fragment_text(remainder))


def _get_blogger_url(entry: dict[str, Any]) -> str:
    post_urls: list[str] = [link["href"] for link in entry["link"] if link["rel"] == "alternate"]
    return post_urls[0]


def _parse_blogger_post(entry: dict[str, Any]) -> Post:
    return Post(
        url=_get_blogger_url(entry),
        title=entry["title"]["$t"],
        text=extract_fragment_text(entry["content"]["$t"]),
        date_text=entry["published"]["$t"],
        author_name=(entry.get("author") or [{}])[0].get("name", {}).get("$t"),
        categories=[label["term"] for label in entry.get("category", [])],
    )


def _extract_sitemap(link: Link, document: Document) -> Extraction:
    sitemap = parse_sitemap(document)
    context = {"category": link.context.get("category")}
    sitemap_urls = [url for url in sitemap.sitemap_urls if not _NON_POST_SITEMAP.search(urls.get_path(url))]
    post_urls = [url for url in sitemap.page_urls if _is_post_url(url)]
    links = [Link(url, "blog-sitemap", context=context) for url in sitemap_urls]
    links += [Link(url, "post", context=context) for url in post_urls]
    return Extraction(links=links)


def _is_post_url(url: str) -> bool:
    is_home_page = not url.split("/", 3)[3]
    return not is_home_page and not _CATEGORY_PATH.search(urls.get_path(url))


def _extract_feed(link: Link, document: Document) -> Extraction:
    """A feed may have only excerpts, so each post's page is fetched."""
    post_urls = parse_sitemap(document).page_urls
    extraction = Extraction(links=[Link(url, "post") for url in post_urls])
    if post_urls:
        seen_count = link.context.get("seen", 0) + len(post_urls)
        query = {"start-index": seen_count + 1} if "/feeds/posts/" in link.url else {"paged": link.number + 1}
        extraction.next = _build_next_link(link, post_urls, query, is_declared=False, seen_count=seen_count)
    return extraction


_EXTRACTORS = {
    "wordpress-category": _extract_wordpress_category,
    "wordpress": _extract_wordpress_posts,
    "blogger": _extract_blogger_posts,
    "blog-sitemap": _extract_sitemap,
    "feed": _extract_feed,
}


def _build_next_link(
    link: Link, post_urls: list[str], query: dict[str, int], *, is_declared: bool, seen_count: int = 0
) -> Link | None:
    """Returns None if this page repeats the previous one. `is_declared` means that the API reported a next page."""
    checksum = zlib.crc32(" ".join(post_urls).encode(errors="replace"))
    if checksum == link.context.get("previous"):
        return None
    url = add_or_replace_parameters(link.url, {name: str(value) for name, value in query.items()})
    context = {"number": link.number + 1, "previous": checksum, "seen": seen_count, "promised": is_declared}
    if "page_url" in link.context:
        context["page_url"] = link.context["page_url"]
    return Link(url, link.kind, context=context)


def _require_declared_posts(link: Link, post_count: int) -> None:
    if link.context.get("promised") and not post_count:
        raise LayoutError(f"the {link.kind} API declared more posts, but page {link.number} has none")
