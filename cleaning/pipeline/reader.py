"""The first pass of an export: reads the sources, cleans their shards and spills them, keeping an index in memory."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from cleaning import pseudonyms
from cleaning.output.examples import Example
from cleaning.pipeline import shard, splits
from cleaning.pipeline.executors import WorkerPool
from cleaning.pipeline.revisions import SourceRevisions
from cleaning.pipeline.spill import SpillFile
from cleaning.recipe import ResolvedRecipe
from cleaning.steps import item_masking
from cleaning.steps.custom import CustomFunction
from cleaning.text.steps import clean_original_texts
from db import snapshot
from db.connection import Connection
from db.sources import Source
from turkish.casing import lower_turkish
from turkish.letters import fold_letters

ProgressCallback = Callable[[int, int], None]
"""Receives the number of reviews cleaned so far, and their total."""

_INDEX_COLUMNS = (
    *("row_index", "id", "source", "item_id", "author_id", "has_author_name", "rating_max", "date", "own_split"),
    *("split_hash", "text_digest", "token_count", "review_id", "version", "changed_by", "is_reprocessed"),
    *("rating", "states_rating"),
)
_SPILL_COLUMNS = (
    *("source", "item_id", "rating", "rating_max", "text", "original_text", "title", "date", "helpful_yes"),
    *("helpful_all", "url", "identity", "time", "label", "reply", "verified"),
    r"^(signature|extra_\d+)$",  # a pattern, since only some recipes have these
)
_USER_SCHEMA = {"author_id": pl.Int64, "user": pl.String, "split_hash": pl.UInt64}


@dataclass
class Corpus:
    """`index` has one row per review read. Its `row_index` is also the review's position in the spilled shards."""

    index: pl.DataFrame
    items: pl.DataFrame
    users: pl.DataFrame
    spill: SpillFile
    shard_offsets: list[int] = field(default_factory=list)  # the `row_index` of each shard's first review
    examples: list[Example] = field(default_factory=list)
    extra_names: set[str] = field(default_factory=set)  # those that the reviews have, if the recipe keeps any
    id_map: pl.DataFrame | None = None  # a rebuild's; see `cleaning.id_maps`


