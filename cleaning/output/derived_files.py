"""Writes the files that derive from an export's tables and manifest. An erasure writes them again."""

import json
from pathlib import Path

from cleaning.audit.findings import list_findings
from cleaning.audit.results import read_audit
from cleaning.output import croissant, dataset_card, directory, formats, parquet, report
from cleaning.output.publisher_files import CARD_FILENAME, CROISSANT_FILENAME
from cleaning.output.rendering import render_template
from cleaning.pipeline.executors import WorkerPool
from derlem_core.manifest import Manifest, write_manifest


def write_derived_files(export_directory: Path, manifest: Manifest, pool: WorkerPool) -> None:
    """Writes the card, Croissant, the report and the extra formats, then the manifest with their checksums added."""
    columns = parquet.describe_columns(export_directory, manifest)
    audit = read_audit(export_directory)
    findings = list_findings(audit)
    has_report = parquet.EXAMPLES_FILENAME in manifest.files  # neither links nor a published copy have excerpts
    metadata = croissant.build_metadata(manifest, columns)
    documents = {
        CARD_FILENAME: dataset_card.render_card(manifest, columns, findings, has_report=has_report),
        CROISSANT_FILENAME: json.dumps(metadata, ensure_ascii=False, indent=1) + "\n",
    }
    if has_report:
        variables = dataset_card.build_template_variables(manifest) | {"audit": audit, "findings": findings}
        variables |= report.analyze_export(export_directory, manifest, pool)
        documents["report.html"] = render_template("report.html.jinja", variables)
    for filename, text in documents.items():
        (export_directory / filename).write_text(text, encoding="utf-8")
    formats.write_formats(export_directory, manifest.formats, pool)
    manifest.files = directory.compute_checksums(export_directory, known_checksums=manifest.files)
    write_manifest(export_directory, manifest)
