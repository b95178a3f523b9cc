"""Resolves the sources that an export reads, and the revision of each."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

from cleaning import pseudonyms
from cleaning.errors import CleaningError
from db import snapshot, sources
from db.connection import Connection
from db.sources import Source
from derlem_core.manifest import read_manifest

SourceRevisions = list[tuple[Source, int]]


def resolve_revisions(
    conn: Connection, pseudonym_key: bytes, source_names: Sequence[str], as_of: dt.datetime | Path | None
) -> SourceRevisions:
    """Sorted by name, so that the order of `source_names` doesn't affect the export."""
    if isinstance(as_of, Path):
        return _read_export_revisions(conn, pseudonym_key, source_names, as_of)
    source_names = source_names or [_get_only_source_name(conn)]
    selected = [sources.get_source(conn, name) for name in sorted(set(source_names))]
    if not as_of:
        return [(source, source.revision) for source in selected]
    return [_get_source_at(conn, source, snapshot.get_revision_at(conn, source, as_of)) for source in selected]


def get_language(source_revisions: SourceRevisions) -> str:
    """Raises if the sources differ in language."""
    languages = {source.language for source, _ in source_revisions}
    if len(languages) > 1:
        details = ", ".join(f"{source.name} is {source.language}" for source, _ in source_revisions)
        raise CleaningError(f"an export has one language, but {details}")
    return languages.pop()


def _get_only_source_name(conn: Connection) -> str:
    names = sources.list_source_names(conn)
    if not names:
        raise CleaningError("the store has no sources: crawl or import one first")
    if len(names) > 1:
        raise CleaningError(f"the store has {len(names)} sources: choose with --source from {', '.join(names)}")
    return names[0]


def _get_source_at(conn: Connection, source: Source, revision: int) -> tuple[Source, int]:
    return sources.get_settings_at(conn, source, revision), revision


def _read_export_revisions(
    conn: Connection, pseudonym_key: bytes, source_names: Sequence[str], export_directory: Path
) -> SourceRevisions:
    records = {record.name: record for record in read_manifest(export_directory).sources}
    source_revisions = []
    for name in sorted(set(source_names or records)):
        if name not in records:
            raise CleaningError(f"{export_directory} was made from {', '.join(records)}, not from {name}")
        record = records[name]
        source = sources.get_source(conn, name)
        fingerprint = pseudonyms.compute_source_fingerprint(pseudonym_key, source.id)
        if record.origin != fingerprint or record.revision > source.revision:
            raise CleaningError(
                f"{export_directory} was made from a different source named {name} than this store's; "
                "give a time instead"
            )
        source_revisions.append(_get_source_at(conn, source, record.revision))
    return source_revisions
