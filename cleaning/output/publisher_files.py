"""The files that a publisher adds to an export's directory or edits in it. Whatever replaces the export keeps them."""

import json
import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from cleaning.output.parquet import is_data_file_name
from derlem_core.atomic_files import write_atomically

CARD_FILENAME = "README.md"
CROISSANT_FILENAME = "croissant.json"
EDITABLE_FILENAMES = (CARD_FILENAME, CROISSANT_FILENAME)
GENERATED_CARD_FILENAME = "README.generated.md"
"""The current card as derlem writes it, beside one that the publisher has edited."""

REPOSITORY_FILENAME = re.compile(r"\.gitattributes|CITATION\.cff|LICEN[CS]E(\.md|\.txt)?")
_CARD_DATA_ENTRY = re.compile(
    rb"^  description: Data checksum \w+\r?\n(?:  data_files:\r?\n(?:  - split: \w+\r?\n    path: .*\n)*)?",
    re.MULTILINE,
)
_CROISSANT_DATA_KEYS = ("distribution", "recordSet")


def link_file(source: Path, target: Path) -> None:
    """A hard link, or a copy if the file system has none. A symbolic link is not followed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)


def carry_over_added_files(old_directory: Path, new_directory: Path, skipped_names: Collection[str]) -> None:
    """A file that would replace one of the new export's, or be loaded as its data, gets the suffix `.orig`."""
    for parent, directory_names, filenames in old_directory.walk():
        relative_parent = parent.relative_to(old_directory)
        if not directory_names and not filenames and relative_parent.parts[:1] == (".git",):
            (new_directory / relative_parent).mkdir(parents=True, exist_ok=True)  # git requires `refs`, even empty
        for filename in sorted(filenames, reverse=True):  # so that an existing `NAME.orig` keeps its name
            name = (relative_parent / filename).as_posix()
            if name in skipped_names:
                continue
            while os.path.lexists(new_directory / name) or is_data_file_name(name):
                name += ".orig"
            link_file(parent / filename, new_directory / name)


def carry_over_document(edited_path: Path, new_directory: Path) -> None:
    """Replaces the generated card or Croissant file with the edited one, in which it updates the data's entries."""
    generated_path = new_directory / edited_path.name
    edited = edited_path.read_bytes()
    generated = generated_path.read_bytes()
    if edited_path.name == CARD_FILENAME:
        write_atomically(new_directory / GENERATED_CARD_FILENAME, generated)
        write_atomically(generated_path, _update_card(edited, generated))
    else:
        write_atomically(generated_path, _update_croissant(edited, generated))


def _update_card(edited: bytes, generated: bytes) -> bytes:
    """With a stale checksum, `load_dataset` would return cached rows, including erased ones."""
    [data_entry, *_] = _CARD_DATA_ENTRY.findall(generated)
    checksum_line, _, _ = data_entry.partition(b"\n")

    def update_entry(match: re.Match[bytes]) -> bytes:
        return bytes(data_entry if b"data_files" in match[0] else checksum_line + b"\n")

    return _CARD_DATA_ENTRY.sub(update_entry, edited, count=1)


def _update_croissant(edited: bytes, generated: bytes) -> bytes:
    """An edited file that is not a JSON object is returned unchanged."""
    data_entries = {key: value for key, value in json.loads(generated).items() if key in _CROISSANT_DATA_KEYS}
    with suppress(ValueError, TypeError):
        return json.dumps(json.loads(edited) | data_entries, ensure_ascii=False, indent=1).encode() + b"\n"
    return edited
