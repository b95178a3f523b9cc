"""Removes reviews from an existing export. It is the only operation that modifies one.

Every id that these functions take or return is this store's, also for a rebuilt export, which holds published ones.
"""

import datetime as dt
import os
import shutil
from collections import defaultdict
from collections.abc import Set
from pathlib import Path

import polars as pl

from cleaning import id_maps
from cleaning.audit.results import AUDIT_FILENAME
from cleaning.output import derived_files, directory, parquet
from cleaning.output.parquet import list_data_files, read_parquet, write_parquet
from cleaning.pipeline import executors
from cleaning.pipeline.splits import SPLIT_NAMES
from derlem_core.manifest import DATA_DIRECTORY, MANIFEST_FILENAME, ErasureRecord, Manifest, read_manifest

# The tables, other than the data files, that have a `review_id` column.
_REVIEW_TABLES = (parquet.REJECTS_FILENAME, parquet.TRACE_FILENAME, parquet.EXAMPLES_FILENAME, parquet.ID_MAP_FILENAME)


def find_exported_reviews(
    export_directory: Path, review_ids: Set[str], user: str | None = None
) -> dict[str, list[str]]:
    """The ids, by split, of `review_ids` and of the reviews of `user`. Those in the report are under `examples`."""
    is_by_user = pl.col("user") == pl.lit(user, pl.String)
    return _select_review_ids(export_directory, _is_listed(review_ids) | is_by_user)


def find_reviews_of_other_users(export_directory: Path, review_ids: Set[str], user: str) -> set[str]:
    """Those of `review_ids` that the export attributes to a pseudonym other than `user`."""
    ids_by_part = _select_review_ids(export_directory, _is_listed(review_ids) & (pl.col("user") != user))
    return set().union(*ids_by_part.values())


def erase_from_export(export_directory: Path, review_ids: Set[str]) -> int:
    """Atomically removes the reviews and every excerpt of them. `pseudonyms.compute_review_id` gives the ids.

    Returns how many of them the export held, whether kept or rejected; with none, it is not modified. The export
    keeps its name, and its manifest records the date and the count.
    """
    export_directory = export_directory.resolve()
    manifest = read_manifest(export_directory)
    is_erased = _is_listed(id_maps.find_published_ids(id_maps.read_id_map(export_directory), review_ids))
    table_names = [name for name in manifest.files if name.endswith(".parquet") and (export_directory / name).exists()]
    erased_ids_by_table = {
        name: read_parquet(export_directory / name, "review_id").filter(is_erased)["review_id"].to_list()
        for name in table_names
        if name in manifest.data_checksums or name in _REVIEW_TABLES
    }
    erased_count = len(set().union(*erased_ids_by_table.values()))
    if not erased_count:
        return 0

    with directory.create_staging_directory(export_directory.parent) as staging_directory:
        (staging_directory / DATA_DIRECTORY).mkdir()
        for name in table_names:
            if not erased_ids_by_table.get(name):
                shutil.copy2(export_directory / name, staging_directory / name)
                continue
            remaining_rows = read_parquet(export_directory / name).filter(~is_erased)
            if remaining_rows.height or name in _REVIEW_TABLES:
                write_parquet(remaining_rows, staging_directory / name)
        if AUDIT_FILENAME in manifest.files and (export_directory / AUDIT_FILENAME).exists():
            shutil.copy2(export_directory / AUDIT_FILENAME, staging_directory)
        _update_manifest(manifest, staging_directory, erased_count)
        with executors.open_thread_pool() as pool:
            derived_files.write_derived_files(staging_directory, manifest, pool)
        _copy_metadata(export_directory, staging_directory)
        directory.commit_directory(staging_directory, export_directory, check_target=False)
    return erased_count


def _select_review_ids(export_directory: Path, condition: pl.Expr) -> dict[str, list[str]]:
    files = [*list_data_files(export_directory), ("examples", export_directory / parquet.EXAMPLES_FILENAME)]
    ids_by_part: dict[str, list[str]] = defaultdict(list)
    id_map = id_maps.read_id_map(export_directory)
    for part, path in files:
        if path.exists():
            rows = id_maps.replace_with_local_ids(read_parquet(path, "review_id", "user"), id_map)
            ids_by_part[part] += rows.filter(condition)["review_id"].to_list()
    return ids_by_part


def _is_listed(review_ids: Set[str]) -> pl.Expr:
    return pl.col("review_id").is_in(pl.Series(list(review_ids), dtype=pl.String).implode())


def _update_manifest(manifest: Manifest, staging_directory: Path, erased_count: int) -> None:
    manifest.splits = dict.fromkeys(SPLIT_NAMES, 0)
    for split, path in list_data_files(staging_directory):
        manifest.splits[split] += read_parquet(path, "review_id").height
    today = dt.datetime.now(dt.UTC).date()
    manifest.erasures = [*manifest.erasures, ErasureRecord(date=today.isoformat(), reviews=erased_count)]
    manifest.files = directory.compute_checksums(staging_directory, known_checksums={})


def _copy_metadata(export_directory: Path, staging_directory: Path) -> None:
    """Copies the directory's mode, and the manifest's mtime, which determines a version's newest export."""
    manifest_stat = (export_directory / MANIFEST_FILENAME).stat()
    os.utime(staging_directory / MANIFEST_FILENAME, ns=(manifest_stat.st_atime_ns, manifest_stat.st_mtime_ns))
    shutil.copymode(export_directory, staging_directory)
