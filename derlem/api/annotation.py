"""Runs one annotation: opens the input, obtains the topics and their model, and streams labelled batches."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from derlem.api.base import ProjectBase
from derlem.api.review_inputs import InputReview, ReviewInput, open_input
from derlem.api.run import Run
from derlem.api.topic_examples import prepare_texts, read_examples
from derlem.api.topics import TopicOptions
from derlem_core.errors import DerlemError
from derlem_core.events import Listener, Note, Step
from training import runs
from training.topics.annotator import FIT_CHARACTER_COUNT, Annotator, TopicLabel, validate_names
from training.topics.cache import CachedEncoder, open_cache
from training.topics.discovery import DISCOVERY_CHARACTER_COUNT, propose_topics
from training.topics.encoder import DEFAULT_ENCODER, PretrainedEncoder
from training.topics.model import Example
from training.topics.sample import draw_sample
from training.topics.terms import detect_language

CACHE_FILENAME = "topics.sqlite"  # in `Settings.cache`, which an erasure deletes
_BATCH_SIZE = 1000
_BATCH_CHARACTER_COUNT = 500_000
_REVIEW_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("id", "item", "item_title"), pl.String),
    **dict.fromkeys(("rating", "rating_max"), pl.Float64),
    "date": pl.Date,
    **dict.fromkeys(("title", "text", "extra"), pl.String),
}


@dataclass(frozen=True)
class AnnotatedReview:
    review: InputReview
    prepared_text: str
    labels: dict[str, TopicLabel]
    predicted_rating: float | None


@dataclass(frozen=True)
class Annotation:
    input: ReviewInput
    language: str
    review_count: int
    annotator: Annotator
    encoder_name: str
    example_count: int
    has_proposed_topics: bool
    rating_run: Run | None
    on_event: Listener

    def iter_batches(self) -> Generator[list[AnnotatedReview]]:
        done_count = 0
        self.on_event(Step("Annotating", 0, self.review_count))
        for reviews, texts in _iter_prepared_batches(self.input):
            labels = self.annotator.annotate(texts, [review.polarity for review in reviews])
            yield list(map(AnnotatedReview, reviews, texts, labels, self._predict_ratings(reviews)))
            done_count += len(reviews)
            self.on_event(Step("Annotating", done_count, self.review_count))

    def build_row(self, annotated: AnnotatedReview) -> dict[str, Any]:
        """The review's fields that have a value, and the added ones."""
        values = {name: getattr(annotated.review, name) for name in _REVIEW_SCHEMA}
        row = {name: value for name, value in values.items() if value is not None}
        if self.rating_run:
            row["predicted_rating"] = annotated.predicted_rating
        return row | {"topics": {name: label.sentiment for name, label in annotated.labels.items()}}

    def build_frame(self, batch: list[AnnotatedReview]) -> pl.DataFrame:
        """`topics` is a struct with a nullable field for each topic, and `extra` is JSON."""
        rows = list(map(self.build_row, batch))
        for row in rows:
            row["topics"] = dict.fromkeys(self.annotator.names) | row["topics"]
            if "extra" in row:
                row["extra"] = json.dumps(row["extra"], ensure_ascii=False, default=str)
        schema = _REVIEW_SCHEMA | ({"predicted_rating": pl.Float64} if self.rating_run else {})
        return pl.DataFrame(rows, schema=schema | {"topics": pl.Struct(dict.fromkeys(self.annotator.names, pl.String))})

    def _predict_ratings(self, reviews: list[InputReview]) -> list[float | None]:
        if not self.rating_run:
            return [None] * len(reviews)
        predictions = self.rating_run.predict_ratings([review.text for review in reviews])
        return [
            prediction.predicted_rating if review.text.strip() else None
            for review, prediction in zip(reviews, predictions, strict=True)
        ]


@contextmanager
def open_annotation(
    project: ProjectBase, options: TopicOptions, rating_model: str | None = None
) -> Iterator[Annotation]:
    """Checks every option before it loads the encoder."""
    names = validate_names(options.topics)
    rating_run = None if rating_model is None else _open_rating_run(project, rating_model)
    with project.report_progress() as on_event:
        file_options = options.model_dump(include={"rating_max", "mapping", "date_order"})
        review_input = open_input(
            project, options.input, options.source, on_event, language=options.lang, **file_options
        )
        examples: list[Example] = []
        if options.examples:
            names, examples = read_examples(Path(options.examples).expanduser(), names, on_event)

        on_event(Step("Sampling", 0, 0))
        texts = (
            (text, review.polarity)
            for reviews, prepared_texts in _iter_prepared_batches(review_input)
            for review, text in zip(reviews, prepared_texts, strict=True)
        )
        sample = draw_sample(texts, FIT_CHARACTER_COUNT if names else DISCOVERY_CHARACTER_COUNT)
        if not sample.corpus_size:
            raise DerlemError(f"{review_input.name} has no reviews")
        language = options.lang or review_input.language or detect_language(sample.get_prefix(FIT_CHARACTER_COUNT))
        encoder_name = options.encoder or DEFAULT_ENCODER
        encoder = PretrainedEncoder(encoder_name)
        with open_cache(project.settings.cache / CACHE_FILENAME) as cache:
            on_event(Step("Learning the topics", 0, 0))
            has_proposed_topics = not names
            if has_proposed_topics:
                names = propose_topics(sample, language, CachedEncoder(encoder, cache), options.count)
                if not names:
                    raise DerlemError(f"{review_input.name} has too little text to propose topics: give --topic NAME")
                on_event(Note(f"Proposed topics: {', '.join(names)}"))
            annotator = Annotator(
                names,
                sample,
                corpus_name=review_input.key,
                language=language,
                encoder=encoder,
                cache=cache,
                examples=examples,
            )
            yield Annotation(
                input=review_input,
                language=language,
                review_count=sample.corpus_size,
                annotator=annotator,
                encoder_name=encoder_name,
                example_count=len(examples),
                has_proposed_topics=has_proposed_topics,
                rating_run=rating_run,
                on_event=on_event,
            )


def _open_rating_run(project: ProjectBase, reference: str) -> Run:
    run = Run(project, runs.find_run(project.settings.runs, reference))
    if run.kind != "rating":
        raise DerlemError(f"--rating-model {run.name} is a {run.kind} run: train one with `derlem rating train`")
    return run


def _iter_prepared_batches(review_input: ReviewInput) -> Generator[tuple[list[InputReview], list[str]]]:
    """Batches are bounded in characters too, so that long reviews take no more memory than short ones."""
    batch: list[InputReview] = []
    character_count = 0
    with closing(review_input.iter_reviews()) as reviews:
        for review in reviews:
            batch.append(review)
            character_count += len(review.text)
            if len(batch) == _BATCH_SIZE or character_count > _BATCH_CHARACTER_COUNT:
                yield batch, prepare_texts(batch)
                batch = []
                character_count = 0
    if batch:
        yield batch, prepare_texts(batch)
