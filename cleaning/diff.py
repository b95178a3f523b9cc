"""Compares two exports of one store, or a dataset and its rebuild, and attributes each difference to its cause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from cleaning import id_maps
from cleaning.errors import CleaningError
from cleaning.output.parquet import REJECTS_FILENAME, TRACE_FILENAME, describe_columns, list_data_files, read_parquet
from derlem_core.manifest import Manifest, read_manifest

# Each group of columns is compared by one hash.
_COLUMN_GROUPS = {
    "texts": ("text", "original_text", "title"),
    "rating": ("rating", "rating_max"),
    "details": ("item_title", "date", "helpful", "categories"),
    "reply": ("reply",),
    "fields": ("time", "label", "verified"),
}


@dataclass(frozen=True)
class _ComparedExport:
    directory: Path
    manifest: Manifest
    id_map: pl.DataFrame | None
    """Set if its published ids are to be replaced by the store's."""

    def read_table(self, name: str, *columns: str) -> pl.DataFrame:
        return id_maps.replace_with_local_ids(read_parquet(self.directory / name, *columns), self.id_map)

    def iter_data(self, *columns: str) -> Iterator[pl.DataFrame]:
        for split, path in list_data_files(self.directory):
            rows = id_maps.replace_with_local_ids(read_parquet(path, *columns), self.id_map)
            yield rows.with_columns(split=pl.lit(split))


def compare_exports(old_directory: Path, new_directory: Path, *, with_texts: bool = False) -> pl.DataFrame:
    """One row per review that differs: `review_id`, `change` (added, dropped or changed) and `cause`.

    `with_texts` adds `text` (as written, and masked), and `old_text` and `new_text` (as each export cleaned it).
    """
    old, new = _open_exports(old_directory, new_directory)
    old_columns, new_columns = (describe_columns(export.directory, export.manifest) for export in (old, new))
    common_columns = [name for name in old_columns if name in new_columns]
    old_rows = _read_digests(old, common_columns)
    new_rows = _read_digests(new, common_columns)
    common_rows = old_rows.join(new_rows, on="review_id", suffix="_new", maintain_order="left")
    if common_rows.is_empty() and not _share_source(old.manifest, new.manifest):
        raise CleaningError(
            f"{old.manifest.name} and {new.manifest.name} share no source of one store, so no review ids match"
        )

    causes = common_rows.select("review_id", cause=_explain_change(old.manifest, new.manifest))
    rows_by_change = {
        "added": _explain_absence(new_rows, old_rows, old, "new in the store"),
        "dropped": _explain_absence(old_rows, new_rows, new, "not in the store"),
        "changed": causes.filter(pl.col("cause") != ""),
    }
    differences = pl.concat(
        rows.select("review_id", change=pl.lit(change), cause="cause") for change, rows in rows_by_change.items()
    )
    return _add_texts(differences, old, new) if with_texts else differences


def summarize_differences(differences: pl.DataFrame) -> list[dict[str, Any]]:
    counts = differences.group_by("change", "cause").agg(reviews=pl.len(), example=pl.col("review_id").min())
    return counts.sort("change", "reviews", "cause", descending=[False, True, False]).to_dicts()


def _open_exports(old_directory: Path, new_directory: Path) -> tuple[_ComparedExport, _ComparedExport]:
    """A rebuild is compared with its own store's exports by that store's ids, and with others by the published ids."""
    old_manifest = _read_comparable_manifest(old_directory)
    new_manifest = _read_comparable_manifest(new_directory)
    is_same_store = _share_source(old_manifest, new_manifest)
    return (
        _ComparedExport(old_directory, old_manifest, id_maps.read_id_map(old_directory) if is_same_store else None),
        _ComparedExport(new_directory, new_manifest, id_maps.read_id_map(new_directory) if is_same_store else None),
    )


def _share_source(first: Manifest, second: Manifest) -> bool:
    return not {source.origin for source in first.sources}.isdisjoint(source.origin for source in second.sources)


def _read_comparable_manifest(export_directory: Path) -> Manifest:
    manifest = read_manifest(export_directory)
    if manifest.links_only:
        raise CleaningError(f"{export_directory} holds only links; rebuild it to compare its texts")
    if TRACE_FILENAME not in manifest.files:
        raise CleaningError(f"{export_directory} is a published copy, which has no {TRACE_FILENAME} to compare by")
    if not list_data_files(export_directory):
        raise CleaningError(f"{export_directory} has no reviews")
    return manifest


