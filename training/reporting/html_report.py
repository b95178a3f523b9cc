"""Writes a run's report.html, a self-contained page."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from derlem_core.charts import render_line_chart
from training.runs import CONFIG, REPORT, Run

Tables = Mapping[str, Sequence[Mapping[str, Any]]]


def write_report(run: Run, tables: Tables, template: str = "reporting/report.html.jinja", **context: Any) -> None:
    environment = Environment(loader=PackageLoader("training", "."), autoescape=True, undefined=StrictUndefined)
    config_text = (run.path / CONFIG).read_text(encoding="utf-8")
    html = environment.get_template(template).render(
        run=run, export=run.info.export, tables=tables, config=config_text, **context
    )
    run.write_file(REPORT, html)


def render_curves(epochs: Sequence[Mapping[str, Any]]) -> list[Markup]:
    """Renders the loss and score charts of the rows of epochs.jsonl. A chart with too few points is omitted."""
    losses = {
        split: [(epoch["number"], epoch[f"{split}_loss"]) for epoch in epochs] for split in ("train", "validation")
    }
    score_names = epochs[0]["scores"] if epochs else ()
    scores = {
        name: [(epoch["number"], epoch["scores"][name]) for epoch in epochs if epoch["scores"]] for name in score_names
    }
    charts = [render_line_chart(losses, "epoch", "loss"), render_line_chart(scores, "epoch", "score")]
    return [chart for chart in charts if chart]