@dataclass(frozen=True)
class CorpusReader:
    conn: Connection
    pseudonym_key: bytes
    source_revisions: SourceRevisions
    recipe: ResolvedRecipe
    language: str
    custom_functions: Sequence[CustomFunction] = ()

    def read_corpus(self, pool: WorkerPool, spill: SpillFile, progress: ProgressCallback | None) -> Corpus | None:
        """Returns None if the sources have no reviews."""
        item_batches = list(self._read_items())
        if not item_batches:
            return None
        users = pl.concat([pl.DataFrame(schema=_USER_SCHEMA), *self._read_users()])
        corpus = Corpus(pl.DataFrame(), pl.concat(item_batches), users, spill)

        step_dtype = pl.Enum([step["name"] for step in self.recipe["steps"]])
        total_count = self._count_reviews() if progress else 0
        index_batches = []
        row_count = 0
        for metadata, cleaned in self._clean_shards(pool):
            rows = metadata.hstack(cleaned.rows).with_row_index("row_index", row_count)
            rows = rows.with_columns(text_digest=_compute_text_digest())
            spill.append(rows.select(_SPILL_COLUMNS))
            index_batches.append(rows.select(*_INDEX_COLUMNS, pl.col("step").cast(step_dtype), "reason"))
            corpus.shard_offsets.append(row_count)
            corpus.examples += cleaned.examples
            corpus.extra_names |= cleaned.extra_names
            row_count += rows.height
            if progress:
                progress(row_count, total_count)
        if not index_batches:
            return None
        corpus.index = self._apply_group_hashes(pl.concat(index_batches), corpus)
        return corpus

    def _count_reviews(self) -> int:
        return sum(snapshot.count_reviews(self.conn, source) for source, _ in self.source_revisions)

    def _clean_shards(self, pool: WorkerPool) -> Iterator[tuple[pl.DataFrame, shard.CleanedShard]]:
        """Yields each shard's metadata with its result. Workers receive no author's id or name."""
        pending_metadata: deque[pl.DataFrame] = deque()
        text_columns = [*shard.TEXT_COLUMNS, "extra"] if self._extra_names else shard.TEXT_COLUMNS

        def iter_tasks() -> Iterator[pl.DataFrame]:
            for batch in self._read_reviews():
                pending_metadata.append(batch.drop(text_columns))
                yield batch.select("review_id", "date", *text_columns)

        clean_shard = partial(
            shard.clean_shard,
            steps=self.recipe["steps"],
            language=self.language,
            extra_names=self._extra_names,
            custom_functions={function.step_name: function for function in self.custom_functions},
        )
        for cleaned in pool.map(clean_shard, iter_tasks()):
            yield pending_metadata.popleft(), cleaned

    def _read_reviews(self) -> Iterator[pl.DataFrame]:
        for source, revision in self.source_revisions:
            compute_review_id = partial(pseudonyms.compute_review_id, self.pseudonym_key, source.name)
            for batch in snapshot.read_reviews(self.conn, source, revision, with_extra=bool(self._extra_names)):
                review_keys = batch["key"].to_list()
                review_ids = list(map(compute_review_id, review_keys, batch["twin"].to_list(), strict=True))
                identity_hashes = _hash_identities(review_keys)
                split_hashes = identity_hashes
                if self._split_key == "user":
                    split_hashes = _hash_author_names(batch["author_name"]).fill_null(identity_hashes)
                yield batch.drop("key", "twin", "split", "author_name").with_columns(
                    has_author_name=batch["author_name"].is_not_null(),
                    source=self._build_source_column(source),
                    review_id=pl.Series(review_ids),
                    identity=identity_hashes,
                    split_hash=split_hashes,
                    own_split=batch["split"].cast(splits.SPLIT_DTYPE, strict=False),
                    rating_max=pl.col("rating_max").fill_null(pl.lit(source.rating_max, pl.Float64)),
                )

    def _read_items(self) -> Iterator[pl.DataFrame]:
        mask_texts = partial(clean_original_texts, steps=self.recipe["steps"], language=self.language)
        for source, revision in self.source_revisions:
            prefix = f"{source.name}:" if len(self.source_revisions) > 1 else ""
            for batch in snapshot.read_items(self.conn, source, revision):
                masked_keys = item_masking.mask_ids(batch["key"], mask_texts)
                exported_ids = item_masking.add_pseudonyms(batch["key"], masked_keys, self.pseudonym_key, source.name)
                yield batch.select(
                    "item_id",
                    categories=item_masking.mask_categories(batch["categories"], mask_texts),
                    item=prefix + exported_ids,
                    item_key="key",
                    source=self._build_source_column(source),
                    item_title=item_masking.mask_names(batch["title"], mask_texts),
                    item_url="url",
                    description=mask_texts(batch["description"]),
                )

    def _read_users(self) -> Iterator[pl.DataFrame]:
        for source, _ in self.source_revisions:
            compute_user_id = partial(pseudonyms.compute_user_id, self.pseudonym_key, source.name)
            for batch in snapshot.read_authors(self.conn, source):
                author_keys = batch["key"].to_list()
                user_ids = pl.Series(list(map(compute_user_id, author_keys)))
                split_hashes = _hash_identities(author_keys) if self._split_key == "user" else pl.lit(None, pl.UInt64)
                yield batch.select("author_id", user=user_ids, split_hash=split_hashes)

    def _apply_group_hashes(self, index: pl.DataFrame, corpus: Corpus) -> pl.DataFrame:
        """For a split by user or item, sets `split_hash` to that user's or item's. A guest's is unchanged."""
        if self._split_key == "user":
            id_column = corpus.users["author_id"]
            hashes = corpus.users["split_hash"]
        elif self._split_key == "item":
            id_column = corpus.items["item_id"]
            hashes = _hash_identities(corpus.items["item_key"].to_list())
        else:
            return index
        group_hash = pl.col(id_column.name).replace_strict(id_column, hashes, default=None, return_dtype=pl.UInt64)
        return index.with_columns(split_hash=group_hash.fill_null(pl.col("split_hash")))

    @property
    def _extra_names(self) -> list[str]:
        return list(self.recipe.get("keep", ()))

    @property
    def _split_key(self) -> str:
        return str(self.recipe["split"]["by"])

    def _build_source_column(self, source: Source) -> pl.Expr:
        source_names = [exported.name for exported, _ in self.source_revisions]
        return pl.lit(source.name, pl.Enum(source_names))


def _compute_text_digest() -> pl.Expr:
    """A 128-bit hash. Polars' hash differs between releases, so the digest is never stored."""
    high_bits = pl.col("text").hash(seed=1).cast(pl.UInt128)
    low_bits = pl.col("text").hash(seed=2)
    return high_bits * 2**64 + low_bits


def _hash_author_names(names: pl.Series) -> pl.Series:
    """Ignores case, diacritics and spacing: one person in two splits is a leak, but two people in one are not."""
    keys = [name and " ".join(fold_letters(lower_turkish(name)).split()) for name in names.to_list()]
    return pl.Series([pseudonyms.hash_identity(f"name\0{key}") if key else None for key in keys], dtype=pl.UInt64)


def _hash_identities(keys: list[str]) -> pl.Series:
    return pl.Series(list(map(pseudonyms.hash_identity, keys)), dtype=pl.UInt64)
