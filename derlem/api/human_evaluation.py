"""Writes and scores the sheets of two tasks for human raters. Only the key says which texts are generated."""

import csv
import io
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
import webencodings

from cleaning.output.formats import escape_formulas
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError
from training.generation.config import read_run_config
from training.generation.decoding.detokenizer import detokenize
from training.runs import TEST, Run

KEY_FILENAME = "key.json"
# F1 is computed for the first label of each task.
_LABELS_BY_TASK = {"origin": ("generated", "real"), "sentiment": ("positive", "negative")}
_MAX_TEXT_TOKENS = 120  # a rater reads 48 texts on a sheet
_MAX_RATERS = 500
_MAX_TEXTS = 2000
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
_SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOK_SUFFIXES)


def write_sheets(run: Run, output_directory: Path, rater_count: int, text_count: int) -> Path:
    """Returns the path of the key."""
    if not 1 <= rater_count <= _MAX_RATERS:
        raise DerlemError(f"raters must be from 1 to {_MAX_RATERS}, not {rater_count}")
    if not 2 <= text_count <= _MAX_TEXTS:
        raise DerlemError(f"count must be from 2 to {_MAX_TEXTS}, not {text_count}")
    read_run_config(run)  # raises unless the run is a generator
    if output_directory.exists() and any(output_directory.iterdir()):
        raise DerlemError(f"{output_directory} is not empty, and filled-in sheets are never overwritten")
    rng = random.SystemRandom()  # a seed in the code would reveal the key
    entries = [*_sample_origin_entries(run, text_count, rng), *_generate_sentiment_entries(run, text_count, rng)]
    numbers = rng.sample(range(10_000, 100_000), len(entries))
    key = {f"t{number}": entry for number, entry in zip(numbers, entries, strict=True)}
    output_directory.mkdir(parents=True, exist_ok=True)
    for task, labels in _LABELS_BY_TASK.items():
        columns = ["id", " or ".join(labels), "text (machine-generated texts are among these)"]
        rows = [(text_id, None, entry["text"]) for text_id, entry in key.items() if entry["task"] == task]
        for rater_number in range(1, rater_count + 1):
            sheet = pl.DataFrame(rng.sample(rows, len(rows)), dict.fromkeys(columns, pl.String), orient="row")
            path = output_directory / f"{task}-{rater_number:02}.csv"
            sheet.with_columns(escape_formulas()).write_csv(path, include_bom=True)
    key_path = output_directory / KEY_FILENAME
    key_path.write_text(json.dumps(key, ensure_ascii=False, indent=1), encoding="utf-8")
    return key_path


def _build_entry(task: str, label: str, text: str) -> dict[str, Any]:
    return {"task": task, "answer": label, "machine_generated": label != "real", "text": text}


def _sample_origin_entries(run: Run, count: int, rng: random.Random) -> Iterator[dict[str, Any]]:
    """Real texts are detokenized too, so that neither case nor spacing distinguishes them."""
    rows = [row for row in run.read_json_lines(TEST) if row["generated"]]
    short_rows = [
        row for row in rows if max(row["reference"].count(" "), row["generated"].count(" ")) < _MAX_TEXT_TOKENS
    ]
    rows = short_rows or rows
    if len(rows) < count:
        raise DerlemError(f"{run.name} has only {format_count(len(rows), 'test review')} to show; lower --count")
    for index, row in enumerate(rng.sample(rows, count)):
        label, column = ("real", "reference") if index % 2 else ("generated", "generated")
        yield _build_entry("origin", label, detokenize(row[column], run.info.export.language))


def _generate_sentiment_entries(run: Run, count: int, rng: random.Random) -> Iterator[dict[str, Any]]:
    from training.generation.generator import Generator

    generator = Generator.load(run)
    ratings = generator.attributes.ratings
    if len(ratings) < 2:
        raise DerlemError(f"{run.name} has learned fewer than two ratings")
    negative_count = count // 2
    groups = (("positive", ratings[-1], count - negative_count), ("negative", ratings[0], negative_count))
    for label, rating, review_count in groups:
        for review in generator.generate(rating=rating, count=review_count, seed=rng.randrange(2**32)):
            yield _build_entry("sentiment", label, review.generated)


def _read_rows(path: Path) -> list[Any]:
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
        except CalamineError as error:
            raise DerlemError(f"{path} is damaged: {error}") from error
    # Ids and labels are ASCII, so any code page will do for a file that has no byte order mark.
    text, _ = webencodings.decode(path.read_bytes(), "windows-1252")
    delimiter = re.search(r't\d{5}"? *([,;\t])', text)
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter[1] if delimiter else ","))


def _read_answers(path: Path, key: dict[str, Any]) -> dict[str, str]:
    """The label for each text id. A rater may abbreviate a label to its first letter."""
    cells = [(str(row[0]).strip().lower(), str(row[1]).strip().lower()) for row in _read_rows(path) if len(row) > 1]
    if not any(text_id in key for text_id, _ in cells):
        raise DerlemError(f"{path} has none of this study's ids in its first column")
    answers = {}
    for text_id, answer in cells:
        if text_id in key and answer:
            labels = _LABELS_BY_TASK[key[text_id]["task"]]
            matching_labels = [label for label in labels if answer in (label, label[0])]
            if not matching_labels:
                raise DerlemError(f"{path}, {text_id}: the answer must be {' or '.join(labels)}, not {answer!r:.40}")
            answers[text_id] = matching_labels[0]
    return answers


def score_sheets(directory: Path) -> list[dict[str, Any]]:
    """The scores of each task that has answers."""
    try:
        key = json.loads((directory / KEY_FILENAME).read_bytes())
    except ValueError as error:
        raise DerlemError(f"{directory / KEY_FILENAME} is damaged: {error}") from error
    votes_by_id: dict[str, list[str]] = defaultdict(list)
    for path in sorted(directory.iterdir()):
        if path.suffix.lower() in _SHEET_SUFFIXES and not path.name.startswith((".", "~")):
            for text_id, answer in _read_answers(path, key).items():
                votes_by_id[text_id].append(answer)
    if not votes_by_id:
        raise DerlemError(f"no sheet in {directory} has an answer yet")
    results = []
    for task, (positive_label, _) in _LABELS_BY_TASK.items():
        texts = [
            (key[text_id]["answer"], votes) for text_id, votes in votes_by_id.items() if key[text_id]["task"] == task
        ]
        if texts:
            results.append({"task": task} | _score_task(texts, positive_label))
    return results


def _score_task(texts: list[tuple[str, list[str]]], positive_label: str) -> dict[str, Any]:
    """`texts` has each text's true label and its votes. A tied majority counts as half correct."""
    pairs = [(label, vote) for label, votes in texts for vote in votes]
    margins = [2 * votes.count(label) - len(votes) for label, votes in texts]
    actual_and_predicted_positives = sum(pair.count(positive_label) for pair in pairs)
    scores = {
        "accuracy": sum(label == vote for label, vote in pairs) / len(pairs),
        "f1": 2 * pairs.count((positive_label, positive_label)) / (actual_and_predicted_positives or 1),
        "majority_accuracy": sum((margin > 0) + (margin == 0) / 2 for margin in margins) / len(margins),
    }
    return {"answers": len(pairs)} | {name: round(100 * score, 2) for name, score in scores.items()}
