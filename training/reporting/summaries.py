"""Summary records and score tables for runs of every kind."""

from collections.abc import Mapping
from typing import Any

from training.runs import Run

SUMMARY_METRICS = {
    "generator": {"bleu1": "BLEU-1", "bleu4": "BLEU-4"},
    "rating": {"accuracy": "Accuracy", "rmse": "RMSE"},
    "recommender": {"ndcg10": "nDCG@10", "held_out_p5": "Held-out P@5"},
}
RANKING_METRIC = {"generator": "bleu4", "rating": "accuracy", "recommender": "ndcg10"}


def build_summary_record(run: Run) -> dict[str, Any]:
    metrics = run.metrics if run.finished else {}
    return {
        "name": run.name,
        "kind": run.info.kind,
        "created": run.info.created.astimezone().isoformat(timespec="seconds"),
        "export": run.info.export.name,
        "config": run.info.config,
        "status": "finished" if run.finished else "unfinished",
        "synthetic": run.info.export.synthetic,
    } | {key: metrics.get(key) for key in SUMMARY_METRICS.get(run.info.kind, ())}


def build_summary_row(run: Run) -> dict[str, Any]:
    """The summary record with its scores joined in one column, for display in a table."""
    record = build_summary_record(run)
    scores = {label: record.pop(key) for key, label in SUMMARY_METRICS.get(run.info.kind, {}).items()}
    scores_text = ", ".join(f"{label} {value:.2f}" for label, value in scores.items() if value is not None)
    review_origin = "synthetic" if record.pop("synthetic") else "real"
    return record | {"scores": scores_text or None, "reviews": review_origin}


def build_score_tables(run: Run, metrics: Mapping[str, Any]) -> dict[str, list[dict[str, str]]]:
    """Imports only the scoring module of the run's kind."""
    if run.info.kind == "rating":
        from training.rating import scoring

        return scoring.build_score_tables(metrics)
    if run.info.kind == "recommender":
        from training.recommendation import evaluation

        return evaluation.build_score_tables(metrics)
    from training.generation.evaluation.tables import build_tables

    return build_tables(metrics)
