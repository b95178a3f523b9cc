"""Repeats the logged erasures that a restored store predates."""

from collections import defaultdict
from dataclasses import dataclass, field

from db import erasure, sources
from db.connection import Connection
from db.secrets import find_pseudonym_key, get_pseudonym_key
from db.tombstones import Tombstones, list_tombstones
from derlem.api.erasure import ErasureResult, Subject, erase_subject
from derlem.api.erasure_log import ErasureEntry, compute_key_id
from derlem.settings import Settings


@dataclass
class Replay:
    results: list[ErasureResult] = field(default_factory=list)
    skipped_count: int = 0  # entries under another key, whose authors can't be identified


def replay_erasures(conn: Connection, settings: Settings, entries: list[ErasureEntry]) -> Replay:
    """An author whom the store lacks still gets a tombstone, so that no later crawl or import stores them."""
    key = find_pseudonym_key(conn)
    if key is None:
        subjects = _identify_by_review_number(conn, entries)
        skipped_count = len(entries) - len(subjects)
    else:
        key_id = compute_key_id(key)
        own_entries = [entry for entry in entries if entry.key_id == key_id]
        subjects = _identify_by_digest(conn, own_entries)
        skipped_count = len(entries) - len(own_entries)
    return Replay([erase_subject(conn, settings, subject) for subject in subjects], skipped_count)


def _identify_by_digest(conn: Connection, entries: list[ErasureEntry]) -> list[Subject]:
    """Omits the erasures that the store already has."""
    tombstones = set(list_tombstones(conn))
    subjects_by_source: dict[str, dict[bytes, Subject]] = defaultdict(dict)
    for entry in entries:
        digest = bytes.fromhex(entry.digest)
        if (entry.source, digest) not in tombstones:
            subjects_by_source[entry.source][digest] = Subject(entry.source, None, digest, entry.user or "")
    for source_name, subjects in subjects_by_source.items():
        if source := sources.find_source(conn, source_name):
            compute_digest = Tombstones(conn, source_name).compute_digest
            for author in erasure.iter_author_signatures(conn, source):
                if (digest := compute_digest(author)) in subjects:
                    subjects[digest] = Subject.from_author(get_pseudonym_key(conn), source_name, author)
    return [subject for subjects in subjects_by_source.values() for subject in subjects.values()]


def _identify_by_review_number(conn: Connection, entries: list[ErasureEntry]) -> list[Subject]:
    """derlem 0.1 created the key at the first export or erasure, so its backups from before that have none."""
    return [
        Subject.from_author(get_pseudonym_key(conn), entry.source, author)
        for entry in entries
        if entry.source_created_at
        and entry.review_number
        and (author := erasure.find_review_author(conn, entry.source_created_at, entry.review_number))
    ]
