"""Writes the annotated copy of an export, and records it where an erasure finds it."""

from contextlib import closing
from pathlib import Path

from cleaning.output import directory
from cleaning.output.annotated_export import write_annotated_export
from cleaning.output.parquet import list_data_files, read_parquet
from db import catalog
from derlem.api.annotation import Annotation, open_annotation
from derlem.api.base import ProjectBase
from derlem.api.dataset import Dataset
from derlem.api.dataset_lookup import find_export
from derlem.api.topics import AnnotateDatasetRequest
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError
from derlem_core.manifest import MANIFEST_FILENAME, AnnotationRecord, read_manifest


def annotate_dataset(project: ProjectBase, request: AnnotateDatasetRequest) -> Dataset:
    reference = request.input or request.source or ""
    if not reference or Path(reference).expanduser().is_file():
        raise DerlemError("--copy needs an export; for a source or a file, give --out FILE")
    original = Dataset.open(find_export(project.settings.exports, reference, request.input and request.source))
    out = request.out.expanduser().resolve() if request.out else None
    _validate_copy(original, out, force=request.force)
    options = request.model_copy(update={"input": str(original.path), "source": None})
    with (
        open_annotation(project, options, request.rating_model) as annotation,
        closing(annotation.iter_batches()) as batches,
    ):
        frames = (annotation.build_frame(batch).rename({"id": "review_id"}) for batch in batches)
        path = write_annotated_export(
            original.path,
            frames,
            _build_record(annotation),
            exports_directory=project.settings.exports,
            out=out,
            force=request.force,
        )
    dataset = Dataset.open(path)
    if project.settings.has_store():
        with project.connect() as conn:
            catalog.record_dataset(
                conn,
                project.settings.home,
                dataset.path,
                name=dataset.name,
                recipe=dataset.manifest.recipe["name"],
                sources=dataset.manifest.source_names,
                reviews=dataset.reviews,
            )
    # From here on an erasure finds the copy. One that ran earlier has changed only the original.
    if read_manifest(original.path) != original.manifest:
        directory.remove_export(dataset.path)
        raise DerlemError(f"reviews were erased from {original.name} during its annotation; annotate it again")
    return dataset


def _validate_copy(original: Dataset, out: Path | None, *, force: bool) -> None:
    original.check_has_text()
    if annotation := original.manifest.annotation:
        raise DerlemError(f"{original.name} is annotated already: annotate its original, {annotation.original}")
    if problems := directory.verify_export(original.path):
        raise DerlemError(f"{original.path} is damaged: {problems[0]}")
    for _, path in list_data_files(original.path)[:1]:
        if names := {"topics", "predicted_rating"}.intersection(read_parquet(path).columns):
            raise DerlemError(f"{original.name} has a column {min(names)!r}, which the annotation would replace")
    if out is None:
        return
    if out.is_relative_to(original.path):
        raise DerlemError(f"--out {out} is the export itself, or inside it: choose another directory")
    directory.check_replaceable(out)
    if (out / MANIFEST_FILENAME).exists() and not force:
        raise DerlemError(f"{out} holds an export: choose another --out, or replace it with --force")


def _build_record(annotation: Annotation) -> AnnotationRecord:
    names = annotation.annotator.names
    evidence = (
        format_count(annotation.example_count, "labelled example") if annotation.example_count else "the names alone"
    )
    encoder_name = annotation.encoder_name
    if Path(encoder_name).expanduser().is_dir():
        encoder_name = Path(encoder_name).name  # a card is published, and a local path is private
    columns = {}
    if annotation.rating_run:
        columns["predicted_rating"] = f"Model-labelled: the rating that run {annotation.rating_run.name} predicts."
    columns["topics"] = (
        f"Model-labelled, by {encoder_name} from {evidence}: positive, negative or neutral for each topic that the "
        f"review mentions, and null for the others. The topics are {', '.join(names)}."
    )
    return AnnotationRecord(original=annotation.input.name, topics=names, columns=columns)
