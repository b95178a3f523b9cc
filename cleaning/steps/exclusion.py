"""A recipe's `exclude` files: reading their review ids, and checking that they belong to the exported sources."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from cleaning import pseudonyms
from cleaning.errors import CleaningError
from cleaning.input_files import read_text_file
from db import snapshot, sources
from db.connection import Connection
from db.secrets import get_pseudonym_key
from derlem_core.counts import format_count


def read_review_ids(file_name: str) -> set[str]:
    """The ids in the file, in any layout: a bare list, CSV or JSON Lines."""
    text = read_text_file(Path(file_name))
    review_ids = set(re.findall(r"\br[0-9a-f]{20}\b", text))
    if text.strip() and not review_ids:
        raise CleaningError(f"{file_name} holds no review_id of an export")
    return review_ids


def check_files_match(
    conn: Connection, file_names: Sequence[str], source_names: Sequence[str], current_ids: pl.Series
) -> None:
    """Raises for a file that lists ids, none of which is in the sources.

    A listed review that its site has since removed still matches, so an unchanged list doesn't block later exports.
    """
    for file_name in file_names:
        listed_ids = read_review_ids(file_name)
        if not listed_ids or current_ids.is_in(list(listed_ids)).any():
            continue
        if listed_ids.isdisjoint(_iter_stored_ids(conn, source_names)):
            raise CleaningError(
                f"the exclude file {file_name} matches no review of {', '.join(source_names)}: "
                f"its {format_count(len(listed_ids), 'id is', 'ids are')} from another source or store, or erased"
            )


def _iter_stored_ids(conn: Connection, source_names: Sequence[str]) -> Iterator[str]:
    key = get_pseudonym_key(conn)
    for name in source_names:
        # Read to the end first: an abandoned COPY would leave the connection busy.
        for batch in list(snapshot.read_review_keys(conn, sources.get_source(conn, name))):
            yield from (
                pseudonyms.compute_review_id(key, name, review_key, twin) for review_key, twin in batch.iter_rows()
            )
