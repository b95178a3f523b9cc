"""What follows training: calibrates the length, generates the test reviews, and scores them beside the baselines."""

import math
import random
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from torch import Tensor

from derlem_core.counts import format_count
from derlem_core.events import Listener, Note, ignore_event
from training.arrays import Arrays, save_arrays
from training.engine.trainer import compute_mean_loss
from training.exports import Review, Splits
from training.generation.data.attributes import UNKNOWN, USER
from training.generation.decoding.constraints import Control
from training.generation.evaluation import control_metrics
from training.generation.evaluation.metrics import compute_bleu
from training.generation.evaluation.naturalness import measure_naturalness
from training.generation.evaluation.report import write_report
from training.generation.evaluation.text_scores import SHUFFLED_VIEW, score_views
from training.generation.evaluation.workers import Workers
from training.generation.generator import Generator
from training.generation.models.phrase_family import PhraseFamily
from training.generation.models.words import WordFamily
from training.runs import CALIBRATION, CAPITALIZATION, DISCRIMINATOR, TEST

_CALIBRATION_SIZE = 500  # validation reviews
_CALIBRATION_PASSES = 2
_CALIBRATION_TOLERANCE = 0.12  # one pass corrects a smaller error well enough
_CALIBRATION_EXPONENT = 1.2  # texts grow more slowly than their plans, since the model still chooses where to end
# Under a deadline: the size of the first timed chunk, and the shares of the remaining time that the stages may take.
_FIRST_CHUNK_SIZE = 32
_CALIBRATION_TIME_SHARE = 0.07
_GENERATION_TIME_SHARE = 0.5
_CONTROL_TIME_FACTOR = 2  # of a test review's time: guidance and retries take longer
# Rough costs, for estimates: of a decoded token relative to a trained one, and of scoring and fitting per review.
_DECODING_COST = 0.7
_SCORING_SECONDS_PER_REVIEW = 0.0007
_SENTENCE_CANDIDATE_COST = 0.4  # relative to a whole text, since most are pruned early


def estimate_evaluation_seconds(generator: Generator, splits: Splits, seconds_per_trained_review: float) -> float:
    config = generator.config
    candidates = {"greedy": 1, "sample": 1, "sentences": _SENTENCE_CANDIDATE_COST * config.candidates + 1}.get(
        config.decoding, config.candidates
    )
    further_count = min(_CALIBRATION_SIZE, len(splits.validation)) + control_metrics.count_texts(generator, splits)
    decoded_count = (len(splits.test) + further_count) * candidates + len(splits.test)
    scoring_seconds = _SCORING_SECONDS_PER_REVIEW * (len(splits.train) + len(splits.test))
    return _DECODING_COST * decoded_count * seconds_per_trained_review + scoring_seconds


def finish_run(
    generator: Generator, splits: Splits, workers: Workers, on_event: Listener, deadline: float = math.inf
) -> None:
    """To end by `deadline`, in `time.monotonic` seconds, it scores a random sample of the test split if it must."""
    run, family = generator.run, generator.family
    run.write_json(CAPITALIZATION, workers.capitalization.result())
    if workers.discriminator_weights:
        save_arrays(run, {"weights": workers.discriminator_weights.result()}, DISCRIMINATOR)
    if isinstance(family, PhraseFamily):
        calibrate_length(generator, family, splits.validation, deadline)
        run.write_json(CALIBRATION, {"plan_scale": family.length_scale})

    on_event(Note(f"Generating and scoring {format_count(len(splits.test), 'test review')}"))
    test_ids = generator.attributes.encode(splits.test)
    start = time.monotonic()
    generation_deadline = _split_deadline(deadline, _GENERATION_TIME_SHARE)
    generated = _write_until(generator, test_ids, generation_deadline, generator.control, on_event)
    seconds_per_text = (time.monotonic() - start) / len(generated)
    control_seconds = _CONTROL_TIME_FACTOR * seconds_per_text * control_metrics.count_texts(generator, splits)
    test = [splits.test[row] for row in generated]
    texts = family.to_export_tokens(list(generated.values()))
    metrics = _measure_texts(generator, splits, test, texts, workers, deadline - control_seconds, on_event) | {
        "test_reviews": len(test),
        "unscored_test_reviews": len(splits.test) - len(test),
        "vocabulary": len(family.vocabulary),
    }
    rows = (
        {"review_id": review.review_id, "reference": review.text, "generated": text, "machine_generated": True}
        for review, text in zip(test, texts, strict=True)
    )
    run.write_json_lines(TEST, rows)
    write_report(generator, metrics, test, texts)
    run.finish(metrics)


def _split_deadline(deadline: float, share: float) -> float:
    now = time.monotonic()
    return now + share * (deadline - now)


def _write_until(
    generator: Generator, ids: Tensor, deadline: float, control: Control, on_event: Listener = ignore_event
) -> dict[int, str]:
    """Texts by row, in order: of all rows, or of as many random ones as `deadline` allows."""
    if deadline == math.inf:
        return dict(enumerate(generator.write_texts(ids, control=control, on_event=on_event)))
    rows = random.Random(0).sample(range(len(ids)), len(ids))
    texts: dict[int, str] = {}
    chunk_size = _FIRST_CHUNK_SIZE
    while chunk := rows[len(texts) : len(texts) + chunk_size]:
        start = time.monotonic()
        texts |= zip(chunk, generator.write_texts(ids[chunk], control=control, on_event=on_event), strict=True)
        end = time.monotonic()
        affordable = int(len(chunk) * (deadline - end) / (end - start))
        chunk_size = min(8 * chunk_size, affordable) if affordable >= _FIRST_CHUNK_SIZE else 0
    return dict(sorted(texts.items()))


