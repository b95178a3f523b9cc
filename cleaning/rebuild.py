"""Rebuilds a dataset that was published as URLs and hashes, from the user's own crawl of its sources."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from cleaning import id_maps
from cleaning.errors import CleaningError
from cleaning.export import Exporter
from cleaning.output import directory, writer
from cleaning.output.parquet import list_data_files, read_parquet
from cleaning.pipeline import rows, selection
from cleaning.pipeline.reader import Corpus
from cleaning.pipeline.splits import SPLIT_DTYPE
from cleaning.recipe import NAME_PATTERN, ResolvedRecipe, compute_fingerprint
from cleaning.steps import extras, item_masking
from cleaning.text.steps import TEXT_STEPS, ResolvedStep, clean_original_texts
from derlem_core.export_directory import ExportDirectory
from derlem_core.manifest import Manifest, RebuildRecord, read_manifest

_IDENTITY_COLUMNS = ("item_key", "identity")


@dataclass(frozen=True)
class RebuildResult:
    """`unmatched` has the published `review_id`, `status` (missing or changed), `item` and `url`."""

    export: ExportDirectory
    unmatched: pl.DataFrame


def rebuild_export(exporter: Exporter, links_directory: Path, source_names: Sequence[str] = ()) -> RebuildResult:
    """Exports the stored reviews that match the published hashes, in their published splits.

    They keep their published review and user ids, which an id map relates to this store's for its erasures. If a step
    has a newer version than the published one, the hash of a review that the change affects can't be reproduced. Such
    a review is matched by its identity alone, and counted as `unverified`.
    """
    published = _read_links_manifest(links_directory)
    recipe = _build_recipe(published)
    mask_texts = partial(clean_original_texts, steps=recipe["steps"], language=published.language)
    published_links = _normalize_item_keys(_read_published_links(links_directory, published), mask_texts)
    unmatched = pl.DataFrame()

    def resolve_recipe(language: str) -> ResolvedRecipe:
        if language != published.language:
            raise CleaningError(f"{published.name} is in {published.language}, but the source is in {language}")
        return recipe

    def select_reviews(corpus: Corpus, manifest: Manifest) -> pl.DataFrame:
        nonlocal unmatched
        corpus.index = corpus.index.with_columns(split=pl.lit(None, SPLIT_DTYPE))
        stored_links = _normalize_item_keys(_compute_stored_links(corpus, manifest), mask_texts)
        matched, unmatched = _match_links(published_links, stored_links)
        manifest.rebuilt_from = _summarize_matches(published, matched, unmatched)
        for source in manifest.sources:
            source.own_split = any(published_source.own_split for published_source in published.sources)
        index = _apply_published_values(corpus, matched)
        unlisted = index.filter(pl.col("split").is_null())
        dropped = unlisted.select("row_index", reason=pl.lit("not published, or changed since"))
        return selection.mark_dropped(index, "links", dropped)

    export = exporter.run_export(source_names or published.source_names, None, resolve_recipe, select_reviews)
    id_maps.store_id_map(exporter.exports_dir.parent, export.name, export.path)
    return RebuildResult(export, unmatched)


def _read_links_manifest(links_directory: Path) -> Manifest:
    manifest = read_manifest(links_directory)
    if not manifest.links_only:
        raise CleaningError(
            f"{links_directory} holds its texts already; only an export made with --links-only is rebuilt"
        )
    if problems := directory.verify_export(links_directory):
        raise CleaningError(f"{links_directory} is damaged: {problems[0]}")
    return manifest


def _build_recipe(published: Manifest) -> ResolvedRecipe:
    """Keeps the text steps and the size limit. The step `links` replaces every other step that selects reviews.

    Custom steps and `filter` are among those, so nothing in a manifest is run as code.
    """
    recipe = published.recipe
    if not re.fullmatch(NAME_PATTERN, recipe["name"]):  # it becomes part of a path
        raise CleaningError(f"the manifest of {published.name} is damaged: {recipe['name']!r} is no recipe's name")
    if error := extras.find_name_error(published.extra_names):
        raise CleaningError(f"the manifest of {published.name} is damaged: {error}")
    steps = [_upgrade_step(step) for step in recipe["steps"] if step["kind"] == "text" or step["name"] == "size"]
    steps.append({"name": "links", "kind": "corpus", "version": 1, "settings": {"of": published.name}})
    hashed_fields = {
        "steps": steps,
        "split": recipe["split"],
        "rating_max": published.rating_max,
        "keep": published.extra_names,
    }
    recipe_hash = compute_fingerprint(hashed_fields)
    return {"name": recipe["name"], "hash": recipe_hash, "modified": True, "card": recipe["card"], **hashed_fields}


def _upgrade_step(step: ResolvedStep) -> ResolvedStep:
    """Records the version of the step that actually runs."""
    definition = TEXT_STEPS.get(step["name"])
    if definition is None or step["version"] >= definition.version:
        return step
    return {**step, "version": definition.version, "published_version": step["version"]}


def _read_published_links(links_directory: Path, published: Manifest) -> pl.DataFrame:
    frames = [
        read_parquet(path).with_columns(split=pl.lit(split, SPLIT_DTYPE))
        for split, path in list_data_files(links_directory)
    ]
    if not frames:
        raise CleaningError(f"{links_directory} lists no reviews")
    source_prefix = pl.col("source") + ":" if len(published.sources) > 1 else ""
    item_key = pl.col("item").str.strip_prefix(source_prefix)
    return pl.concat(frames).with_columns(pl.col("sha256").str.decode("hex"), item_key=item_key)


def _compute_stored_links(corpus: Corpus, manifest: Manifest) -> pl.DataFrame:
    frames = []
    for shard_range in rows.iter_shard_ranges(corpus):
        links = writer.add_link_columns(rows.read_kept_rows(corpus, shard_range, manifest.rating_max))
        frames.append(links.select("row_index", *_IDENTITY_COLUMNS, pl.col("sha256").str.decode("hex")))
    links = pl.concat(frames)
    return links.with_columns(is_reprocessed=corpus.index["is_reprocessed"].gather(links["row_index"]))


def _normalize_item_keys(links: pl.DataFrame, mask_texts: item_masking.MaskFunction) -> pl.DataFrame:
    """Makes `item_key` independent of the store's key and of the version of the masking step."""
    item_keys = item_masking.remove_pseudonyms(links["item_key"])
    return links.with_columns(item_key=item_masking.mask_ids(item_keys, mask_texts))