def _read_digests(export: _ComparedExport, columns: Sequence[str]) -> pl.DataFrame:
    """Hashes only `columns`, which both exports have."""
    digests = {}
    for group, group_columns in _COLUMN_GROUPS.items():
        names = [*group_columns, *export.manifest.extra_names] if group == "fields" else group_columns
        values = [pl.col(name) for name in columns if name in names]
        digests[group] = pl.struct(values).struct.json_encode().hash() if values else pl.lit(0, pl.UInt64)
    rows = pl.concat(rows.select("review_id", "source", "split", **digests) for rows in export.iter_data())
    return rows.join(export.read_table(TRACE_FILENAME), on="review_id", how="left", maintain_order="left")


def _add_texts(differences: pl.DataFrame, old: _ComparedExport, new: _ComparedExport) -> pl.DataFrame:
    for prefix, export in (("old", old), ("new", new)):
        texts = pl.concat(
            rows.join(differences, on="review_id", how="semi").drop("split")
            for rows in export.iter_data("review_id", "original_text", "text")
        )
        texts = texts.rename({"original_text": f"{prefix}_original", "text": f"{prefix}_text"})
        differences = differences.join(texts, on="review_id", how="left", maintain_order="left")
    original_text = pl.coalesce("new_original", "old_original").alias("text")
    return differences.select("review_id", "change", "cause", original_text, "old_text", "new_text")


def _explain_absence(
    rows: pl.DataFrame, other_rows: pl.DataFrame, other: _ComparedExport, unread_cause: str
) -> pl.DataFrame:
    """The `rows` that the other export lacks, with the cause: a step, an unread source, or else `unread_cause`."""
    if other.manifest.erasures:
        unread_cause += ", or erased"
    # A rebuild has the published reviews, whatever its own store calls their source.
    is_source_read = pl.col("source").is_in(other.manifest.source_names) | bool(other.manifest.rebuilt_from)
    cause = pl.coalesce("step", pl.when(is_source_read).then(pl.lit(unread_cause)), "the source " + pl.col("source"))
    rejects = other.read_table(REJECTS_FILENAME, "review_id", "step")
    absent_rows = rows.join(other_rows, on="review_id", how="anti", maintain_order="left")
    absent_rows = absent_rows.join(rejects, on="review_id", how="left", maintain_order="left")
    return absent_rows.select("review_id", cause=cause)


def _has_changed(column: str) -> pl.Expr:
    return pl.col(column).ne_missing(pl.col(f"{column}_new"))


def _explain_change(old_manifest: Manifest, new_manifest: Manifest) -> pl.Expr:
    """The comma-separated causes of a review's change, or an empty string if it has not changed."""
    differing_steps = _find_differing_steps(old_manifest, new_manifest)
    effective_steps = pl.concat_str(
        pl.lit(None, pl.String),
        *(pl.when(has_effect).then(pl.lit(name)) for name, has_effect in differing_steps.items()),
        separator=", ",
        ignore_nulls=True,
    )
    # The trace doesn't cover titles, so a change to the title alone is attributed to every differing step.
    all_steps = pl.lit(", ".join(differing_steps) or "text")
    text_cause = pl.when(effective_steps != "").then(effective_steps).otherwise(all_steps)
    is_edited = _has_changed("version") & (_has_changed("texts") | _has_changed("rating"))
    return pl.concat_str(
        pl.when(is_edited).then(pl.lit("edited at the source")),
        pl.when(_has_changed("texts") & ~is_edited).then(text_cause),
        pl.when(_has_changed("rating") & ~is_edited).then(pl.lit("rating scale")),
        pl.when(_has_changed("details")).then(pl.lit("votes, date or item details")),
        pl.when(_has_changed("reply")).then(pl.lit("reply")),
        pl.when(_has_changed("fields")).then(pl.lit("label or other fields")),
        pl.when(_has_changed("split")).then(pl.lit("split")),
        separator=", ",
        ignore_nulls=True,
    )


def _find_differing_steps(old_manifest: Manifest, new_manifest: Manifest) -> dict[str, pl.Expr]:
    """The text steps that differ between the recipes, each with whether it changed the review in either export."""
    old_steps = old_manifest.recipe["steps"]
    new_steps = new_manifest.recipe["steps"]
    effects: dict[str, pl.Expr] = {}
    for steps, other_steps, column in ((old_steps, new_steps, "changed_by"), (new_steps, old_steps, "changed_by_new")):
        for bit, step in enumerate(steps):
            if step["kind"] in ("text", "custom") and step not in other_steps:
                has_effect = pl.col(column) & (1 << bit) != 0
                effects[step["name"]] = effects.get(step["name"], pl.lit(False)) | has_effect
    return effects
