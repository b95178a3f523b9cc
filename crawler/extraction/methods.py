"""Records in each review how it was extracted, and describes that to the user."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from db.records import Review

METHOD_KEY = "extraction"  # in `Review.extra`, which is no part of a review's identity or of its versions

_DESCRIPTIONS = {
    "definition": "the site definition's selectors",
    "schema.org": "schema.org markup",
    "inferred": "selectors inferred from the HTML",
    "json": "JSON responses",
    "state": "JSON in the page's scripts",
    "fetched": "JSON that the page fetches",
    "blog": "the blog's posts",
    "yelp": "Yelp's markup",
}
_MAX_SAMPLE_LENGTH = 100


@dataclass(frozen=True)
class MethodSample:
    host: str
    method: str
    review: Review

    @property
    def description(self) -> str:
        return f"{self.host}: reading reviews from {describe_method(self.method)}"

    def format_review(self) -> str:
        review = self.review
        text = " ".join(review.text.split())
        if len(text) > _MAX_SAMPLE_LENGTH:
            text = text[:_MAX_SAMPLE_LENGTH] + "…"
        rating = "no rating" if review.rating is None else f"{review.rating:g}/{review.rating_max or 0:g}"
        return f'{rating}, {review.date or "no date"}, {review.author_name or review.author or "no author"}: "{text}"'


def set_method(reviews: Iterable[Review], method: str) -> None:
    """Leaves a review that already has a method unchanged."""
    for review in reviews:
        review.extra = {METHOD_KEY: method} | review.extra if review.extra else {METHOD_KEY: method}


def get_method(review: Review) -> str | None:
    return review.extra.get(METHOD_KEY) if review.extra else None


def describe_method(method: str) -> str:
    widget_name = method.removeprefix("widget:")
    return _DESCRIPTIONS.get(method, method) if widget_name == method else f"the {widget_name} widget's API"


def find_method_samples(host: str, reviews: Iterable[Review], known_methods: Container[str]) -> list[MethodSample]:
    """Returns a sample of each method that is not in `known_methods`. A review with a text is preferred."""
    samples: dict[str, Review] = {}
    for review in reviews:
        method = get_method(review)
        if method and method not in known_methods and not (method in samples and samples[method].text):
            samples[method] = review
    return [MethodSample(host, method, review) for method, review in samples.items()]
