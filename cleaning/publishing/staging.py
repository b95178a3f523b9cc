"""Builds the copy of an export that is published: a complete export, without anything about its dropped reviews."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml  # type: ignore[import-untyped]
from huggingface_hub import DatasetCard

from cleaning.audit.results import AUDIT_FILENAME
from cleaning.errors import CleaningError
from cleaning.output import dataset_card, derived_files, directory, publisher_files
from cleaning.output.parquet import ITEMS_FILENAME
from cleaning.output.publisher_files import CARD_FILENAME, GENERATED_CARD_FILENAME, REPOSITORY_FILENAME
from cleaning.pipeline import executors
from derlem_core.atomic_files import write_atomically
from derlem_core.manifest import Manifest, read_manifest

_UNKNOWN_LICENSE = "unknown"


@dataclass(frozen=True)
class StagedCopy:
    directory: Path
    manifest: Manifest
    file_sizes: dict[str, int]
    withheld_names: list[str]


def read_license(export_directory: Path) -> str | None:
    """The licence in the header of an edited card, or else the recipe's."""
    manifest = read_manifest(export_directory)
    recipe_license: str | None = manifest.recipe["card"]["license"]
    return _read_edited_license(export_directory, manifest) or recipe_license


def _read_edited_license(export_directory: Path, manifest: Manifest) -> str | None:
    """None unless an edited card's header has another licence than the recipe."""
    if CARD_FILENAME not in directory.list_edited_documents(export_directory, manifest.files):
        return None
    card_license = _parse_card(export_directory / CARD_FILENAME).data.get("license")
    if card_license in (None, _UNKNOWN_LICENSE, dataset_card.get_hub_license(manifest.recipe["card"]["license"])):
        return None
    return ", ".join(map(str, card_license)) if isinstance(card_license, list) else str(card_license)


@contextmanager
def stage_copy(export_directory: Path, *, license_name: str, url: str, publisher: str) -> Iterator[StagedCopy]:
    """The copy's card and Croissant file have the licence, URL and date. `export_directory` is not modified.

    Files are included by name, so neither the report, which quotes dropped reviews, nor a user's notes are sent.
    """
    if problems := directory.verify_export(export_directory):
        raise CleaningError(f"{export_directory} is damaged: {problems[0]}")
    original = read_manifest(export_directory)
    manifest = original.model_copy(deep=True)
    today = dt.datetime.now(dt.UTC).date().isoformat()
    manifest.recipe["card"] |= {"license": license_name, "publisher": publisher, "published": today}
    manifest.recipe["card"]["url"] = original.recipe["card"].get("url") or url
    table_names = [*original.data_checksums, ITEMS_FILENAME, AUDIT_FILENAME]
    manifest.files = {name: checksum for name, checksum in original.files.items() if name in table_names}
    untracked_names = directory.list_untracked_files(export_directory, original)

    with directory.create_staging_directory(export_directory.parent) as staging_directory:
        for name in manifest.files:
            publisher_files.link_file((export_directory / name).resolve(), staging_directory / name)
        with executors.open_thread_pool() as pool:
            derived_files.write_derived_files(staging_directory, manifest, pool)
        for name in filter(REPOSITORY_FILENAME.fullmatch, untracked_names):
            if not (export_directory / name).is_symlink():  # a downloaded export's link may point to any file
                publisher_files.link_file(export_directory / name, staging_directory / name)
        for name in directory.list_edited_documents(export_directory, original.files):
            publisher_files.carry_over_document(export_directory / name, staging_directory)
        (staging_directory / GENERATED_CARD_FILENAME).unlink(missing_ok=True)
        if license_name != _read_edited_license(export_directory, original):
            _set_card_license(staging_directory / CARD_FILENAME, license_name)

        paths = sorted(path for path in staging_directory.rglob("*") if path.is_file())
        file_sizes = {path.relative_to(staging_directory).as_posix(): path.stat().st_size for path in paths}
        local_names = {".git" if name.startswith(".git/") else name for name in (*original.files, *untracked_names)}
        yield StagedCopy(staging_directory, manifest, file_sizes, sorted(local_names - file_sizes.keys()))


def _parse_card(path: Path) -> DatasetCard:
    try:
        return DatasetCard(path.read_text(encoding="utf-8-sig"), ignore_metadata_errors=True)
    except (ValueError, yaml.YAMLError) as error:
        raise CleaningError(f"{path} needs UTF-8 text and a valid YAML header: {error}") from None


def _set_card_license(path: Path, license_name: str) -> None:
    """A generated card has it already, and is left as it is."""
    card = _parse_card(path)
    hub_license = dataset_card.get_hub_license(license_name)
    if card.data.get("license") == hub_license:
        return
    card.data["license"] = hub_license
    card.data["license_name"] = "custom" if hub_license == "other" else None
    write_atomically(path, str(card))
