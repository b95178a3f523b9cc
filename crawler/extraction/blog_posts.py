"""Converts blog posts to records. Each post is an editor's review, and is its own item."""

from collections.abc import Iterable
from dataclasses import dataclass

from crawler import urls
from crawler.errors import LayoutError
from crawler.extraction.html_text import collapse_whitespace, extract_text
from crawler.extraction.methods import set_method
from crawler.extraction.page import Document, Extraction
from crawler.parsing.dates import parse_date
from db.records import Item, Review


@dataclass(kw_only=True)
class Post:
    url: str
    title: str | None
    text: str
    date_text: str | None
    author_name: str | None
    categories: list[str]


def convert_posts(document: Document, posts: Iterable[Post]) -> Extraction:
    extraction = Extraction()
    for post in posts:
        if not post.text or not (url := urls.resolve_url(post.url, document.url)):
            continue
        key = urls.build_item_key(url)
        date = parse_date(post.date_text, None, document.fetched_at.date()).date
        extraction.items.append(Item(id=key, title=post.title, categories=post.categories, url=url))
        extraction.reviews.append(
            Review(id=key, item=key, title=post.title, text=post.text, date=date, author_name=post.author_name, url=url)
        )
    set_method(extraction.reviews, "blog")
    return extraction


def extract_post(document: Document, category: str | None = None) -> Extraction:
    """Extracts the article from a post's HTML page, unless the post is known to be outside `category`."""
    import trafilatura

    if category and _is_outside_category(document, category):
        return Extraction()
    article = trafilatura.bare_extraction(document.text, url=document.url, include_comments=False, with_metadata=True)
    if not isinstance(article, trafilatura.settings.Document) or not article.text:
        raise LayoutError("no article was found on the post's page")
    # The default templates of both platforms mark the body, which is more reliable than trafilatura's heuristics.
    body = document.tree.css_first(".post-body, .entry-content, [itemprop~=articleBody]")
    heading = document.tree.css_first(".post-title, h1.entry-title")
    title = collapse_whitespace(heading.text() if heading else article.title)
    post = Post(
        url=document.url,
        title=title,
        text=(body and extract_text(body)) or article.text.removeprefix(title or "").strip(),
        date_text=article.date,
        author_name=article.author,
        categories=article.categories or [],
    )
    return convert_posts(document, [post])


def _is_outside_category(document: Document, category: str) -> bool:
    """WordPress lists a post's categories in its `class` attribute. A post without them is not excluded."""
    classes = document.select_attribute('.hentry[class*="category-"], article[class*="category-"]', "class")
    if not classes or f"category-{category}" in classes.split():
        return False
    # The classes omit a category's parents, but its URL has them.
    return not any(
        f"/{category}/" in (link.attributes["href"] or "") for link in document.tree.css("a[rel~=category][href]")
    )
