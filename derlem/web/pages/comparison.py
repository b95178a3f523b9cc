"""The page that sets runs side by side."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from derlem.api.run import Run
from derlem.api.run_comparison import list_differing_settings, read_shared_samples
from derlem.api.runs import get_headline_labels
from derlem.web.dependencies import PooledProject
from derlem.web.pages.charts import Chart, build_chart
from derlem.web.pages.forms import QueryForm
from derlem.web.pages.rendering import render_page
from derlem_core.errors import DerlemError

router = APIRouter()
_MAX_RUNS = 6
_SAMPLE_COUNT = 5


class Score(NamedTuple):
    value: float
    interval: Sequence[float] | None
    positions: list[float]
    """Of the interval's start, the value and the interval's end, in percent of the range of all the runs."""


def _build_scores(runs: Mapping[str, Run], key: str) -> dict[str, Score]:
    metrics = {name: run.metrics for name, run in runs.items() if run.metrics.get(key) is not None}
    bounds = {name: scores.get(f"{key}_interval") or [scores[key]] * 2 for name, scores in metrics.items()}
    points = {name: [bounds[name][0], scores[key], bounds[name][1]] for name, scores in metrics.items()}
    low = min((min(values) for values in points.values()), default=0)
    width = max((max(values) for values in points.values()), default=0) - low
    return {
        name: Score(
            scores[key],
            scores.get(f"{key}_interval"),
            [round(100 * (value - low) / width, 1) if width else 50 for value in points[name]],
        )
        for name, scores in metrics.items()
    }


def _build_score_row(name: str, generator: Run) -> dict[str, str]:
    _, *cells = generator.format_score_tables()["Scores"][0].items()  # the baselines follow the model's row
    return {"Run": name, **dict(cells)}


def _build_curves(runs: Mapping[str, Run]) -> list[Chart]:
    epochs_by_run = {name: run.read_epochs() for name, run in runs.items()}
    labels = [f"epoch {number + 1}" for number in range(max(map(len, epochs_by_run.values())))]
    charts = [
        build_chart(
            f"{split.capitalize()} loss by epoch",
            labels,
            {name: [epoch[f"{split}_loss"] for epoch in epochs] for name, epochs in epochs_by_run.items()},
        )
        for split in ("validation", "train")
    ]
    return [chart for chart in charts if chart]


def _compare_runs(runs: Mapping[str, Run]) -> dict[str, Any]:
    if not 2 <= len(runs) <= _MAX_RUNS:
        raise DerlemError(f"select from 2 to {_MAX_RUNS} runs, not {len(runs)}")
    if len(kinds := {run.kind for run in runs.values()}) > 1:
        raise DerlemError(f"select runs of one kind, not {' and '.join(sorted(kinds))}")
    kind = kinds.pop()
    run_list = list(runs.values())
    return {
        "runs": runs,
        "kind": kind,
        "exports": list(dict.fromkeys(run.export_name for run in run_list)),
        "scores": {label: _build_scores(runs, key) for key, label in get_headline_labels().get(kind, {}).items()},
        "score_rows": [_build_score_row(name, run) for name, run in runs.items() if kind == "generator"],
        "charts": _build_curves(runs),
        "settings": list_differing_settings(run_list),
        "samples": read_shared_samples(run_list, _SAMPLE_COUNT),
    }


@router.get("/comparison")
def show_comparison(request: Request, project: PooledProject, form: QueryForm) -> Response:
    finished_runs = {name: run for name, run in project.list_runs_by_name().items() if run.finished}
    context: dict[str, Any] = {}
    with form.capture_errors():
        if unknown_names := [name for name in form.get_list("run") if name not in finished_runs]:
            raise DerlemError(f"there is no finished run {unknown_names[0]!r}")
        context = _compare_runs({name: finished_runs[name] for name in form.get_list("run")})
    return render_page(request, "comparison", forms={"comparison": form}, run_names=list(finished_runs), **context)
