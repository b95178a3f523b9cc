"""Runs, and inference with their models."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from derlem.api.runs import delete_run
from derlem.api.suggestions import RunNameKind
from derlem.service.retention import check_not_required
from derlem.web.dependencies import ModelProject, PooledProject
from derlem.web.parameters import After, Body, Limit, Page, QueryText, paginate_rows
from derlem_core.errors import DerlemError
from derlem_core.events import Event, Note

router = APIRouter(tags=["models"])
_MIN_SENTIMENT_PROBABILITY = 0.75
ShortText = Annotated[str, Field(min_length=1, max_length=300)]


class GenerateBody(Body):
    rating: float
    user: ShortText | None = None
    item: ShortText | None = None
    count: int = Field(1, ge=1, le=20)
    alpha: float | None = None
    keywords: list[ShortText] = Field([], max_length=20)
    avoid: list[ShortText] = Field([], max_length=200)
    seed: int | None = Field(None, ge=0, lt=2**32)
    weigh: bool = Field(False, description="Add each token's weights of user, item and rating.")


class GenerateResponse(BaseModel):
    machine_generated: bool = True
    reviews: list[dict[str, Any]]
    notes: list[str]


class PredictBody(Body):
    texts: list[str] = Field(max_length=1000)


class RecommendBody(Body):
    user: ShortText | None = None
    like: list[ShortText] = Field([], max_length=100)
    dislike: list[ShortText] = Field([], max_length=100)
    category: ShortText | None = None
    count: int = Field(10, ge=1, le=100)


@router.get("/runs")
def list_runs(project: PooledProject, limit: Limit = 50, after: After = None) -> Page[dict[str, Any]]:
    """The newest first, each with its main scores."""
    page = paginate_rows(list(project.list_runs_by_name().items()), limit, after)
    return Page(items=[run.to_dict() | {"name": name} for name, run in page.items], next=page.next)


@router.get("/runs/{name}")
def get_run(project: PooledProject, name: str) -> dict[str, Any]:
    """With all its scores, and the losses of each finished epoch."""
    run = project.get_run(name)
    return run.to_dict() | {
        "name": name,
        "language": run.language,
        "rating_max": run.rating_max,
        "metrics": run.metrics if run.finished else None,
        "epochs": list(run.read_epochs()),
    }


@router.delete("/runs/{name}", status_code=204)
def remove_run(project: PooledProject, name: str) -> None:
    """Only a run in the home directory. Any other directory was chosen by a user, and may hold their files."""
    run = project.get_run(name)
    if run.path.parent != project.settings.runs.resolve():
        raise DerlemError(f"{name} is outside DERLEM_HOME: delete {run.path} yourself")
    check_not_required(project, run.name)
    delete_run(project, run.path)


@router.get("/runs/{name}/suggestions/{kind}")
def suggest_run_names(
    project: PooledProject, name: str, kind: RunNameKind, q: QueryText = "", limit: Limit = 10
) -> list[dict[str, Any]]:
    """The run's items, users or categories that match `q`. A user is also found by their id or name in the store."""
    return project.suggest_run_names(project.get_run(name), kind, q, limit=limit, wait=False).to_dicts()


@router.post("/runs/{name}/generate")
def generate_reviews(project: ModelProject, name: str, body: GenerateBody) -> GenerateResponse:
    events: list[Event] = []
    reviews = project.get_run(name).generate_reviews(**body.model_dump(), on_event=events.append)
    notes = [event.text for event in events if isinstance(event, Note)]
    return GenerateResponse(reviews=reviews.to_dicts(), notes=notes)


@router.post("/runs/{name}/predict")
def predict_ratings(project: ModelProject, name: str, body: PredictBody) -> list[dict[str, Any]]:
    """`sentiment` is `neutral` if the model is uncertain, or if its rating and its polarity disagree."""
    run = project.get_run(name)
    predictions = run.predict_ratings(body.texts).to_dicts()
    return [prediction | {"sentiment": classify_sentiment(prediction, run.rating_max)} for prediction in predictions]


def classify_sentiment(prediction: dict[str, Any], rating_max: float | None) -> str:
    probability = prediction["probability_positive"]
    # The middle of a scale that starts at 1. Without a scale, the probability alone decides.
    offset = prediction["predicted_rating"] - (1 + rating_max) / 2 if rating_max and rating_max > 2 else 0
    if probability >= _MIN_SENTIMENT_PROBABILITY and offset >= 0:
        return "positive"
    if 1 - probability >= _MIN_SENTIMENT_PROBABILITY and offset <= 0:
        return "negative"
    return "neutral"


@router.post("/runs/{name}/recommend")
def recommend_items(project: ModelProject, name: str, body: RecommendBody) -> list[dict[str, Any]]:
    return project.get_run(name).recommend_items(**body.model_dump()).to_dicts()


@router.get("/runs/{name}/summary")
def summarize_item(
    project: ModelProject, name: str, item: Annotated[str, Query(min_length=1, max_length=300)]
) -> dict[str, Any]:
    """An item's pros and cons, from a recommender."""
    [summary] = project.get_run(name).summarize_items(item)
    return asdict(summary)
