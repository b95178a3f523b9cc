"""A generator's report.html."""

import random
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from derlem_core.charts import render_line_chart
from training.exports import Review
from training.generation.decoding.detokenizer import detokenize
from training.generation.evaluation.tables import build_tables
from training.generation.generator import Generator
from training.reporting import html_report
from training.runs import EPOCHS

_SAMPLE_COUNT = 20
_WEIGHTED_SAMPLE_COUNT = 3


def write_report(
    generator: Generator, metrics: Mapping[str, Any], test: Sequence[Review], texts: Sequence[str]
) -> None:
    run, attributes = generator.run, generator.attributes
    # A kill can fall between the first weights and their line in the history.
    epochs = run.read_json_lines(EPOCHS) if (run.path / EPOCHS).exists() else []
    rows = random.Random(0).sample(range(len(test)), min(_SAMPLE_COUNT, len(test)))
    known_users_first = sorted(
        filter(texts.__getitem__, rows), key=lambda row: not attributes.get_user_id(test[row].user)
    )
    weighted_rows = known_users_first[:_WEIGHTED_SAMPLE_COUNT] if generator.family.weights_description else []
    unfiltered = sorted((row for row in metrics["control"] if not row["confidence"]), key=lambda row: row["alpha"])
    trade_off = {"rising alpha": [(row["fluency"], row["sentiment_accuracy"]) for row in unfiltered]}
    html_report.write_report(
        run,
        build_tables(metrics),
        "generation/evaluation/report.html.jinja",
        detokenize=partial(detokenize, language=run.info.export.language, capitalization=generator.capitalization),
        metrics=metrics,
        epochs=epochs,
        curves=html_report.render_curves(epochs),
        trade_off=render_line_chart(trade_off, "fluency %", "sentiment right %"),
        best_epoch=max((epoch["number"] for epoch in epochs if epoch["best"]), default=None),
        samples=[(test[row], texts[row]) for row in rows],
        weights_description=generator.family.weights_description,
        weighted_samples=[
            (test[row], generator.compute_weights(attributes.encode([test[row]]), texts[row])) for row in weighted_rows
        ],
    )
