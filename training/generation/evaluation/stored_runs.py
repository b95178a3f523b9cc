"""Scores stored runs. Only finishing a stopped run, or decoding its weights again, needs torch and the export."""

import math
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from derlem_core.events import Listener, Note, ignore_event
from training import runs
from training.errors import TrainingError
from training.exports import Export, open_export
from training.generation.config import GeneratorConfig, read_run_config
from training.generation.evaluation.metrics import score_texts
from training.runs import TEST, Run

# What a run with other decoding settings doesn't take over from the run that trained the weights.
_RESULT_FILES = (runs.INFO, runs.CONFIG, runs.CHECKPOINT, runs.CALIBRATION, TEST, runs.METRICS, runs.REPORT)


def is_unscored(run: Run) -> bool:
    """Whether the run has yet to generate its test reviews, as after a kill."""
    return not (run.finished and (run.path / TEST).is_file())


def evaluate_run(
    run: Run, export_path: Path | None = None, on_event: Listener = ignore_event, cache_directory: Path | None = None
) -> dict[str, Any]:
    """The run's metrics, checked against its test.jsonl.

    An unscored run is first finished from its best weights, with the export at `export_path` or where it was during
    training. If test.jsonl has changed since, only the scores that can be recomputed from it are returned.
    """
    read_run_config(run)
    if is_unscored(run):
        export = open_run_export(run, export_path)
        with runs.lock_run(run.path):
            _finish_run(run, export, on_event, cache_directory)
        return run.metrics
    recorded = run.metrics
    texts, references = zip(*read_test_texts(run).values(), strict=True)
    scores = score_texts(texts, references) | {"test_reviews": len(texts)}
    numbers = {key: value for key, value in scores.items() if not isinstance(value, list)}
    if all(math.isclose(value, recorded[key], abs_tol=2e-4) for key, value in numbers.items()):
        return recorded
    on_event(Note(f"{run.path / TEST} has changed since it was scored, so the recorded scores are left out."))
    labels = {key: recorded[key] for key in ("synthetic", "export", "config", "erased_test_reviews") if key in recorded}
    return scores | labels | {"views": {}, "baselines": {}, "control": []}


def redecode_run(
    source: Run,
    config: GeneratorConfig,
    out: Path,
    export_path: Path | None = None,
    on_event: Listener = ignore_event,
    cache_directory: Path | None = None,
) -> Run:
    """A new run with the weights of `source`, scored under `config`, which comes from `replace_decoding`."""
    deadline = time.monotonic() + (60 * config.minutes or math.inf)
    export = open_run_export(source, export_path)
    if not source.finished:
        raise TrainingError(f"Run {source.name} is unfinished. Resume it, or evaluate it alone first.")
    with runs.claim_run(out, "generator", export, config, started_from=source.path) as run:
        ignored = shutil.ignore_patterns(".*", *_RESULT_FILES)
        shutil.copytree(source.path, run.path, ignore=ignored, dirs_exist_ok=True)
        _finish_run(run, export, on_event, cache_directory, deadline)
    return run


def open_run_export(run: Run, path: Path | None) -> Export:
    name = run.info.export.name
    path = path or run.info.export_path
    if not path.is_dir():
        raise TrainingError(f"Scoring run {run.name} needs its export {name}, which is not at {path}. Give --export.")
    export = open_export(path)
    if export.manifest.name != name:
        raise TrainingError(f"Run {run.name} was trained on {name}, but {path} is {export.manifest.name}.")
    return export


def _finish_run(
    run: Run, export: Export, on_event: Listener, cache_directory: Path | None, deadline: float = math.inf
) -> None:
    from training.generation.evaluation.evaluator import finish_run
    from training.generation.evaluation.workers import start_workers
    from training.generation.generator import Generator

    splits = export.read_splits()
    generator = Generator.load(run)
    with start_workers(generator, splits, cache_directory) as workers:
        finish_run(generator, splits, workers, on_event, deadline)


def compare_runs(compared: Sequence[Run]) -> list[dict[str, Any]]:
    """Each run's scores on the test reviews that all share, against the references of the last run."""
    texts_by_run = [read_test_texts(run) for run in compared]
    shared_ids = [key for key in texts_by_run[-1] if all(key in texts for texts in texts_by_run)]
    if not shared_ids:
        raise TrainingError("The runs share no test review. Their exports must come from one source of one store.")
    references = [texts_by_run[-1][key][1] for key in shared_ids]
    return [
        {"run": run.name, "config": run.info.config, "export": run.info.export.name}
        | {"synthetic": run.info.export.synthetic, "test_reviews": len(shared_ids)}
        | score_texts([texts[key][0] for key in shared_ids], references)
        for run, texts in zip(compared, texts_by_run, strict=True)
    ]


def read_test_texts(run: Run) -> dict[str, tuple[str, str]]:
    """The generated text and the reference, by review id."""
    read_run_config(run)
    if is_unscored(run):
        raise TrainingError(f"Run {run.name} is unfinished. Resume it, or evaluate it alone first.")
    with run.report_parse_errors(TEST):
        if not (rows := run.read_json_lines(TEST)):
            raise ValueError("no reviews")
        texts = {row["review_id"]: (row["generated"], row["reference"]) for row in rows}
        if len(texts) < len(rows) or not all(isinstance(text, str) for pair in texts.values() for text in pair):
            raise ValueError("a review_id is repeated, or a text is not a string")
        return texts
