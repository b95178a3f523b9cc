"""Writes a copy of an export with model-labelled columns. It is an export itself, so an erasure rewrites it too."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from cleaning import id_maps
from cleaning.errors import CleaningError
from cleaning.output import derived_files, directory
from cleaning.output.parquet import ID_MAP_FILENAME, list_data_files, read_parquet, write_parquet
from cleaning.output.publisher_files import EDITABLE_FILENAMES
from cleaning.pipeline import executors
from cleaning.recipe import compute_fingerprint
from derlem_core.manifest import DATA_DIRECTORY, AnnotationRecord, read_manifest


def write_annotated_export(
    export_directory: Path,
    annotations: Iterator[pl.DataFrame],
    record: AnnotationRecord,
    *,
    exports_directory: Path,
    out: Path | None = None,
    force: bool = False,
) -> Path:
    """`annotations` yields frames of `review_id` and `record.columns`, with the rows of the data files in order."""
    manifest = read_manifest(export_directory)
    with directory.create_staging_directory(out.parent if out else exports_directory) as staging_directory:
        (staging_directory / DATA_DIRECTORY).mkdir()
        pending = next(annotations)
        for _, path in list_data_files(export_directory):
            rows = read_parquet(path)
            while pending.height < rows.height and (frame := next(annotations, None)) is not None:
                pending = pl.concat([pending, frame])
            columns = pending.head(rows.height)
            pending = pending.slice(rows.height)
            if not columns["review_id"].equals(rows["review_id"]):
                raise CleaningError(f"{export_directory} changed during its annotation; annotate it again")
            rows = rows.hstack(columns.select(list(record.columns)))
            write_parquet(rows, staging_directory / DATA_DIRECTORY / path.name)
        for name in manifest.files:
            # Subdirectories hold the data, in every format. A publisher may have deleted an editable file.
            if "/" not in name and name not in EDITABLE_FILENAMES:
                shutil.copy(export_directory / name, staging_directory)

        checksums = directory.compute_checksums(staging_directory, known_checksums={})
        manifest.files = {name: checksum for name, checksum in checksums.items() if name.endswith(".parquet")}
        manifest.annotation = record
        manifest.recipe["modified"] = True  # so that a version such as v2.2 still resolves to the original
        manifest.name = f"{manifest.recipe['name']}-annotated-{compute_fingerprint(manifest.to_dict())[:6]}"
        with executors.open_thread_pool() as pool:
            derived_files.write_derived_files(staging_directory, manifest, pool)
        target = out or exports_directory / manifest.name
        directory.commit_directory(staging_directory, target, force=force)
    if ID_MAP_FILENAME in manifest.files:
        id_maps.store_id_map(exports_directory.parent, manifest.name, target)
    return target
