"""A generator's metrics as the rows of tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from training.bootstrap import format_score

Row = dict[str, str]
SCORE_LABELS = {
    "bleu1": "BLEU-1",
    "bleu4": "BLEU-4",
    "brevity_penalty": "BP",
    "chrf": "chrF",
    "rouge_l": "ROUGE-L",
    "bits_per_byte": "Bits/byte",
    "length_ratio": "Length",
    "distinct": "Distinct %",
    "repetition": "Repeats %",
    "copies": "Copies %",
}
_NATURALNESS_COLUMNS = {
    "detection_accuracy": ("Detected %", ".1f"),
    "repeated_bigram_percent": ("Repeated bigram %", ".1f"),
    "vocabulary_size": ("Vocabulary", ",d"),
    "oov_percent": ("OOV %", ".1f"),
    "copy_percent": ("Copied 15-gram %", ".1f"),
}
_VIEW_LABELS = {"thesis_scoring": "<unk> matching <unk>, as the thesis"}


def format_scores(scores: Mapping[str, Any]) -> Row:
    return {label: format_score(scores, key) for key, label in SCORE_LABELS.items()}


def format_naturalness(values: Mapping[str, Any]) -> Row:
    columns = _NATURALNESS_COLUMNS.items()
    return {label: "-" if values[key] is None else format(values[key], spec) for key, (label, spec) in columns}


def build_tables(metrics: Mapping[str, Any]) -> dict[str, list[Row]]:
    """By title. A table for which the run has no metrics is left out."""
    views = {f"model, {_VIEW_LABELS.get(name, name)}": scores for name, scores in metrics["views"].items()}
    systems = {"model": metrics} | views | metrics["baselines"]
    tables = {
        "Scores": [{"Texts": name.replace("_", " ")} | format_scores(scores) for name, scores in systems.items()],
        "Naturalness": [
            {"Texts": name} | format_naturalness(values) for name, values in metrics.get("naturalness", {}).items()
        ],
        "Asked for the lowest and the highest rating": list(map(_format_control, metrics.get("control", ()))),
    }
    return {title: rows for title, rows in tables.items() if rows}


def build_comparison_tables(results: Sequence[Mapping[str, Any]]) -> dict[str, list[Row]]:
    """Of the results of `score_predictions`."""
    score_rows, naturalness_rows = [], []
    for result in results:
        label = {"Texts": result["predictions"]}
        scores = format_scores(result)
        del scores[SCORE_LABELS["bits_per_byte"]]
        score_rows.append(label | scores | {"p (BLEU-4)": format_score(result, "p_value", digits=3)})
        naturalness_rows.append(label | format_naturalness(result["naturalness"]["generated"]))
    naturalness_rows.append({"Texts": "references"} | format_naturalness(results[0]["naturalness"]["references"]))
    return {"Scores": score_rows, "Naturalness": naturalness_rows}


def _format_control(result: Mapping[str, Any]) -> Row:
    return {
        "Decoding": result["name"],
        "Alpha": f"{result['alpha']:g}",
        "Sentiment right %": f"{result['sentiment_accuracy']:.1f}",
        "Rating error": f"{result['rating_error']:.2f}",
        "Fluency %": f"{result['fluency']:.1f}",
        "Distinct %": f"{result['distinct']:.1f}",
        "Texts": str(result["texts"]),
    }
