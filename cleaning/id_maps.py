"""Maps the published ids that a rebuilt export keeps to this store's pseudonyms, by which an erasure finds reviews."""

import shutil
from collections.abc import Set
from pathlib import Path

import polars as pl

from cleaning.output.parquet import ID_MAP_FILENAME, read_parquet, write_parquet
from derlem_core.atomic_files import replace_atomically

_HOME_DIRECTORY = "id-maps"


def read_id_map(export_directory: Path) -> pl.DataFrame | None:
    """The `review_id`, `user`, `local_review_id` and `local_user` of each kept review. None unless it is a rebuild."""
    path = export_directory / ID_MAP_FILENAME
    return read_parquet(path) if path.is_file() else None


def replace_with_local_ids(rows: pl.DataFrame, id_map: pl.DataFrame | None) -> pl.DataFrame:
    """Replaces `review_id` and, if `rows` has it, `user`. A dropped review has its local ids already."""
    if id_map is None:
        return rows
    rows = rows.join(id_map.drop("user"), on="review_id", how="left", maintain_order="left")
    is_mapped = pl.col("local_review_id").is_not_null()
    names = [name for name in ("review_id", "user") if name in rows.columns]
    rows = rows.with_columns(pl.when(is_mapped).then(f"local_{name}").otherwise(name).alias(name) for name in names)
    return rows.drop("local_review_id", "local_user")


def find_published_ids(id_map: pl.DataFrame | None, review_ids: Set[str]) -> set[str]:
    """The ids that the export gives to the local `review_ids`."""
    if id_map is None:
        return set(review_ids)
    mapped = id_map.filter(pl.col("local_review_id").is_in(list(review_ids)))
    return set(mapped["review_id"]) | (set(review_ids) - set(mapped["local_review_id"]))


def store_id_map(home: Path, export_name: str, export_directory: Path) -> None:
    """Runs copy an export's ids and may outlive it, so `home` keeps a copy of its map."""
    (home / _HOME_DIRECTORY).mkdir(parents=True, exist_ok=True)
    with replace_atomically(_get_stored_path(home, export_name)) as temporary_path:
        shutil.copyfile(export_directory / ID_MAP_FILENAME, temporary_path)


def find_run_ids(
    home: Path, export_name: str, export_directory: Path | None, review_ids: Set[str], user: str
) -> tuple[set[str], set[str]]:
    """The review ids and the users that stand for the local ones in a run that was trained on `export_name`."""
    id_map = read_id_map(export_directory) if export_directory else None
    if id_map is None and (stored_path := _get_stored_path(home, export_name)).is_file():
        id_map = read_parquet(stored_path)
    if id_map is None:
        return set(review_ids), {user}
    published_users = _filter_authored(id_map, review_ids, user)["user"].drop_nulls()
    return find_published_ids(id_map, review_ids), {user, *published_users}


def erase_from_stored_maps(home: Path, review_ids: Set[str], user: str) -> None:
    for path in (home / _HOME_DIRECTORY).glob("*.parquet"):
        id_map = read_parquet(path)
        erased_rows = _filter_authored(id_map, review_ids, user)
        if erased_rows.height:
            with replace_atomically(path) as temporary_path:
                write_parquet(id_map.join(erased_rows, on="review_id", how="anti"), temporary_path)


def _filter_authored(id_map: pl.DataFrame, review_ids: Set[str], user: str) -> pl.DataFrame:
    return id_map.filter(pl.col("local_review_id").is_in(list(review_ids)) | (pl.col("local_user") == user))


def _get_stored_path(home: Path, export_name: str) -> Path:
    return home / _HOME_DIRECTORY / f"{Path(export_name).name}.parquet"
