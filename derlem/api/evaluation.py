"""Scores and compares runs and predictions."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.dataset_lookup import find_export
from derlem.api.datasets import ExportRequest
from derlem.api.display import Table, render_rows
from derlem.api.requests import Operation, Overrides, PathOrName, Reference, References, wrap_single_value
from derlem.api.run import Run
from derlem.api.runs import is_run, record_run
from derlem.api.training import is_distributed, load_config, load_train_function, resolve_start_from, train_and_record
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError
from derlem_core.events import Listener
from training import runs
from training.exports import open_export

if TYPE_CHECKING:
    from training.generation.config import GeneratorConfig
    from training.rating.mismatches import Mismatch

Scores = dict[str, Any]
FormattedTables = dict[str, list[dict[str, str]]]


class Comparison(Table[Scores]):
    """The scores of several systems on the same reviews."""

    def __init__(self, scores: Iterable[Scores], caption: str, format_tables: Callable[[], FormattedTables]) -> None:
        super().__init__(scores)
        self.caption = caption
        self.format_tables = format_tables

    def _repr_html_(self) -> str:
        tables = self.format_tables().items()
        return "".join(render_rows(self.caption if title == "Scores" else title, rows) for title, rows in tables)


def _describe_test_reviews(scores: Scores) -> str:
    synthetic = "synthetic " if scores["synthetic"] else ""
    return f"Scores on {format_count(scores['test_reviews'], f'{synthetic}test review')} of {scores['export']}"


def _describe_shared_reviews(results: Sequence[Scores]) -> str:
    synthetic = "synthetic " if any(result["synthetic"] for result in results) else ""
    reviews = format_count(results[-1]["test_reviews"], f"{synthetic}test review")
    return f"Scores on the {reviews} that the runs share, against the references of {results[-1]['export']}"


class EvaluateRequest(Operation[Run]):
    run: Reference | None = Field(default=None, description="By default, the newest finished run.")
    export: Reference | None = Field(default=None, description="The current location of the run's export.")
    config: Reference | None = Field(default=None, description="Decodes the weights as this config, into a new run.")
    overrides: Overrides = Field(default=[])

    def execute(self, project: ProjectBase) -> Run:
        from training.generation.evaluation import stored_runs

        settings = project.settings
        run = runs.find_run(settings.runs, self.run)
        export_path: Path | None = settings.exports / run.info.export.name
        if self.export:
            export_path = find_export(settings.exports, self.export)
        elif export_path and not export_path.is_dir():
            export_path = None
        with project.report_progress() as on_event:
            if self.config or self.overrides:
                return Run(project, self._decode_into_new_run(project, run, export_path, on_event))
            if run.info.kind != "generator":
                return Run(project, run, Run(project, run).metrics)
            was_unscored = stored_runs.is_unscored(run)
            metrics = stored_runs.evaluate_run(run, export_path, on_event, settings.judge_cache)
        if was_unscored:
            record_run(project, run.path)
        return Run(project, run, metrics)

    def _decode_into_new_run(
        self, project: ProjectBase, run: runs.Run, export_path: Path | None, on_event: Listener
    ) -> runs.Run:
        from training.generation.config import replace_decoding
        from training.generation.evaluation import stored_runs

        def decode(export_path: Path, config: GeneratorConfig, out: Path, on_event: Listener) -> runs.Run:
            return stored_runs.redecode_run(run, config, out, export_path, on_event, project.settings.judge_cache)

        config = replace_decoding(run, self.config, self.overrides)
        export_path = stored_runs.open_run_export(run, export_path).path
        out = runs.create_run_directory(project.settings.runs, run.info.export.name, config.name)
        try:
            return train_and_record(project, decode, export_path, config, out, on_event)
        finally:
            with suppress(OSError):
                out.rmdir()  # succeeds only if it is empty


class ExperimentsRequest(Operation[Comparison]):
    exports: References = Field(default=[], description="Exports of v2.0, v2.1 and v2.2.")
    source: str | None = Field(default=None, description="Without `exports`, this source is exported first.")
    overrides: Overrides = Field(default=[])
    seeds: int = Field(default=1, ge=1, le=100)

    def execute(self, project: ProjectBase) -> Comparison:
        from training.generation.evaluation import experiments

        if self.exports and self.source:
            raise DerlemError("give exports or --source, not both")
        if is_distributed():
            raise DerlemError("experiments run in one process; under torchrun, train each config by itself")
        paths = [find_export(project.settings.exports, reference) for reference in self.exports]
        configs = [
            resolve_start_from(project, config) for config in experiments.load_configs(self.overrides, self.seeds)
        ]
        if not paths:
            sources = [self.source] if self.source else []
            requests = (ExportRequest(version=version, sources=sources) for version in experiments.VERSIONS)
            paths = [request.execute(project).path for request in requests]
        with project.report_progress() as on_event:

            def train(path: Path, config: GeneratorConfig) -> runs.Run:
                return train_and_record(
                    project, load_train_function(project, "generator"), path, config, None, on_event
                )

            results = experiments.run_experiments(paths, configs, project.settings.runs, train, on_event)
        caption = _describe_shared_reviews(results)
        if self.seeds > 1:
            caption += f", as the mean ± the standard deviation of {self.seeds} seeds"
        return Comparison(results, caption, lambda: {"Scores": experiments.build_table(results)})


class RatingComparisonRequest(Operation[Comparison]):
    export: Reference
    source: str | None = None
    models: References = Field(default=[], description="By default, every model but the encoder.")

    def execute(self, project: ProjectBase) -> Comparison:
        from training.rating.config import list_compared_models
        from training.rating.scoring import build_score_rows

        if is_distributed():
            raise DerlemError("only generators train under torchrun; run this command by itself")
        export = open_export(find_export(project.settings.exports, self.export, self.source))
        configs = [
            load_config("rating", name) for name in self.models or list_compared_models(export.manifest.language)
        ]
        train = load_train_function(project, "rating")
        results = []
        with project.report_progress() as on_event:
            for config in configs:
                run = runs.find_last_finished_run(project.settings.runs, export.manifest.name, config)
                results.append((run or train_and_record(project, train, export.path, config, None, on_event)).metrics)
        return Comparison(results, _describe_test_reviews(results[0]), lambda: {"Scores": build_score_rows(results)})


class EvaluationMethods(ProjectBase):
    def evaluate_run(self, run: PathOrName | None = None, **options: Any) -> Run:
        """Scores a run beside the baselines. `options` are fields of `EvaluateRequest`."""
        return self.execute(EvaluateRequest.parse(run=run, **options))

    def compare_runs(self, first: PathOrName, *others: PathOrName) -> Comparison:
        """Scores generators on the test reviews that they share, against the same references."""
        from training.generation.evaluation.stored_runs import compare_runs
        from training.generation.evaluation.tables import format_scores

        results = compare_runs([runs.find_run(self.settings.runs, os.fspath(run)) for run in (first, *others)])
        return Comparison(
            results,
            _describe_shared_reviews(results),
            lambda: {"Scores": [{"Run": scores["run"]} | format_scores(scores) for scores in results]},
        )

    def score_predictions(
        self, dataset: PathOrName, predictions: PathOrName | Iterable[PathOrName], *, source: str | None = None
    ) -> Comparison:
        """Scores files or runs on a dataset's test split, and tests each one's BLEU-4 against that of the first."""
        from training.generation.evaluation.predictions import score_predictions
        from training.generation.evaluation.tables import build_comparison_tables

        names = list(map(os.fspath, wrap_single_value(predictions)))
        if not names:
            raise DerlemError("predictions is empty: give at least one file or run")
        paths = [
            runs.find_run(self.settings.runs, name).path if is_run(self, name) else Path(name).expanduser()
            for name in names
        ]
        results = score_predictions(open_export(find_export(self.settings.exports, dataset, source)), paths)
        results = [scores | {"predictions": name} for scores, name in zip(results, names, strict=True)]
        return Comparison(results, _describe_test_reviews(results[0]), lambda: build_comparison_tables(results))

    def run_experiments(self, **options: Any) -> Comparison:
        """Trains the thesis's eight configs and the default. `options` are fields of `ExperimentsRequest`."""
        return self.execute(ExperimentsRequest.parse(**options))

    def compare_rating_models(self, dataset: PathOrName, **options: Any) -> Comparison:
        """Trains rating models, reusing finished runs. `options` are fields of `RatingComparisonRequest`."""
        return self.execute(RatingComparisonRequest.parse(export=dataset, **options))

    def find_mismatches(
        self, dataset: PathOrName, *, source: str | None = None, confidence: float = 0.95
    ) -> Table[Mismatch]:
        """The train and validation reviews whose rating contradicts their text."""
        from training.rating.mismatches import find_mismatches

        if not 0.5 <= confidence <= 1:
            raise DerlemError(f"confidence must be from 0.5 to 1, not {confidence}")
        export = open_export(find_export(self.settings.exports, dataset, source))
        with self.report_progress() as on_event:
            return Table(find_mismatches(export, confidence, on_event))

    def score_study(self, directory: PathOrName) -> Table[Scores]:
        """Scores the sheets of `Run.write_study`, once raters have filled them in."""
        from derlem.api.human_evaluation import score_sheets

        return Table(score_sheets(Path(directory).expanduser()))
