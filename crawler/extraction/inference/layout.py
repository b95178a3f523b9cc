"""The selectors that locate a site's reviews, and what reading a page with them yields."""

from dataclasses import dataclass, field

from pydantic import BaseModel
from selectolax.lexbor import LexborNode

from crawler.site_definitions import Selector
from db.records import Review


class Layout(BaseModel, frozen=True):
    """Every selector but `card` is relative to a card. The keys are those of a site definition's `[reviews]`."""

    card: Selector
    spans_siblings: bool = False  # `card` matches only the first of the sibling elements that make up a review
    text: Selector
    ignore: Selector | None = None  # elements inside `text` that are no part of it
    title: Selector | None = None
    rating: Selector | None = None
    date: Selector | None = None
    author_name: Selector | None = None
    id: Selector | None = None
    reply: Selector | None = None  # replies that are named or labelled as such need no selector
    rating_max: float | None = None  # for ratings that state no scale
    sample_size: int = 0  # the count of cards that it was inferred from


@dataclass
class PageReviews:
    """The reviews of one page. Their `item` is not set yet."""

    layout: Layout
    reviews: list[Review] = field(default_factory=list)
    card_nodes: list[LexborNode] = field(default_factory=list)  # one for each review
    author_names: set[str] = field(default_factory=set)  # of all cards, including replies and questions
    unread_count: int = 0  # cards with prose that `layout.text` does not match
