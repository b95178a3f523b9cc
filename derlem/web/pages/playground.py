"""The forms of a run's page that use its model."""

import secrets

from fastapi import APIRouter, Request, Response

from derlem.web.api import runs
from derlem.web.dependencies import ModelProject
from derlem.web.pages.forms import Form, FormState, QueryForm, load_submission, store_submission
from derlem.web.pages.rendering import build_url, redirect_to
from derlem.web.pages.runs import render_run
from derlem.web.parameters import FieldError

router = APIRouter()


@router.get("/runs/{name}/generate")
def generate_review(request: Request, project: ModelProject, name: str, form: QueryForm) -> Response:
    """The URL gets a seed, so that it shows the same review when it is reloaded or shared."""
    if "seed" not in form.values:
        query = request.url.include_query_params(seed=secrets.randbits(32)).query
        return redirect_to(f"{build_url('runs', name, 'generate')}?{query}#generated")
    generated = None
    with form.capture_errors():
        words = {field_name: form.get_list(field_name, ",") for field_name in ("keywords", "avoid")}
        body = runs.GenerateBody.model_validate(form.values | words | {"weigh": True})
        generated = runs.generate_reviews(project, name, body)
    return render_run(request, project, name, {"playground": form}, generated=generated)


@router.post("/runs/{name}/rate")
def submit_text(request: Request, name: str, form: Form) -> Response:
    submission_id = store_submission(request, form.values)
    return redirect_to(build_url("runs", name, "rate", submission=submission_id) + "#playground")


@router.get("/runs/{name}/rate")
def rate_text(request: Request, project: ModelProject, name: str) -> Response:
    if (values := load_submission(request)) is None:
        return redirect_to(build_url("runs", name))
    form = FormState(values.items())
    prediction = None
    with form.capture_errors():
        text = form.values.get("text", "")
        if not any(map(str.isalnum, text)):
            raise FieldError("text", "write a review with at least one word")
        [prediction] = runs.predict_ratings(project, name, runs.PredictBody(texts=[text]))
    return render_run(request, project, name, {"playground": form}, prediction=prediction)
