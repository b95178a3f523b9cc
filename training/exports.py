"""Reads an export: its manifest, and its splits through `datasets`."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from derlem_core.manifest import ManifestError, read_manifest
from derlem_core.temporary_files import Prefix, create_temporary_directory
from training.errors import TrainingError

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")
_RAW_COLUMNS = {"original_text", "title", "helpful"}


class Review(NamedTuple):
    review_id: str
    source: str
    user: str | None
    item: str | None
    item_title: str | None
    rating: float | None
    text: str
    categories: Sequence[str] | None = None
    original_text: str | None = None
    title: str | None = None
    helpful: Sequence[int] | None = None
    label: str | None = None

    @property
    def raw_text(self) -> str:
        return self.original_text or self.text


class Splits(NamedTuple):
    train: Sequence[Review]
    validation: Sequence[Review]
    test: Sequence[Review]


class ManifestSummary(BaseModel):
    """The part of an export's manifest that a run stores in run.json."""

    format: int
    name: str
    language: str
    rating_max: float | None
    synthetic: bool
    sources: list[Any]
    recipe: dict[str, Any]

    def clean_texts(self, texts: Sequence[str], *, as_written: bool = False) -> list[str]:
        """Cleans raw texts like the export's `text` column or, with `as_written`, like its `original_text`."""
        from cleaning.text import clean  # only this needs Polars

        return clean(texts, self.recipe, self.language, as_written=as_written)


@dataclass(frozen=True)
class Export:
    path: Path
    manifest: ManifestSummary

    def read_split(self, split: Split, *, as_written: bool = False) -> list[Review]:
        """Returns the split's reviews in stored order. `as_written` adds `original_text`, `title` and `helpful`."""
        import datasets

        datasets.disable_progress_bars()
        files, available_columns = self.list_split_files(split)
        if not as_written:
            available_columns -= _RAW_COLUMNS
        column_names = [name for name in Review._fields if name in available_columns]
        patterns = [glob.escape(str(file)) for file in files]
        # A persistent cache would keep copies of erased reviews. `load_dataset` would also call the Hub.
        with create_temporary_directory(Prefix.CACHE) as cache_directory:
            try:
                columns = datasets.Dataset.from_parquet(
                    patterns, columns=column_names, cache_dir=str(cache_directory), keep_in_memory=True
                ).to_dict()
            except datasets.exceptions.DatasetGenerationError as error:
                raise TrainingError(f"Can't read the {split} split of {self.path}: {error.__cause__}") from error
        field_values = [columns.get(name, repeat(None)) for name in Review._fields]
        return [Review(*row) for row in zip(*field_values, strict=False)]

    def read_splits(self) -> Splits:
        return Splits(*(self.read_split(split, as_written=True) for split in SPLITS))

    def list_split_files(self, split: Split, *, may_be_empty: bool = False) -> tuple[list[Path], set[str]]:
        """Returns the split's non-empty Parquet files, and the columns that all of its files have."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        required_columns = set(Review._fields) - set(Review._field_defaults)
        files = []
        column_sets = []
        for file in sorted((self.path / "data").glob(f"{split}-*.parquet")):
            try:
                metadata = pq.read_metadata(file)
            except pa.ArrowException as error:
                raise TrainingError(f"{file} is damaged. Copy or export it again. ({error})") from error
            column_sets.append(set(metadata.schema.to_arrow_schema().names))
            if missing_columns := required_columns - column_sets[-1]:
                raise TrainingError(f"{file} lacks the columns {', '.join(sorted(missing_columns))}.")
            if metadata.num_rows:
                files.append(file)
        if not files and not may_be_empty:
            raise TrainingError(
                f"Export {self.manifest.name} has no {split} reviews. A run needs train, validation and "
                "test reviews: collect more, or export with looser filters."
            )
        return files, set.intersection(*column_sets) if column_sets else set()


def open_export(path: Path) -> Export:
    try:
        manifest = read_manifest(path)
    except ManifestError as error:
        raise TrainingError(str(error)) from error
    return Export(path.resolve(), ManifestSummary.model_validate(manifest.to_dict()))
