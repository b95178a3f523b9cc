"""Extracts saved Yelp business pages, in the layouts of 2015 and 2019. Yelp's robots.txt forbids crawling them."""

import html
import json
import re
from typing import Any

from selectolax.lexbor import LexborNode
from w3lib.url import url_query_parameter

from crawler import urls
from crawler.errors import LayoutError
from crawler.extraction import schema_org, structured_data
from crawler.extraction.html_text import extract_fragment_text, extract_text, strip_markup
from crawler.extraction.methods import set_method
from crawler.extraction.page import Document, Extraction, Link
from crawler.parsing.counts import parse_nominal_count
from crawler.parsing.dates import parse_date
from crawler.parsing.ratings import parse_rating_value
from db.records import Item, Review

_VOTE_TYPES = ("useful", "funny", "cool")
_RATING_MAX = 5
_BUSINESS_ID = "meta[name=yelp-biz-id]"


def is_yelp_page(document: Document) -> bool:
    has_yelp_host = re.search(r"(^|\.)yelp\.", urls.get_site_name(document.url))
    return bool(has_yelp_host or document.tree.css_first(_BUSINESS_ID))


def extract_page(document: Document) -> Extraction:
    extraction = schema_org.extract_page(document, "en")
    item = extraction.items[0] if extraction.items else Item(id=extraction.item or document.url)
    item.id = document.select_attribute(_BUSINESS_ID, "content") or item.id
    extraction.item = item.id
    if script := document.tree.css_first("script[data-hypernova-key*=BizDetailsApp]"):
        try:
            state = json.loads(script.text().strip().removeprefix("<!--").removesuffix("-->"))
            page = state["bizDetailsPageProps"]
            entries = page["reviewFeedQueryProps"]["reviews"]
            extraction.reviews = [_parse_json_review(entry, item.id, document) for entry in entries]
        except (ValueError, LookupError, TypeError) as error:
            raise LayoutError(f"unrecognised layout: Yelp's page data can't be parsed: {error!r}") from error
        website = ((page.get("bizContactInfoProps") or {}).get("businessWebsite") or {}).get("href")
        photo_count = (page.get("photoHeaderProps") or {}).get("mediaTotal")
        item.categories = _extract_categories(document)
    else:
        if cards := document.tree.css("div.review[data-review-id]"):
            extraction.reviews = [_parse_card(card, item.id, document) for card in cards]
        website = document.select_attribute(".biz-website a", "href")
        photo_count = parse_nominal_count(_select_text(document.tree.root, ".see-more[href*=biz_photos]"))
        categories = document.tree.css_first(".category-str-list")
        item.categories = [link.text().strip() for link in categories.css("a")] if categories else item.categories
    if not extraction.reviews and extraction.declared_count != 0:
        raise LayoutError("unrecognised layout: no Yelp review matches the known selectors")
    for review in extraction.reviews:
        review.item = item.id
    set_method(extraction.reviews, "yelp")
    extra = {
        "website": website and url_query_parameter(html.unescape(website), "url"),
        "overall_rating": parse_rating_value(
            document.select_attribute("[itemprop=aggregateRating] [itemprop=ratingValue]", "content")
        ),
        "reviews": extraction.declared_count,
        "photos": photo_count,
    }
    item.extra = {name: value for name, value in extra.items() if value is not None}
    extraction.items = [item]
    if next_url := document.select_url("link[rel=next]"):
        extraction.next = Link(next_url, "page")
    return extraction


def _parse_json_review(review: dict[str, Any], item_id: str, document: Document) -> Review:
    user = review["user"]
    votes = review["feedback"]["counts"]
    locale = document.select_attribute("html", "lang") or "en"
    return Review(
        item=item_id,
        id=review["id"],
        # The JSON is escaped for the comment that holds it, and its text is HTML.
        text=extract_fragment_text(html.unescape(review["comment"]["text"])),
        rating=review["rating"],
        rating_max=_RATING_MAX,
        date=parse_date(review["localizedDate"], locale, document.fetched_at.date()).date,
        author=review["userId"],
        author_name=strip_markup(user["markupDisplayName"]),
        author_extra={"friends": user["friendCount"], "reviews": user["reviewCount"]},
        helpful_yes=votes["useful"],
        extra={vote: votes[vote] for vote in _VOTE_TYPES},
    )


def _parse_card(card: LexborNode, item_id: str, document: Document) -> Review:
    for old_version in card.css(".previous-review"):
        old_version.decompose()

    def select_attribute(css: str, name: str = "content") -> str:
        node = card.css_first(css)
        return (node and node.attributes.get(name)) or ""

    body = card.css_first("[itemprop=description]")
    votes = {vote: parse_nominal_count(_select_text(card, f"a.{vote} .count")) or 0 for vote in _VOTE_TYPES}
    return Review(
        item=item_id,
        id=card.attributes["data-review-id"],
        text=extract_text(body) if body else "",
        rating=parse_rating_value(select_attribute("[itemprop=ratingValue]")),
        rating_max=_RATING_MAX,
        date=parse_date(select_attribute("[itemprop=datePublished]"), "en", document.fetched_at.date()).date,
        author=url_query_parameter(select_attribute('a[href*="userid="]', "href"), "userid"),
        author_name=select_attribute("[itemprop=author]"),
        author_extra={
            "friends": parse_nominal_count(_select_text(card, ".friend-count")),
            "reviews": parse_nominal_count(_select_text(card, "li.review-count")),
        },
        helpful_yes=votes["useful"],
        extra=votes,
    )


def _select_text(scope: LexborNode | None, css: str) -> str | None:
    node = scope.css_first(css) if scope else None
    return node.text() if node else None


def _extract_categories(document: Document) -> list[str]:
    """The 2019 layout has the categories only in breadcrumbs: Restaurants, Caribbean, Puerto Rican."""
    roots = structured_data.extract_json_ld(document)
    nodes = (node for node, _, key in structured_data.walk_nodes(roots) if key == "item")
    return list(dict.fromkeys(node["name"] for node in nodes if "/c/" in node.get("@id", "") and "name" in node))