def _pair_rows(published: pl.DataFrame, stored: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """`published` with the `row_index` of a stored review that has the same `keys`, or null."""
    # Numbering the rows that have equal keys makes the join one-to-one.
    occurrence = pl.int_range(pl.len()).over(keys).alias("occurrence")
    published = published.with_columns(occurrence)
    stored = stored.select("row_index", *keys, occurrence)
    return published.join(stored, on=[*keys, "occurrence"], how="left", maintain_order="left").drop("occurrence")


def _match_links(published: pl.DataFrame, stored: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns the matched and the unmatched rows of `published`."""
    is_unmatched = pl.col("row_index").is_null()
    by_hash = _pair_rows(published, stored, [*_IDENTITY_COLUMNS, "sha256"])
    verified = by_hash.filter(~is_unmatched)
    reprocessed = stored.filter("is_reprocessed").join(verified, on="row_index", how="anti", maintain_order="left")
    by_identity = _pair_rows(by_hash.filter(is_unmatched).drop("row_index"), reprocessed, _IDENTITY_COLUMNS)
    paired = pl.concat([verified.with_columns(is_unverified=False), by_identity.with_columns(is_unverified=True)])
    matched = paired.filter(~is_unmatched).select("row_index", "review_id", "user", "split", "is_unverified")

    stored_identities = stored.select(*_IDENTITY_COLUMNS, status=pl.lit("changed")).unique()
    unmatched = paired.filter(is_unmatched)
    unmatched = unmatched.join(stored_identities, on=_IDENTITY_COLUMNS, how="left", maintain_order="left")
    return matched, unmatched.select("review_id", pl.col("status").fill_null("missing"), "item", "url")


def _apply_published_values(corpus: Corpus, matched: pl.DataFrame) -> pl.DataFrame:
    """Returns the index with the published splits and ids, and updates the users, examples and id map of `corpus`."""
    local_users = corpus.users.select("author_id", local_user="user")
    local_ids = corpus.index.select("row_index", "author_id", local_review_id="review_id")
    id_map = local_ids.join(matched, on="row_index", maintain_order="left")
    id_map = id_map.join(local_users, on="author_id", how="left", maintain_order="left")
    corpus.id_map = id_map.select("review_id", "user", "local_review_id", "local_user")

    quoted = id_map.filter(pl.col("local_review_id").is_in([example.review_id for example in corpus.examples]))
    published_ids = dict(quoted.select("local_review_id", "review_id").iter_rows())
    corpus.examples = [
        example._replace(review_id=published_ids[example.review_id])
        for example in corpus.examples
        if example.review_id in published_ids
    ]

    # Each published user gets a negative `author_id`, which no stored author has.
    published = matched.select(
        "row_index", "split", "user", published_id="review_id", author=-pl.col("user").rank("dense").cast(pl.Int64)
    )
    published_users = published.select(author_id="author", user="user").drop_nulls().unique()
    corpus.users = pl.concat([corpus.users, published_users], how="diagonal")
    index = corpus.index.drop("split").join(published.drop("user"), on="row_index", how="left", maintain_order="left")
    # An author's unpublished reviews get the same id, so that the audit counts each author once.
    author_elsewhere = pl.when(pl.col("author_id").is_not_null()).then(pl.col("author").max().over("author_id"))
    is_published = pl.col("published_id").is_not_null()
    return index.with_columns(
        review_id=pl.coalesce("published_id", "review_id"),
        author_id=pl.when(is_published).then("author").otherwise(pl.coalesce(author_elsewhere, "author_id")),
    ).drop("published_id", "author")


def _summarize_matches(published: Manifest, matched: pl.DataFrame, unmatched: pl.DataFrame) -> RebuildRecord:
    record = RebuildRecord(
        name=published.name,
        missing=int((unmatched["status"] == "missing").sum()),
        changed=int((unmatched["status"] == "changed").sum()),
    )
    if unverified_count := int(matched["is_unverified"].sum()):
        record.unverified = unverified_count  # a zero is left unset, since the export's name hashes the set keys
    custom_names = {step["name"] for step in published.recipe["steps"] if step["kind"] == "custom"}
    if skipped_steps := [count.step for count in published.counts if count.step in custom_names and count.changed]:
        record.skipped_steps = skipped_steps
    return record
