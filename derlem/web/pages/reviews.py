"""The search page, and the page of a review's versions."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from derlem.api.project import Project
from derlem.api.review_counts import MAX_COUNTED_REVIEWS, count_search_results
from derlem.api.suggestions import StoredKind, StoredName, build_stored_suggestions
from derlem.web.dependencies import PooledProject
from derlem.web.pages.forms import QueryForm
from derlem.web.pages.rendering import render_page
from derlem.web.parameters import After, RowId

router = APIRouter()
# From the start of the search. A count that misses the first deadline is requested again, with the second.
_COUNT_DEADLINE_SECONDS = 0.1
_DEFERRED_COUNT_DEADLINE_SECONDS = 10
_NAME_FILTERS: dict[str, StoredKind] = {"item": "items", "author": "authors"}
FilterText = Annotated[str, Field(max_length=300), BeforeValidator(lambda text: text.replace("\0", " "))]


class SearchForm(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True)

    q: FilterText = ""
    source: FilterText = ""
    item: FilterText = ""
    author: FilterText = ""
    rating: Annotated[float | None, BeforeValidator(lambda text: text.replace(",", "."))] = None
    edited: bool = False
    count: bool = False


def _resolve_name(names: list[StoredName], text: str, kind: StoredKind) -> str | None:
    """The filter that selects what `text` names. None if that is ambiguous."""
    if not names or any(text == name.id or (kind == "items" and text == name.name) for name in names):
        return text
    candidates = [name for name in names if name.exact] or names
    values = {name.name or name.id if kind == "items" else name.id for name in candidates}
    return values.pop() if len(values) == 1 else None


def _search_reviews(project: Project, search: SearchForm, after: int | None) -> dict[str, Any]:
    start_time = time.monotonic()
    filters = search.model_dump(exclude={"q", "count"})
    for field_name, kind in _NAME_FILTERS.items():
        if text := filters[field_name]:
            names = project.find_stored_names(kind, text, source=search.source, wait=False)
            filters[field_name] = _resolve_name(names, text, kind)
            if filters[field_name] is None:
                return {"ambiguous_field": field_name, "choices": build_stored_suggestions(names, kind)}
    page = project.search_reviews(search.q, after=after, **filters)
    result_count: int | None = len(page.items)
    is_lower_bound = False
    if not search.q and not search.model_dump(exclude={"source", "count"}, exclude_defaults=True):
        result_count = sum(source.reviews for source in project.list_sources() if search.source in ("", source.name))
    elif page.next or after:
        deadline = start_time + (_DEFERRED_COUNT_DEADLINE_SECONDS if search.count else _COUNT_DEADLINE_SECONDS)
        result_count = count_search_results(project, search.q, deadline - time.monotonic(), **filters)
        is_lower_bound = (result_count or 0) > MAX_COUNTED_REVIEWS
    return {
        "page": page,
        "result_count": MAX_COUNTED_REVIEWS if is_lower_bound else result_count,
        "is_lower_bound": is_lower_bound,
        "lacks_names": not page.items and bool(search.item or search.author) and _lacks_names(project, search.source),
    }


def _lacks_names(project: Project, source: str) -> bool:
    """Whether a source's items and authors are not indexed yet, as just after the server starts."""
    names = [source] if source else project.list_source_names()
    return any(project.get_source_statistics(name, wait=False) is None for name in names)


@router.get("/reviews")
def show_reviews(request: Request, project: PooledProject, form: QueryForm, after: After = None) -> Response:
    context: dict[str, Any] = {}
    with form.capture_errors():
        context = _search_reviews(project, SearchForm(**form.values), after)
    return render_page(request, "reviews", forms={"search": form}, sources=project.list_source_names(), **context)


@router.get("/reviews/{number}")
def show_review(request: Request, project: PooledProject, number: RowId) -> Response:
    versions = project.list_review_versions(number)
    review = versions[-1]
    pseudonym = review["author"] and project.get_pseudonym(review["source"], review["author"])
    return render_page(request, "review", versions=versions, review=review, pseudonym=pseudonym)
