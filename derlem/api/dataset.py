"""An export directory, as the API returns it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from derlem.api.display import Result
from derlem_core.errors import DerlemError
from derlem_core.export_directory import ExportDirectory
from derlem_core.manifest import MANIFEST_FILENAME, read_manifest

if TYPE_CHECKING:
    import datasets


@dataclass(frozen=True)
class Dataset(ExportDirectory, Result):
    @classmethod
    def open(cls, path: Path) -> Self:
        return cls(path.resolve(), read_manifest(path))

    def __fspath__(self) -> str:
        return str(self.path)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "path": str(self.path),
            "synthetic": self.manifest.synthetic,
            "reviews": self.reviews,
            "splits": self.splits,
            "dropped": self.dropped,
        }

    def check_has_text(self) -> None:
        if self.manifest.links_only:
            raise DerlemError(f"{self.name} holds only links, and no text: `derlem exports rebuild` it first")

    def find_generated_card(self) -> Path | None:
        """The card that an export or an erasure wrote beside an edited README.md, instead of replacing it."""
        from cleaning.output.publisher_files import GENERATED_CARD_FILENAME

        path = self.path / GENERATED_CARD_FILENAME
        return path if path.is_file() else None

    def list_files(self) -> dict[str, Path]:
        """The export's own files, by relative path. A symbolic link to a file outside the export is omitted."""
        paths = {name: (self.path / name).resolve() for name in [*self.manifest.files, MANIFEST_FILENAME]}
        return {name: path for name, path in paths.items() if path.is_relative_to(self.path) and path.is_file()}

    def load_splits(self) -> datasets.DatasetDict:
        """The non-empty splits, in memory. A cache on disk would keep copies of erased reviews."""
        import datasets
        import pyarrow as pa
        import pyarrow.parquet as pq

        splits = datasets.DatasetDict()
        for split, review_count in self.splits.items():
            if not review_count:
                continue
            names = sorted(name for name in self.manifest.files if name.startswith(f"data/{split}-"))
            try:
                table = pa.concat_tables(pq.ParquetFile(self.path / name).read() for name in names)
            except pa.ArrowException as error:
                raise DerlemError(f"the {split} split of {self.path} is damaged: {error}") from error
            splits[split] = datasets.Dataset(table, split=datasets.NamedSplit(split))
        return splits
