"""Searches reviews, and lists their versions."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from derlem.web.dependencies import PooledProject
from derlem.web.parameters import After, Limit, Page, QueryText, RowId

router = APIRouter(tags=["store"])


class ReviewPage(Page[dict[str, Any]]):
    indexed: bool
    """False while the search index is incomplete, so that the newest reviews may be missing."""


@router.get("/reviews")
def search_reviews(
    project: PooledProject,
    q: QueryText = "",
    source: QueryText = "",
    item: QueryText = "",
    author: QueryText = "",
    rating: Annotated[float | None, Query(allow_inf_nan=False)] = None,
    edited: bool = False,
    limit: Limit = 25,
    after: After = None,
) -> ReviewPage:
    """The newest first. `q` matches word prefixes, ignoring case and Turkish diacritics.

    `item` is an id or an exact title, and `author` the source's id.
    """
    result = project.search_reviews(
        q, source=source, item=item, author=author, rating=rating, edited=edited, limit=limit, after=after
    )
    return ReviewPage(items=result.items, next=result.next, indexed=result.indexed)


@router.get("/reviews/{number}")
def list_review_versions(project: PooledProject, number: RowId) -> list[dict[str, Any]]:
    """Every version of a review, oldest first."""
    return project.list_review_versions(number)
