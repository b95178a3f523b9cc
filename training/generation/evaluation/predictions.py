"""Scores any system's outputs on an export's test split."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from derlem_core.counts import format_count
from training.errors import TrainingError
from training.exports import Export, Review
from training.generation.data.copy_detection import CopyDetector
from training.generation.evaluation.metrics import compare_bleu4, compute_statistics, summarize_statistics
from training.generation.evaluation.naturalness import measure_naturalness
from training.generation.evaluation.stored_runs import read_test_texts
from training.runs import INFO, TEST, open_run

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")
_MAX_LISTED_IDS = 3


def score_predictions(export: Export, paths: Sequence[Path]) -> list[dict[str, Any]]:
    """A result per path. `p_value` is that of the difference in BLEU-4 from the first path."""
    test = export.read_split("test")
    references = [review.text for review in test]
    systems = [compute_statistics(read_predictions(path, export, test), references) for path in paths]
    training_texts = [review.text for review in export.read_split("train")]
    copy_detector = CopyDetector(training_texts)
    return [
        {"predictions": str(path), "export": export.manifest.name, "synthetic": export.manifest.synthetic}
        | summarize_statistics(statistics)
        | {
            "copies": copy_detector.compute_copy_percentage(statistics.texts),
            "naturalness": measure_naturalness(statistics.texts, references, training_texts),
            "test_reviews": len(test),
            "p_value": None if statistics is systems[0] else compare_bleu4(systems[0], statistics),
        }
        for path, statistics in zip(paths, systems, strict=True)
    ]


def read_predictions(path: Path, export: Export, test: Sequence[Review]) -> list[str]:
    """The texts of a run, a JSON Lines file or a text file, in the order of `test` and in the export's tokens."""
    run_directory = path.parent if path.name == TEST else path
    if (run_directory / INFO).is_file():
        run = open_run(run_directory)
        texts = _order_by_id(path, {key: pair[0] for key, pair in read_test_texts(run).items()}, test)
        if run.info.export.recipe == export.manifest.recipe:
            return texts
    elif not path.is_file():
        raise TrainingError(f"{path} is neither a file of predictions nor a run.")
    else:
        lines = _read_lines(path)
        if path.suffix.lower() in _JSON_LINES_SUFFIXES or (lines and lines[0].lstrip().startswith('{"')):
            texts = _order_by_id(path, _parse_json_lines(path, lines), test)
        else:
            texts = _check_line_count(path, lines, len(test))
    return export.manifest.clean_texts(texts)


def _read_lines(path: Path) -> list[str]:
    """Only line feeds and carriage returns end a line. A text may hold U+2028, at which `splitlines` would split."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return [line.removesuffix("\n") for line in file]
    except UnicodeDecodeError as error:
        raise TrainingError(f"{path} is not UTF-8 text. Save it as UTF-8. ({error})") from error


def _check_line_count(path: Path, lines: list[str], expected_count: int) -> list[str]:
    """A blank line is an empty prediction, unless it follows the last one."""
    if len(lines) < expected_count or any(line.strip() for line in lines[expected_count:]):
        raise TrainingError(
            f"{path} has {format_count(len(lines), 'line')}, and the test split has "
            f"{format_count(expected_count, 'review')}. Give one line per "
            "review in the split's order, or JSON Lines with review_id and generated."
        )
    return lines[:expected_count]


def _parse_json_lines(path: Path, lines: Sequence[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise TrainingError(f"{path}, line {line_number}, is not a JSON object on one line: {error}") from error
        for key in ("review_id", "generated"):
            if not isinstance(record, dict) or not isinstance(record.get(key), str):
                raise TrainingError(f"{path}, line {line_number}, has no string under the key {key!r}.")
        if record["review_id"] in texts:
            raise TrainingError(f"{path}, line {line_number}, repeats the review_id {record['review_id']!r}.")
        texts[record["review_id"]] = record["generated"]
    return texts


def _order_by_id(path: Path, texts: dict[str, str], test: Sequence[Review]) -> list[str]:
    expected_ids = dict.fromkeys(review.review_id for review in test)
    mismatches = {
        "unknown to the test split": [key for key in texts if key not in expected_ids],
        "missing": [key for key in expected_ids if key not in texts],
    }
    problems = [
        f"{len(ids):,} {label}, such as {', '.join(map(repr, ids[:_MAX_LISTED_IDS]))}"
        for label, ids in mismatches.items()
        if ids
    ]
    if problems:
        raise TrainingError(f"{path} must have each of the {len(test):,} test review_ids once: {'; '.join(problems)}.")
    return [texts[key] for key in expected_ids]
