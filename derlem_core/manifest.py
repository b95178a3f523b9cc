"""An export's manifest.json: the contract between cleaning, which writes it, and everything that reads exports."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from derlem_core.errors import DerlemError

EXPORT_FORMAT = 1
MANIFEST_FILENAME = "manifest.json"
DATA_DIRECTORY = "data"


class ManifestError(DerlemError):
    """A directory has no manifest, a damaged one, or one of a later format."""


class _Record(BaseModel):
    # An export's name hashes its manifest, so unknown keys must survive, and fields keep their order.
    model_config = ConfigDict(extra="allow", validate_by_name=True, serialize_by_alias=True)


class SourceRecord(_Record):
    """A source, as of the revision that was exported."""

    name: str
    site: str | None = None
    origin: str | None = None
    revision: int = 0
    reviews: int = 0
    rating_max: float | None = None
    editorial: bool = False
    own_split: bool = False
    synthetic: bool = False
    item_minimum_waived: bool = False
    """Whether the default `min_item_reviews` was skipped, since it would have dropped nearly all of the source."""
    url: str | None = None
    collected_from: str | None = None
    collected_until: str | None = None
    """The UTC dates of the first and the last crawl or import that changed the source."""


class StepCount(_Record):
    """The number of reviews that entered a step, left it, and were changed by it."""

    step: str
    input_count: int = Field(alias="in")
    output_count: int = Field(alias="out")
    changed: int

    @property
    def dropped_count(self) -> int:
        return self.input_count - self.output_count


class ErasureRecord(_Record):
    """The ISO date of an erasure, and the number of reviews that it removed from the export."""

    date: str
    reviews: int


class RebuildRecord(_Record):
    """The links-only export that was rebuilt, and the counts of its reviews that were not matched by hash."""

    name: str
    missing: int
    changed: int
    unverified: int = 0
    skipped_steps: list[str] = []
    """The custom steps that changed texts in the published dataset. A rebuild never runs them."""


class AnnotationRecord(_Record):
    """The export of which this one is an annotated copy, and the description of each model-labelled column."""

    original: str
    topics: list[str]
    columns: dict[str, str]


class Manifest(_Record):
    format: int
    name: str
    language: str
    rating_max: float | None
    synthetic: bool
    links_only: bool = False
    formats: list[str] = []
    sources: list[SourceRecord]
    splits: dict[str, int] = {}
    counts: list[StepCount] = []
    erasures: list[ErasureRecord] = []
    annotation: AnnotationRecord | None = None
    files: dict[str, str] = {}
    """The SHA-256 of each file, by its relative path."""
    recipe: dict[str, Any]
    """As `cleaning.text.clean` takes it."""
    rebuilt_from: RebuildRecord | None = None
    derlem_version: str | None = None

    def __getitem__(self, key: str) -> Any:
        """The value of `key` in manifest.json, as plain dicts and lists."""
        return self.model_dump(include={key}, exclude_unset=True)[key]

    @property
    def source_names(self) -> list[str]:
        return [source.name for source in self.sources]

    @property
    def review_count(self) -> int:
        return sum(self.splits.values())

    @property
    def extra_names(self) -> list[str]:
        """The extra fields that the recipe keeps as columns."""
        return list(self.recipe.get("keep", ()))

    @property
    def is_tokenized(self) -> bool:
        return any(step["name"] == "tokens" for step in self.recipe["steps"])

    @property
    def data_checksums(self) -> dict[str, str]:
        """The entries of `files` that hold the splits."""
        return {name: checksum for name, checksum in self.files.items() if name.startswith(f"{DATA_DIRECTORY}/")}

    def to_dict(self) -> dict[str, Any]:
        """As manifest.json has it. A key that the file lacked stays absent."""
        return self.model_dump(exclude_unset=True)


def read_manifest(export_directory: Path) -> Manifest:
    path = export_directory / MANIFEST_FILENAME
    if not path.is_file():
        raise ManifestError(f"{export_directory} is not an export: it has no {MANIFEST_FILENAME}")
    try:
        values = json.loads(path.read_bytes())
        # A later format may have other fields, so this check precedes validation.
        if values["format"] > EXPORT_FORMAT:
            raise ManifestError(f"{export_directory} has export format {values['format']}; upgrade derlem to read it")
        manifest = Manifest.model_validate(values)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"]))
        raise ManifestError(f"{path} is damaged: {location}: {first_error['msg']}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ManifestError(f"{path} is damaged, or is not an export's manifest") from None
    if any(name.is_absolute() or ".." in name.parts for name in map(PurePosixPath, manifest.files)):
        raise ManifestError(f"{path} lists files outside its directory")
    return manifest


def write_manifest(export_directory: Path, manifest: Manifest) -> None:
    text = json.dumps(manifest.to_dict(), ensure_ascii=False, indent=1)
    (export_directory / MANIFEST_FILENAME).write_text(text + "\n", encoding="utf-8")
