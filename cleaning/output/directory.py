"""An export's directory: verifying its checksums, and replacing or removing it atomically."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cleaning.errors import CleaningError
from cleaning.output import publisher_files
from cleaning.output.parquet import is_data_file_name
from cleaning.output.publisher_files import CARD_FILENAME, EDITABLE_FILENAMES, GENERATED_CARD_FILENAME
from derlem_core.atomic_files import sync_path
from derlem_core.locks import lock_path
from derlem_core.manifest import MANIFEST_FILENAME, Manifest, ManifestError, read_manifest
from derlem_core.temporary_files import Prefix, create_temporary_directory

_FILE_MANAGER_METADATA = (".DS_Store", "Thumbs.db", "desktop.ini")
_GENERATED_FILENAMES = (MANIFEST_FILENAME, GENERATED_CARD_FILENAME)  # derlem's, though no manifest lists them


def compute_checksums(export_directory: Path, known_checksums: Mapping[str, str]) -> dict[str, str]:
    """The SHA-256 of every file but the manifest. Files in `known_checksums` are not read."""
    return {
        name: known_checksums.get(name) or _compute_checksum(export_directory / name)
        for name in _list_files(export_directory)
    }


def list_untracked_files(export_directory: Path, manifest: Manifest) -> list[str]:
    """The relative paths of the files that `manifest` doesn't list."""
    return [name for name in _list_files(export_directory) if name not in manifest.files]


def list_edited_documents(export_directory: Path, checksums: Mapping[str, str]) -> list[str]:
    """Those of the card and the Croissant file that differ from `checksums`, which is a manifest's `files`."""
    paths = [export_directory / name for name in EDITABLE_FILENAMES]
    return [path.name for path in paths if path.is_file() and _compute_checksum(path) != checksums.get(path.name)]


def verify_export(export_directory: Path) -> list[str]:
    """Returns one message per problem. A publisher's edits to the card or the Croissant file are none."""
    try:
        manifest = read_manifest(export_directory)
    except ManifestError as error:
        return [str(error)]
    problems = []
    for name, expected_checksum in manifest.files.items():
        path = export_directory / name
        if name in EDITABLE_FILENAMES:
            continue
        if not path.is_file():
            problems.append(f"{name} is missing")
        elif _compute_checksum(path) != expected_checksum:
            problems.append(f"{name} has changed")
    for name in filter(is_data_file_name, list_untracked_files(export_directory, manifest)):
        problems.append(f"{name} is not part of the export")
    return problems


def check_replaceable(directory: Path) -> None:
    """Raises unless `directory` is absent, an export, or holds at most the files of a new dataset repository."""
    if not directory.exists():
        return
    if not directory.is_dir():
        raise CleaningError(f"{directory} is a file, not a directory")
    if (directory / MANIFEST_FILENAME).exists():
        _read_tracked_files(directory)
    elif not all(map(_is_repository_file, _list_files(directory))):
        raise CleaningError(f"{directory} is not empty and is not an export; choose another directory")


def check_same_export(directory: Path, is_same: Callable[[Manifest], bool]) -> None:
    """Raises if `directory` holds an export whose manifest `is_same` rejects."""
    if not (directory / MANIFEST_FILENAME).exists():
        return
    existing = read_manifest(directory)
    if not is_same(existing):
        raise CleaningError(
            f"{directory} holds another export, {existing.name}; choose another --out, or replace it with --force"
        )


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yields a hidden directory in `parent`, and removes it afterwards. Those of killed exports are removed first."""
    parent.mkdir(parents=True, exist_ok=True)
    with create_temporary_directory(Prefix.EXPORT, parent) as temporary_directory:
        staging_directory = temporary_directory / "new"
        staging_directory.mkdir()
        yield staging_directory


def commit_directory(staging_directory: Path, target: Path, *, check_target: bool = True, force: bool = False) -> None:
    """Renames `staging_directory` to `target`. What it replaces is removed when the staging context exits.

    The files that a publisher has added to `target` or edited are kept. With `check_target`, it replaces only what
    `check_replaceable` accepts, and an export of another name only with `force`.
    """
    for path in (*staging_directory.rglob("*"), staging_directory):
        sync_path(path)
    with lock_path(target.parent):
        if check_target:
            new_name = read_manifest(staging_directory).name
            if target.name != new_name:  # otherwise it holds what `remove_export` has left
                check_replaceable(target)
            if not force:
                check_same_export(target, lambda existing: existing.name == new_name)
        if target.exists():
            _carry_over_publisher_files(target, staging_directory)
        _swap_directory(staging_directory, target)


def remove_export(export_directory: Path, *, keep_added_files: bool = False) -> None:
    """If a publisher has added or edited files, it raises, or with `keep_added_files` removes all but those."""
    tracked_files = _read_tracked_files(export_directory)
    added_names = [name for name in _list_files(export_directory) if name not in tracked_files]
    edited_names = list_edited_documents(export_directory, tracked_files)
    if (kept_names := added_names + edited_names) and not keep_added_files:
        raise CleaningError(
            f"{export_directory} also holds {kept_names[0]}, which was added or edited; "
            "keep_added_files=True removes the rest"
        )
    with create_staging_directory(export_directory.parent) as staging_directory:
        if not kept_names:
            export_directory.rename(staging_directory.with_name("old"))
            return
        removed_names = {*tracked_files, *_GENERATED_FILENAMES} - set(edited_names)
        publisher_files.carry_over_added_files(export_directory, staging_directory, removed_names)
        _swap_directory(staging_directory, export_directory)


def _read_tracked_files(directory: Path) -> dict[str, str]:
    """The checksums of the files that are derlem's, and none if `directory` has no manifest."""
    if not (directory / MANIFEST_FILENAME).exists():
        return {}
    try:
        return read_manifest(directory).files
    except ManifestError as error:
        raise CleaningError(f"{error}; derlem replaces or removes only the files that a manifest lists") from None


def _is_repository_file(name: str) -> bool:
    is_git_file = name.startswith(".git/") or name == ".gitignore"
    return is_git_file or name == CARD_FILENAME or bool(publisher_files.REPOSITORY_FILENAME.fullmatch(name))


def _carry_over_publisher_files(target: Path, staging_directory: Path) -> None:
    tracked_files = _read_tracked_files(target)
    for name in list_edited_documents(target, tracked_files):
        publisher_files.carry_over_document(target / name, staging_directory)
    skipped_names = {*tracked_files, *_GENERATED_FILENAMES, *EDITABLE_FILENAMES}
    publisher_files.carry_over_added_files(target, staging_directory, skipped_names)
    sync_path(staging_directory)


def _swap_directory(staging_directory: Path, target: Path) -> None:
    replaced = staging_directory.with_name("old")
    try:
        if target.exists():
            target.rename(replaced)
        staging_directory.rename(target)
    finally:
        if replaced.exists() and not target.exists():
            replaced.rename(target)


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _list_files(directory: Path) -> list[str]:
    names = (
        (parent / filename).relative_to(directory).as_posix()
        for parent, _, filenames in directory.walk()
        for filename in filenames
    )
    return sorted(
        name for name in names if name not in _GENERATED_FILENAMES and not name.endswith(_FILE_MANAGER_METADATA)
    )
