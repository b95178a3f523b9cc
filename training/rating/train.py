"""Trains a rating model on an export, and scores it on the test split."""

import time
from dataclasses import asdict
from pathlib import Path

from derlem_core.counts import format_count
from derlem_core.events import Listener, Note, ignore_event
from training.arrays import save_arrays
from training.exports import open_export
from training.rating import scoring
from training.rating.config import EncoderConfig, ForestConfig, LinearConfig, LstmConfig, RatingConfig
from training.rating.labels import LabeledReviews
from training.rating.models import forest, linear, stacked
from training.rating.predictor import LABELS_FILENAME, SCALE_FILENAME, Predictor, build_predictions
from training.reporting.html_report import write_report
from training.runs import TEST, Run, claim_run


def train(export_path: Path, config: RatingConfig, out: Path, on_event: Listener = ignore_event) -> Run:
    """Writes a complete run to the directory `out`."""
    start_time = time.perf_counter()
    export = open_export(export_path)
    uses_original_text = isinstance(config, EncoderConfig)
    train_split = LabeledReviews.read_train_split(export, label_order=config.labels, as_written=uses_original_text)
    validation_split = train_split.read_held_out_split(export, "validation", as_written=uses_original_text)
    export.list_split_files("test")  # raises before training if the split is empty or damaged
    with claim_run(out, "rating", export, config) as run:
        on_event(
            Note(f"Training {config.name} on {format_count(len(train_split.reviews), 'rated review')}, into {run.path}")
        )
        run.write_json(SCALE_FILENAME, [train_split.ratings.min(), train_split.rating_max])
        if label_scale := train_split.label_scale:
            mapping = ", ".join(f"{label} is {rating:g}" for label, rating in label_scale.ratings.items())
            on_event(Note(f"The labels stand for ratings out of {train_split.rating_max:g}: {mapping}"))
            run.write_json(LABELS_FILENAME, label_scale.ratings)
        _fit_and_save_model(config, train_split, validation_split, run, on_event)

        test_split = train_split.read_held_out_split(export, "test", as_written=uses_original_text)
        predicted = Predictor(run).predict_cleaned_texts([review.raw_text for review in test_split.reviews])
        predictions = build_predictions(predicted, label_scale)
        pairs = zip(test_split.reviews, predictions, strict=True)
        run.write_json_lines(
            TEST, ({"review_id": review.review_id} | asdict(prediction) for review, prediction in pairs)
        )
        metrics = scoring.compute_metrics(test_split, predicted) | {
            "majority_class": scoring.score_majority_class(train_split, test_split),
            "config": config.name,
            "seconds": round(time.perf_counter() - start_time, 1),
        }
        if label_scale:
            predicted_levels = label_scale.get_ratings(prediction.predicted_label for prediction in predictions)
            metrics["label_accuracy"] = round(100 * float((test_split.ratings == predicted_levels).mean()), 4)
            metrics["labels"] = label_scale.ratings
        write_report(run, scoring.build_score_tables(metrics))
        run.finish(metrics)
    return run


def _fit_and_save_model(
    config: RatingConfig, train_split: LabeledReviews, validation_split: LabeledReviews, run: Run, on_event: Listener
) -> None:
    if isinstance(config, LstmConfig | EncoderConfig):
        from training.rating.models import networks  # only these models need torch

        networks.fit_model(config, train_split, validation_split, run, on_event)
    elif isinstance(config, LinearConfig):
        save_arrays(run, linear.fit_model(config, train_split, validation_split))
    elif isinstance(config, ForestConfig):
        save_arrays(run, forest.fit_model(config, train_split, validation_split))
    else:
        model, _ = stacked.fit_model(train_split, validation_split, config.seed, on_event)
        save_arrays(run, model)
