"""The thesis's eight experiments and the default, as one resumable job with one table."""

import statistics
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from derlem_core.events import Listener, Note
from training import runs
from training.errors import TrainingError
from training.exports import open_export
from training.generation.config import GeneratorConfig, load_config
from training.generation.evaluation.stored_runs import compare_runs
from training.generation.evaluation.tables import format_scores
from training.runs import Run

CONFIG_NAMES = (*(f"thesis-{number}" for number in range(1, 9)), "default")
VERSIONS = ("v2.0", "v2.1", "v2.2")
_SCORE_COLUMNS = ("BLEU-1", "BLEU-4", "chrF", "Length", "Distinct %")


def load_configs(overrides: Sequence[str], seed_count: int = 1) -> list[GeneratorConfig]:
    """Each config with `seed_count` consecutive seeds. An override applies to the configs that have its key."""
    keys = {name: type(load_config(name)).model_fields for name in CONFIG_NAMES}
    for override in overrides:
        if not any(_get_key(override) in config_keys for config_keys in keys.values()):
            load_config("default", [override])  # raises the error that names the nearest key
    configs = []
    for name in CONFIG_NAMES:
        applicable = [override for override in overrides if _get_key(override) in keys[name]]
        first_seed = load_config(name, applicable).seed
        configs += [load_config(name, [*applicable, f"seed={first_seed + index}"]) for index in range(seed_count)]
    return configs


def _get_key(override: str) -> str:
    return override.partition("=")[0].strip()


def run_experiments(
    exports: Sequence[Path],
    configs: Sequence[GeneratorConfig],
    runs_directory: Path,
    train: Callable[[Path, GeneratorConfig], Run],
    on_event: Listener,
) -> list[dict[str, Any]]:
    """Each config trains on the version that it was meant for, else on the last export. Finished runs are reused."""
    manifests = {path: open_export(path).manifest for path in exports}
    by_version = {manifest.recipe.get("name"): path for path, manifest in manifests.items()}
    if len(by_version) < len(manifests):
        raise TrainingError("Give at most one export of each version.")
    finished_runs = []
    for number, config in enumerate(configs, 1):
        export = by_version.get(config.dataset or VERSIONS[-1], exports[-1])
        run = runs.find_last_finished_run(runs_directory, manifests[export].name, config)
        status = ", already done" if run else ""
        on_event(Note(f"Experiment {number} of {len(configs)}: {config.name}, seed {config.seed}{status}"))
        finished_runs.append(run or train(export, config))
    results = zip(finished_runs, configs, compare_runs(finished_runs), strict=True)
    return [_describe_run(run) | {"seed": config.seed} | scores for run, config, scores in results]


def _describe_run(run: Run) -> dict[str, Any]:
    history = run.read_json_lines(runs.EPOCHS)
    return {
        "version": run.info.export.recipe.get("name"),
        "thesis_scoring": run.metrics["views"].get("thesis_scoring"),
        "vocabulary": run.metrics["vocabulary"],
        "best_epoch": max(epoch["number"] for epoch in history if epoch["best"]),
        "minutes": round(sum(epoch["seconds"] for epoch in history) / 60, 1),
    }


def build_table(results: Sequence[dict[str, Any]]) -> list[dict[str, str]]:
    """A row per config. With several seeds, a score is their mean ± their sample standard deviation."""
    rows = []
    for config, group in groupby(results, lambda result: result["config"]):
        seeds = list(group)
        scores = format_scores(_average_scores(seeds))
        thesis_scores = format_scores(_average_scores([result["thesis_scoring"] or {} for result in seeds]))
        rows.append(
            {"Config": config, "Dataset": seeds[0]["version"], "Vocabulary": f"{seeds[0]['vocabulary']:,}"}
            | {"Best epoch": ", ".join(str(result["best_epoch"]) for result in seeds)}
            | {"Minutes": f"{statistics.mean(result['minutes'] for result in seeds):.1f}"}
            | {label: scores[label] for label in _SCORE_COLUMNS}
            | {f"{label}, <unk> matching": thesis_scores[label] for label in ("BLEU-1", "BLEU-4")}
        )
    return rows


def _average_scores(seeds: Sequence[dict[str, Any]]) -> dict[str, Any]:
    if len(seeds) == 1:
        return seeds[0]
    averages: dict[str, Any] = {}
    for key in (key for key, value in seeds[0].items() if isinstance(value, int | float)):
        values = [scores[key] for scores in seeds]
        mean, deviation = statistics.mean(values), statistics.stdev(values)
        averages |= {key: mean, f"{key}_interval": [mean - deviation, mean + deviation]}
    return averages
