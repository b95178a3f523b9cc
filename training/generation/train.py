"""Trains a generator on an export, from the vocabulary to the test scores."""

import math
import random
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from derlem_core.counts import format_count
from derlem_core.events import Listener, Note, ignore_event
from training.device_diagnosis import explain_missing_gpu
from training.engine.checkpoints import load_weights
from training.engine.devices import Device
from training.engine.trainer import Probe, Trainer
from training.errors import TrainingError
from training.exports import Export, Review, Splits, open_export
from training.generation.config import GeneratorConfig, PhraseConfig
from training.generation.data.attributes import RATING
from training.generation.data.examples import TextExamples
from training.generation.data.leakage import check_test_leakage
from training.generation.decoding.constraints import Control
from training.generation.evaluation.evaluator import estimate_evaluation_seconds, finish_run
from training.generation.evaluation.metrics import compute_bleu
from training.generation.evaluation.workers import start_workers
from training.generation.generator import Generator
from training.runs import CHECKPOINT, Run, claim_run, open_run

# 17% of the tokens are unknown in 15,000 real Turkish reviews, at the thesis's minimum frequency.
_HIGH_UNKNOWN_SHARE = 0.3
_PROBE_REVIEWS = 300
_GPU_PROBE_INTERVAL = 5  # epochs; on a GPU, a probe takes about as long as one
_MAX_EVALUATION_SHARE = 0.5  # of `minutes`
# Under a time limit, validation uses a sample: all 2,100 Turkish reviews take half a minute on one core.
_VALIDATION_REVIEWS_PER_MINUTE = 100
_MIN_VALIDATION_REVIEWS = 200


def train(
    export_path: Path,
    config: GeneratorConfig,
    out: Path,
    on_event: Listener = ignore_event,
    *,
    cache_directory: Path | None = None,
    start_time: float | None = None,
) -> Run:
    """Writes a whole run to `out`, or resumes the unfinished one there. Under torchrun, rank 0's `out` counts.

    `cache_directory` keeps what later runs on the same export can reuse. `config.minutes` counts from `start_time`,
    in `time.monotonic` seconds, and by default from now.
    """
    deadline = (start_time or time.monotonic()) + (60 * config.minutes or math.inf)
    device = Device(config.precision)
    export = open_export(export_path)
    version = export.manifest.recipe.get("name")
    if config.dataset and config.dataset != version:
        on_event(Note(f"Config {config.name} was meant for dataset {config.dataset}; this export is {version}."))
    splits = export.read_splits()
    if not device.is_main:
        run = open_run(device.broadcast(out))
        trainer, validation = _build_trainer(Generator.load_untrained(run, splits.train), splits, ignore_event)
        trainer.fit(validation, ignore_event)
        return run

    parent = Path(config.start_from).resolve() if isinstance(config, PhraseConfig) and config.start_from else None
    word_count = sum(review.text.count(" ") + 1 for review in splits.train)
    resolved = config.inherit_hidden_size(open_run(parent)) if parent else config
    resolved = resolved.resolve_sizes(word_count, is_gpu=device.is_cuda)
    with claim_run(out, "generator", export, config, resolved_config=resolved, started_from=parent) as run:
        torch.manual_seed(config.seed)
        if (run.path / CHECKPOINT).exists():
            generator = Generator.load_untrained(run, splits.train)
        else:
            if parent:
                check_test_leakage(open_run(parent), run, splits.test)
            generator = Generator.create(run, splits.train, [*splits.validation, *splits.test])
        device.broadcast(run.path)
        try:
            trainer, validation = _build_trainer(generator, splits, on_event)
            training_seconds = _plan_time(generator, trainer, splits, deadline, on_event)
            with start_workers(generator, splits, cache_directory) as workers:
                trainer.fit(validation, on_event, _build_probe(generator, splits.validation), seconds=training_seconds)
                del trainer  # frees the optimizer's and the graphs' memory
                load_weights(run, generator.model)
                finish_run(
                    generator, splits._replace(test=_reread_test(export, splits.test)), workers, on_event, deadline
                )
        except torch.OutOfMemoryError as error:
            remedy = f"Set batch_tokens below {generator.config.batch_tokens}, or fewer candidates."
            raise TrainingError(f"{device} ran out of memory. {remedy}") from error
    return run


