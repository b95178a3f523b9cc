"""Reads the directories of Maas et al. (2011): `train/pos/200_8.txt` is review 200, rated 8 out of 10."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from crawler.files import cell_parsers, decoding
from crawler.files.report import Report
from crawler.files.tables import Table
from db.records import MAX_TEXT_LENGTH

_REVIEW_FILE_NAME = re.compile(r"(\d+)_(\d+)\.txt")


def is_review_directory(directory: Path, file_names: Sequence[str]) -> bool:
    return directory.name in ("pos", "neg", "unsup") and any(map(_REVIEW_FILE_NAME.fullmatch, file_names))


def read_tables(directory: Path, file_names: Sequence[str], name: str, report: Report) -> Iterator[Table]:
    """Yields a one-row table per file, so that an error names the file."""
    if directory.name == "unsup":
        report.add_note(f"{name}: skipped, since these reviews have no rating and belong to neither split")
        return
    urls_path = directory.with_name(f"urls_{directory.name}.txt")
    film_ids = _read_film_ids(urls_path)
    split_name = directory.parent.name
    matches = filter(None, map(_REVIEW_FILE_NAME.fullmatch, file_names))
    for number, rating, file_name in sorted((int(match[1]), int(match[2]), match[0]) for match in matches):
        if number not in film_ids:
            report.add_note(f"{name}: reviews with no film in {urls_path.name} are stored under the item 'unknown'")
        with (directory / file_name).open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            text = file.read(MAX_TEXT_LENGTH + 1)
        row = {
            "id": f"{split_name}/{directory.name}/{number}",
            "item_id": film_ids.get(number, "unknown"),
            "rating": rating,
            "rating_max": 10,
            "split": cell_parsers.SPLITS_BY_NAME.get(split_name),
            "text": text,
        }
        rows = iter([(None, decoding.find_encoding_error(text) or row)])
        yield Table(f"{name}/{file_name}", rows, has_standard_names=True)


def _read_film_ids(urls_path: Path) -> dict[int, str]:
    """Line N of `urls_pos.txt`, counting from 0, is the URL of review N's film."""
    lines = urls_path.read_text("utf-8", "replace").splitlines() if urls_path.exists() else []
    return {number: match[0] for number, line in enumerate(lines) if (match := re.search(r"tt\d+", line))}
