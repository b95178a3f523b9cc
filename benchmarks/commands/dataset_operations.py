"""The operations on exports, and those that annotate reviews with topics."""

import shlex

from benchmarks.commands.operation import Operation, format_overrides
from benchmarks.commands.workspace import ALL_ITEMS, CRAWLED_SOURCE, SOURCE, TOPICS, Workspace
from tests.hub_server import REPO

_TOPIC_OPTIONS = shlex.join(f"--topic={topic}" for topic in TOPICS)


def _build_export_operation(version: str) -> Operation:
    return Operation(
        f"export {version} --source {SOURCE} {format_overrides(ALL_ITEMS)} --out {{new_export_path}}",
        lambda project, new_export_path: project.export_dataset(
            version, SOURCE, overrides=ALL_ITEMS, out=new_export_path
        ),
        note=version,
    )


DATASET_OPERATIONS = [
    *map(_build_export_operation, ("v2.2", "v3.0")),
    Operation(
        "diff {other_dataset} {dataset}",
        lambda project, other_dataset, dataset: project.summarize_differences(other_dataset, dataset),
    ),
    Operation(
        "diff {other_dataset} {dataset} --rows",
        lambda project, other_dataset, dataset: project.compare_datasets(other_dataset, dataset, with_texts=True),
        note="with texts",
    ),
    Operation("exports list", lambda project: project.list_datasets()),
    Operation("exports verify {dataset}", lambda project, dataset: project.verify_datasets(dataset)),
    Operation("exports audit {dataset}", lambda project, dataset: project.audit_dataset(dataset)),
    Operation(
        "exports audit {dataset} --rejects", lambda project, dataset: project.iter_rejects(dataset), note="rejects"
    ),
    Operation(call=lambda project, dataset: project.read_rejects(dataset)),
    Operation(
        f"exports rebuild {{links_dataset}} --source {CRAWLED_SOURCE} --out {{new_export_path}}",
        lambda project, links_dataset, new_export_path: project.rebuild_dataset(
            links_dataset, CRAWLED_SOURCE, out=new_export_path
        ),
    ),
    Operation(
        f"exports publish {{dataset}} --repo {REPO} --endpoint {{new_hub_url}} --license mit --yes",
        lambda project, dataset, new_hub_url: project.publish_dataset(
            dataset, REPO, endpoint=new_hub_url, license="mit"
        ),
    ),
    Operation("exports published", lambda project: project.list_publications()),
    Operation("exports remove {new_dataset}", lambda project, new_dataset: project.remove_dataset(new_dataset)),
    Operation("typos {dataset}", lambda project, dataset: project.suggest_typos(dataset)),
    Operation(call=lambda project, dataset: project.open_dataset("v2.2", SOURCE)),
    Operation(call=lambda project, dataset: project.get_dataset(dataset.name)),
    Operation(call=lambda project: project.list_versions(), has_input=False),
    Operation(call=lambda dataset: dataset.load_splits()),
    Operation(call=lambda dataset: dataset.list_files()),
    Operation(call=lambda dataset: dataset.find_generated_card()),
    Operation(call=lambda dataset: dataset.check_has_text()),
    Operation(call=lambda dataset: dataset.to_dict()),
]

TOPIC_OPERATIONS = [
    Operation(
        f"annotate {{sample_dataset}} {_TOPIC_OPTIONS}",
        lambda project, sample_dataset: project.iter_annotations(sample_dataset, topics=TOPICS),
        note="sample",
        prepare=Workspace.clear_cache,
        is_slow=True,
    ),
    Operation(
        f"annotate {{sample_dataset}} {_TOPIC_OPTIONS} --copy --out {{new_export_path}}",
        lambda project, sample_dataset, new_export_path: project.annotate_dataset(
            sample_dataset, topics=TOPICS, out=new_export_path
        ),
        note="sample, cached",
        prepare=Workspace.fill_annotation_cache,
    ),
    Operation(
        call=lambda project, sample_dataset: project.annotate_reviews(sample_dataset, topics=TOPICS),
        note="sample, cached",
        prepare=Workspace.fill_annotation_cache,
    ),
    Operation(
        call=lambda project, sample_dataset, new_path: project.write_annotations(
            sample_dataset, topics=TOPICS, out=new_path.with_suffix(".parquet")
        ),
        note="sample, cached",
        prepare=Workspace.fill_annotation_cache,
    ),
    Operation(
        f"topics {{sample_dataset}} {_TOPIC_OPTIONS}",
        lambda project, sample_dataset: project.summarize_topics(sample_dataset, topics=TOPICS),
        note="sample, cached",
        prepare=Workspace.fill_annotation_cache,
    ),
    Operation(call=lambda topic_report: topic_report.render_html()),
    Operation(call=lambda topic_report: topic_report.render_month_charts(topic_report.topics[0])),
    Operation(call=lambda topic_report: topic_report.format_topic_rows()),
    Operation(call=lambda topic_report: topic_report.format_group_rows()),
    Operation(call=lambda topic_report: topic_report.to_dict()),
]
