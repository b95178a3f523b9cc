"""The pages of recommendations. Their input is in the URL, so a browser can go back to them."""

from typing import Any

from fastapi import APIRouter, Request, Response

from derlem.web.api import runs
from derlem.web.dependencies import ModelProject
from derlem.web.pages.forms import QueryForm
from derlem.web.pages.rendering import render_page
from derlem.web.parameters import QueryText

router = APIRouter()


@router.get("/recommendations")
def show_recommendations(request: Request, project: ModelProject, form: QueryForm) -> Response:
    run_names = [
        name for name, run in project.list_runs_by_name().items() if run.kind == "recommender" and run.finished
    ]
    recommendations = None
    with form.capture_errors():
        if request.query_params.keys() - {"run"}:
            values: dict[str, Any] = form.values | {name: form.get_list(name, "\n") for name in ("like", "dislike")}
            recommendations = runs.recommend_items(project, values.pop("run", ""), runs.RecommendBody(**values))
    return render_page(
        request, "recommendations", forms={"query": form}, runs=run_names, recommendations=recommendations
    )


@router.get("/recommendations/summary")
def show_summary(request: Request, project: ModelProject, run: QueryText, item: QueryText) -> Response:
    return render_page(request, "summary", run=run, summary=runs.summarize_item(project, run, item))
