"""Resolves the references between a page's schema.org nodes, and finds its reviews and subjects."""

from collections import Counter
from functools import cached_property
from typing import Any

from crawler.extraction.html_text import strip_markup
from crawler.extraction.structured_data import Node, get_types, to_list, walk_nodes
from crawler.parsing.ratings import parse_rating, parse_rating_value

_REVIEW_TYPES = {"Review", "UserReview", "CriticReview", "EmployerReview", "Recommendation"}
_ITEM_TYPES = {"Product", "ProductGroup", "Movie", "Book", "Recipe", "TVSeries", "VideoGame", "SoftwareApplication"}
_ITEM_TYPES |= {"LocalBusiness", "Restaurant", "Hotel", "Course"}
_PAGE_TYPES = {"WebPage", "Article", "NewsArticle", "BlogPosting"}
_REVIEW_PROPERTIES = ("review", "reviews")
_DEFAULT_BEST_RATING = 5  # schema.org: "If bestRating is omitted, 5 is assumed"


class SchemaGraph:
    def __init__(self, roots: list[Node]) -> None:
        self._nodes = list(walk_nodes(roots))
        self._nodes_by_id: dict[str, Node] = {}
        for node, _, _ in reversed(self._nodes):  # the first node's value of a property takes precedence
            if isinstance(node_id := node.get("@id"), str):
                self._nodes_by_id.setdefault(node_id, {}).update(node)

    @cached_property
    def default_rating_max(self) -> float:
        """The scale of reviews that state none: 5, or the aggregate rating's scale if one of them is above 5."""
        rating_values = (
            node.get("ratingValue")
            for node, _, key in self._nodes
            if key == "reviewRating" and "bestRating" not in node
        )
        ratings = (parse_rating(str(value)) for value in rating_values if value is not None)
        if all(rating.scale or (rating.value or 0) <= _DEFAULT_BEST_RATING for rating in ratings):
            return _DEFAULT_BEST_RATING
        aggregates = (node for node, _, key in self._nodes if key == "aggregateRating")
        scales = (parse_rating_value(get_text(node.get("bestRating"))) for node in aggregates)
        return next(filter(None, scales), _DEFAULT_BEST_RATING)

    def resolve_node(self, value: Any) -> Node:
        """Returns a property's first node, merged with the others of its `@id`. A plain string becomes a `name`."""
        first = next(iter(to_list(value)), None)
        if first is None:
            return {}
        if isinstance(first, dict):
            return self._nodes_by_id.get(str(first.get("@id")), {}) | first
        return self._nodes_by_id.get(str(first), {"name": first})

    def find_reviews(self) -> list[tuple[Node, Node]]:
        """Returns `(review, item)` pairs. The item contains the review or is named by it, and may be empty."""
        parents_by_review_id = {
            str(node["@id"]): parent
            for node, parent, key in self._nodes
            if _is_reference(node) and key in _REVIEW_PROPERTIES
        }
        id_counts = Counter(str(node.get("@id")) for node, _, _ in self._nodes if get_types(node) & _REVIEW_TYPES)
        pairs = []
        for node, parent, key in self._nodes:
            types = get_types(node)
            is_nested = key in _REVIEW_PROPERTIES
            is_review = types & _REVIEW_TYPES or (is_nested and not types)
            if not is_review or _is_reference(node):
                continue
            review_id = str(node.get("@id"))
            container = parent if is_nested else parents_by_review_id.get(review_id)
            if container and get_types(container) & _PAGE_TYPES and "itemReviewed" in node:
                container = None
            # An id that several reviews share is a template bug, so those nodes are not merged.
            review = self.resolve_node(node) if id_counts[review_id] == 1 else node
            pairs.append((review, self.resolve_node(container or review.get("itemReviewed"))))
        return pairs

    def find_subject(self) -> Node:
        """Returns the item that the page is about, as opposed to those that it lists, or an empty node."""
        top_level_nodes = [
            node
            for node, _, key in self._nodes
            if key in ("", "@graph", "mainEntity") and not get_types(node) & _REVIEW_TYPES
        ]
        rated = [
            node for node in top_level_nodes if "aggregateRating" in node and "Organization" not in get_types(node)
        ]
        typed = [node for node in top_level_nodes if get_types(node) & _ITEM_TYPES]
        return next((node for node in rated + typed if get_text(node.get("name"))), {})


def get_text(value: Any) -> str | None:
    """Returns the first non-empty text of a property. The text of a node is its `name` or `value`."""
    for element in to_list(value):
        if isinstance(element, dict):
            element = get_text(element.get("name") or element.get("value"))
        if isinstance(element, str | int | float) and (text := strip_markup(str(element))):
            return text
    return None


def _is_reference(node: Node) -> bool:
    return "@id" in node and set(node) <= {"@id", "@type"}