def _build_trainer(generator: Generator, splits: Splits, on_event: Listener) -> tuple[Trainer, TextExamples]:
    """The trainer, and the validation examples."""
    config, family, device = generator.config, generator.family, generator.device
    reviews = family.filter_training_reviews(splits.train)
    ids = generator.attributes.encode(reviews)
    examples = family.build_examples(list(map(family.get_target, reviews)), ids, is_training=True)
    if examples.unknown_share > _HIGH_UNKNOWN_SHARE:
        share = f"{examples.unknown_share:.0%}"
        on_event(Note(f"{share} of the training tokens are too rare to learn. Try a lower min_word_frequency."))
    if count := examples.truncated_count:
        longer_reviews = format_count(count, "longer review")
        on_event(Note(f"Training reads only the first {examples.lengths.max()} tokens of {longer_reviews}."))
    if config.rebalance:
        examples.rebalance(ids[:, RATING], config.rebalance)
    size = f"{format_count(len(reviews), 'review')} and a vocabulary of {len(family.vocabulary):,}"
    on_event(Note(f"Training {config.name} on {device} with {size}, into {generator.run.path}"))
    if reason := explain_missing_gpu():
        on_event(Note(f"No GPU is used: {reason}"))
    held_out = splits.validation
    if config.minutes:
        max_count = max(_MIN_VALIDATION_REVIEWS, int(_VALIDATION_REVIEWS_PER_MINUTE * config.minutes))
        held_out = held_out[:: math.ceil(len(held_out) / max_count)]
    validation = family.build_examples(list(map(family.get_target, held_out)), generator.attributes.encode(held_out))
    return Trainer(generator.model, examples, config, device, generator.run), validation


def _plan_time(generator: Generator, trainer: Trainer, splits: Splits, deadline: float, on_event: Listener) -> float:
    """Reports how long the run will take. Returns the seconds that training may take, to leave time for scoring."""
    config, progress = generator.config, trainer.progress
    epoch_seconds = trainer.estimate_epoch_seconds()
    training_seconds = 0 if progress.finished else epoch_seconds * (config.epochs - progress.epoch + 1)
    evaluation_seconds = estimate_evaluation_seconds(generator, splits, epoch_seconds / len(splits.train))
    remaining_seconds = deadline - time.monotonic()
    allowed_seconds = remaining_seconds - min(1.5 * evaluation_seconds, _MAX_EVALUATION_SHARE * remaining_seconds)
    estimate = (
        f"about {_format_duration(training_seconds)} to train and {_format_duration(evaluation_seconds)} to score"
    )
    if training_seconds > allowed_seconds:
        on_event(Note(f"A full run would take {estimate}. It is cut to minutes={config.minutes:g}."))
    else:
        on_event(Note(f"It will take {estimate}."))
    return allowed_seconds


def _format_duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def _build_probe(generator: Generator, validation: Sequence[Review]) -> Probe:
    """BLEU of one text for each of a few validation reviews."""
    family, device = generator.family, generator.device
    count = min(_PROBE_REVIEWS, family.max_batch_rows[device.torch_device.type], len(validation))
    reviews = random.Random(generator.config.seed).sample(validation, count)
    decoding = replace(generator.decoding, method="sample" if generator.decoding.is_random else "greedy")

    def probe(model: nn.Module, epoch: int) -> dict[str, float]:
        if device.is_cuda and (epoch - 1) % _GPU_PROBE_INTERVAL:
            return {}
        texts = generator.write_texts(generator.attributes.encode(reviews), decoding, Control(), model=model)
        scores = compute_bleu(family.to_export_tokens(texts), [review.text for review in reviews])
        return {key: scores[key] for key in ("bleu1", "bleu4")}

    return probe


def _reread_test(export: Export, test: Sequence[Review]) -> Sequence[Review]:
    """An author may have been erased from the export while the model trained."""
    with suppress(TrainingError):
        if open_export(export.path).manifest.name == export.manifest.name:
            return export.read_split("test")
    return test
