"""Reads the rows that a user labelled or corrected, and prepares texts for the topic model."""

import json
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from cleaning.text.series import remove_delimiters
from cleaning.text.steps import TEXT_STEPS
from crawler.files.cell_parsers import parse_text
from crawler.files.report import BadRow
from crawler.schema_inference.vocabulary import load_vocabulary, normalize_name
from derlem.api.review_inputs import InputReview, iter_file_rows
from derlem_core.errors import DerlemError
from derlem_core.events import Listener, Note
from training.topics.annotator import MAX_EXAMPLE_COUNT, validate_names
from training.topics.model import Example
from training.topics.sentiment import Sentiment
from turkish.letters import fold_text

_TEXT_STEP_NAMES = ("markup", "entities", "unicode", "spoiler_label", "mask")
_SENTIMENTS: dict[str, Sentiment] = {
    **dict.fromkeys(("positive", "olumlu"), "positive"),
    **dict.fromkeys(("negative", "olumsuz"), "negative"),
    **dict.fromkeys(("neutral", "mixed", "notr", "karisik"), "neutral"),
}


def prepare_texts(reviews: Sequence[InputReview]) -> list[str]:
    """Each review's title and text, without markup. Personal data is masked, since reports quote these texts."""
    texts = pl.Series(["\n".join(filter(None, (review.title, review.text))) for review in reviews], dtype=pl.String)
    texts = remove_delimiters(texts)
    for name in _TEXT_STEP_NAMES:
        texts = TEXT_STEPS[name].transform(texts)
    return texts.to_list()


def read_examples(path: Path, names: Sequence[str], on_event: Listener) -> tuple[list[str], list[Example]]:
    """Returns the topics, which are those of the file if `names` is empty, and the examples of them."""
    with closing(iter_file_rows(path, {})) as stream:
        rows = list(islice(stream, MAX_EXAMPLE_COUNT + 1))
    if len(rows) > MAX_EXAMPLE_COUNT:
        raise DerlemError(f"{path} has more than {MAX_EXAMPLE_COUNT:,} examples, which is the limit")
    reviews = []
    labels = []
    for location, row in rows:
        if isinstance(row, Exception):
            raise DerlemError(f"{location}: {row}")
        reviews.append(_parse_review(row, location))
        labels.append(_parse_topics(row.get("topics"), location))
    file_names = validate_names(list(dict.fromkeys(name for topics in labels for name in topics)))
    if not file_names:
        raise DerlemError(f'no row of {path} has a topic: it needs a column `topics`, such as {{"price": "negative"}}')

    names_by_key = {_get_key(name): name for name in names or file_names}
    if unknown_names := [name for name in file_names if _get_key(name) not in names_by_key]:
        if len(unknown_names) == len(file_names):
            raise DerlemError(f"{path} has none of the given topics; it has {', '.join(file_names)}")
        on_event(Note(f"{path} also has topics that were not given, which are ignored: {', '.join(unknown_names)}"))
    file_keys = set(map(_get_key, file_names))
    if missing_names := [name for key, name in names_by_key.items() if key not in file_keys]:
        on_event(Note(f"{path} has no example of these topics, so only their names count: {', '.join(missing_names)}"))
    examples = []
    for text, topics in zip(prepare_texts(reviews), labels, strict=True):
        sentiments = {_get_key(name): sentiment for name, sentiment in topics.items()}
        examples.append(
            Example(text, {name: sentiments[key] for key, name in names_by_key.items() if key in sentiments})
        )
    return list(names_by_key.values()), examples


def _get_key(name: str) -> str:
    return fold_text(" ".join(name.split()))


def _parse_review(row: dict[str, Any], location: str) -> InputReview:
    """In an annotated export, `original_text` is the text that was annotated."""
    columns = {normalize_name(column): column for column in row}
    text_names = (normalize_name("original_text"), *load_vocabulary().standard_names["text"])
    text_columns = [columns[name] for name in text_names if name in columns]
    if not text_columns and "title" not in row:
        raise DerlemError(f"{location}: an example needs a column `text`")
    try:
        text = parse_text(row[text_columns[0]], "text") if text_columns else ""
        return InputReview(id=location, title=parse_text(row.get("title"), "title"), text=text)
    except BadRow as error:
        raise DerlemError(f"{location}: {error}") from None


def _parse_topics(value: Any, location: str) -> dict[str, Sentiment]:
    """`value` is a mapping, or its JSON. A null sentiment, which Parquet has for an absent topic, is omitted."""
    try:
        topics = json.loads(value) if isinstance(value, str) and value.strip() else value or {}
    except ValueError:
        topics = None
    if not isinstance(topics, dict):
        raise DerlemError(f'{location}: `topics` is {value!r:.60}, and must be such as {{"price": "negative"}}')
    sentiments = {}
    for name, sentiment in topics.items():
        if sentiment is None:
            continue
        if (key := fold_text(str(sentiment).strip())) not in _SENTIMENTS:
            raise DerlemError(f"{location}: {name!r} is {sentiment!r:.60}, and must be positive, negative or neutral")
        sentiments[name] = _SENTIMENTS[key]
    return sentiments