def calibrate_length(
    generator: Generator, family: PhraseFamily, validation: Sequence[Review], deadline: float = math.inf
) -> None:
    """Scales the planned lengths, so that texts for the validation reviews have the mean length of real reviews.

    That mean includes the training reviews: that of 2,000 validation reviews has a standard error of 2%.
    """
    ids = generator.attributes.encode(validation)
    reviews = [*family.corpus.reviews, *validation]
    expected_words = len(validation) * sum(len(review.text.split()) for review in reviews) / len(reviews)
    control = replace(generator.control, tries=1)  # a retry takes time, and gives a text of the same planned length
    family.length_scale = 1.0
    sample = slice(None, None, len(ids) // _CALIBRATION_SIZE + 1)
    for _ in range(_CALIBRATION_PASSES):
        planned = family.get_planned_lengths(family.build_conditions(ids))
        texts = _write_until(generator, ids[sample], _split_deadline(deadline, _CALIBRATION_TIME_SHARE), control)
        words_per_token = sum(len(text.split()) for text in texts.values()) / int(planned[sample][list(texts)].sum())
        correction = expected_words / (words_per_token * int(planned.sum()) or 1)
        family.length_scale = round(min(max(family.length_scale * correction**_CALIBRATION_EXPONENT, 0.5), 2.5), 3)
        if abs(correction - 1) < _CALIBRATION_TOLERANCE:
            break


def _measure_control(
    generator: Generator, splits: Splits, judge: Future[Arrays | None], latest_start: float, on_event: Listener
) -> list[dict[str, Any]]:
    """Empty without a judge, or after `latest_start`."""
    if latest_start < math.inf and not (judge.done() and time.monotonic() < latest_start):
        return []
    if (model := judge.result()) is None:
        return []
    on_event(Note("Judging texts generated for the lowest and the highest rating"))
    return control_metrics.measure_control(generator, splits, model)


def _measure_texts(
    generator: Generator,
    splits: Splits,
    test: Sequence[Review],
    texts: list[str],
    workers: Workers,
    latest_control_start: float,
    on_event: Listener,
) -> dict[str, Any]:
    """`test` has the reviews that `texts` are for. The workers score the texts while the model is measured."""
    family, seed = generator.family, generator.config.seed
    references = [review.text for review in test]
    ids = generator.attributes.encode(test)
    is_known = ids[:, USER] != UNKNOWN
    masks = {"known_users": is_known, "unknown_users": ~is_known}
    groups = {name: mask.nonzero()[:, 0].tolist() for name, mask in masks.items() if mask.any()}
    permutation = random.Random(seed).sample(range(len(test)), len(test))
    scores = workers.executor.submit(score_views, splits.train, test, texts, groups, permutation, seed)
    naturalness = workers.executor.submit(
        measure_naturalness, texts, references, [review.text for review in splits.train]
    )

    references_by_view = {name: [references[row] for row in rows] for name, rows in groups.items()}
    bits = {name: _compute_bits(generator, references_by_view[name], ids[rows]) for name, rows in groups.items()}
    shuffled_bits = _compute_bits(generator, references, ids[permutation])
    total_bits = None if shuffled_bits is None else sum(filter(None, bits.values()))
    further_views = {}
    if isinstance(family, WordFamily):
        masked_references = list(map(family.vocabulary.decode, family.vocabulary.encode(references)))
        with_unknown_words = generator.write_texts(ids, replace(generator.decoding, allows_unknown_words=True))
        further_views["thesis_scoring"] = compute_bleu(with_unknown_words, masked_references)
    control = _measure_control(generator, splits, workers.judge, latest_control_start, on_event)

    metrics = scores.result()
    for name, group_bits in bits.items():
        metrics["views"][name] |= _summarize_bits(group_bits, references_by_view[name])
    metrics["views"][SHUFFLED_VIEW] |= _summarize_bits(shuffled_bits, references)
    metrics["views"] |= further_views
    return metrics | _summarize_bits(total_bits, references) | {"naturalness": naturalness.result(), "control": control}


def _summarize_bits(bits: float | None, references: Sequence[str]) -> dict[str, Any]:
    byte_count = sum(len(reference.encode()) for reference in references) or 1
    return {"bits_per_byte": None if bits is None else round(bits / byte_count, 4), "reviews": len(references)}


def _compute_bits(generator: Generator, texts: list[str], ids: Tensor) -> float | None:
    """The model's code length of `texts`."""
    if not isinstance(family := generator.family, PhraseFamily):
        return None  # the others pay nothing to spell an unknown word, give only a bound, or read other text
    examples = family.build_examples(texts, ids)
    loss = compute_mean_loss(generator.model, examples, generator.config, generator.device)
    return loss * len(examples.tokens) / math.log(2)
