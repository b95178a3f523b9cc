"""Copies records, a chunk at a time, into temporary tables, from which `db.review_writer` stores them."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from psycopg.copy import Copy, FileWriter
from psycopg.types.string import BytesBinaryDumper

from db.connection import Connection
from db.errors import StoreError
from db.records import MAX_ID_LENGTH, FileBoundary, Item, Review
from db.sanitization import encode_text, serialize_json
from db.tombstones import Tombstones

_MAX_CHUNK_RECORDS = 10_000  # records
_MAX_CHUNK_CHARACTERS = 32 << 20  # characters
_DERIVED_KEY_LENGTH = 24

# `seen_review`, `seen_author` and `file_start` carry state from the earlier chunks of a batch to the later ones: the
# last file that contained each stored review, authors' details, and the first review that each chunk of a file added.
_CREATE_TABLES = """
CREATE TEMP TABLE staged (
    n bigint, file bigint, known_item_id bigint, known_author_id bigint,
    key text COLLATE "C", has_id bool, has_derived_key bool, digest uuid,
    item text COLLATE "C", author text COLLATE "C", author_name text, author_extra jsonb,
    rating float8, rating_max float8, date date, date_is_rough bool, time time, verified bool,
    helpful_yes bigint, helpful_all bigint, split text, url text, extra jsonb,
    label text, reply text, title text, text text
);
ALTER TABLE staged ALTER text SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
CREATE TEMP TABLE staged_item (
    id text COLLATE "C" PRIMARY KEY, title text, categories text[], description text, url text, extra jsonb
);
CREATE TEMP TABLE resolved (
    n bigint, file bigint, review_id bigint, outcome text, item_id bigint, author_id bigint, twin bigint,
    has_short_number bool, is_provisional bool
);
CREATE TEMP TABLE identical_row (
    n bigint, file bigint, key text COLLATE "C", item_id bigint, digest uuid, time time, label text, rating_max float8,
    review_id bigint, outcome text, author_id bigint, last_twin bigint, is_provisional bool
);
CREATE TEMP TABLE found_item (key text, id bigint);
CREATE TEMP TABLE found_author (key text, id bigint);
CREATE TEMP TABLE seen_review (review_id bigint PRIMARY KEY, file bigint);
CREATE TEMP TABLE file_start (file bigint, review_id bigint);
CREATE TEMP TABLE seen_author (n bigint, author text COLLATE "C", author_name text, author_extra jsonb)
"""

# Binary COPY sends a bytea as it is, so text, JSON and the digest go as bytes that are encoded only once.
_COPY_TYPES = [
    *("int8", "int8", "int8", "int8"),
    *("bytea", "bool", "bool", "bytea"),
    *("bytea", "bytea", "bytea", "bytea"),
    *("float8", "float8", "date", "bool", "time", "bool"),
    *("int8", "int8", "text", "bytea", "bytea"),
    *("bytea", "bytea", "bytea", "bytea"),
]
_JSONB_VERSION = b"\1"
_MAX_JSON_BYTES = 32 << 20  # bytes of items in one statement; a jsonb value ends at 256 MB

_ADD_ITEMS = """
INSERT INTO staged_item AS old SELECT * FROM jsonb_populate_recordset(NULL::staged_item, %s::jsonb)
ON CONFLICT (id) DO UPDATE SET
    title = coalesce(excluded.title, old.title), categories = coalesce(excluded.categories, old.categories),
    description = coalesce(excluded.description, old.description), url = coalesce(excluded.url, old.url),
    extra = coalesce(old.extra || excluded.extra, excluded.extra, old.extra)
"""


type Record = Review | Item | FileBoundary


@dataclass
class Chunk:
    row_count: int = 0
    copy_data: bytes = b""
    items: dict[str, Item] = field(default_factory=dict)
    erased_count: int = 0
    has_reply_or_label: bool = False
    is_last: bool = False


def prepare_tables(conn: Connection) -> None:
    [(exists,)] = conn.execute("SELECT to_regclass('pg_temp.staged') IS NOT NULL")
    conn.execute("TRUNCATE staged, staged_item, resolved" if exists else _CREATE_TABLES)


def iter_chunks(
    conn: Connection,
    records: Iterable[Record],
    tombstones: Tombstones,
    item_ids: dict[str, int],
    author_ids: dict[str, int],
) -> Iterator[Chunk]:
    """Encodes `records` for COPY without a round trip to Postgres. The last chunk may be empty.

    `item_ids` and `author_ids` have the store's ids of some keys, and may grow between chunks.
    """
    cursor = conn.cursor()
    # psycopg's default dumper for the bytea type is written in Python, and would triple the time of `write_row`.
    cursor.adapters.register_dumper(bytes, BytesBinaryDumper)
    has_tombstones = bool(tombstones)
    remaining_records = iter(records)
    row_number = 0
    file_number = 0
    while True:
        chunk = Chunk()
        buffer = io.BytesIO()
        character_count = 0
        with Copy(cursor, binary=True, writer=FileWriter(buffer)) as copy:
            copy.set_types(_COPY_TYPES)
            for record_count, record in enumerate(remaining_records, 1):
                if isinstance(record, Item):
                    _merge_item(chunk.items, record)
                elif isinstance(record, FileBoundary):
                    file_number += 1
                elif has_tombstones and tombstones.has_review_author(record):
                    chunk.erased_count += 1
                else:
                    row_number += 1
                    chunk.row_count += 1
                    character_count += len(record.text)
                    if record.reply or record.label:
                        chunk.has_reply_or_label = True
                        character_count += len(record.reply or "")
                    item_id = item_ids.get(record.item)
                    author_id = author_ids.get(record.author or "")
                    copy.write_row((row_number, file_number, item_id, author_id, *_build_row(record)))
                if record_count == _MAX_CHUNK_RECORDS or character_count > _MAX_CHUNK_CHARACTERS:
                    break
            else:
                chunk.is_last = True
        chunk.copy_data = buffer.getvalue()
        yield chunk
        if chunk.is_last:
            return


def stage_chunk(conn: Connection, chunk: Chunk) -> None:
    if chunk.row_count:
        with conn.cursor().copy("COPY staged FROM STDIN (FORMAT binary)") as copy:
            copy.write(chunk.copy_data)
    _add_items(conn, list(chunk.items.values()))


def _derive_key(review: Review, digest: bytes) -> str:
    """Returns a hash of author, item and date, plus `digest` if there is no author id."""
    date = "" if review.date is None or review.date_is_rough else review.date.isoformat()
    if review.author:
        identity = f"id\0{review.author}\0{review.item}\0{date}"
    else:
        identity = f"name\0{review.author_name or ''}\0{review.item}\0{date}\0{digest.hex()}"
    return _hash_bytes(identity.encode(errors="replace")).hex()[:_DERIVED_KEY_LENGTH]


def _build_row(review: Review) -> tuple[Any, ...]:
    if error := review.get_validation_error():
        raise StoreError(f"a review of {review.item[:80]!r} can't be stored: {error}")
    text = encode_text(review.text)
    title = encode_text(review.title) if review.title else b""
    rating = None if review.rating is None else float(review.rating)
    digest = _hash_bytes(b"%a\0%b\0%b" % (rating, title, text))
    key = review.id or _derive_key(review, digest)
    # `derlem reviews` lists a derived key as the review's id.
    has_derived_key = not review.id or (len(key) == _DERIVED_KEY_LENGTH and key == _derive_key(review, digest))
    return (
        encode_text(key),
        bool(review.id),
        has_derived_key,
        digest,
        encode_text(review.item),
        (review.author and encode_text(review.author)) or None,
        (review.author_name and encode_text(review.author_name)) or None,
        _JSONB_VERSION + serialize_json(review.author_extra) if review.author_extra else None,
        rating,
        review.rating_max,
        review.date,
        review.date_is_rough,
        review.time,
        review.verified,
        review.helpful_yes,
        review.helpful_all,
        review.split,
        None if review.url is None else encode_text(review.url),
        _JSONB_VERSION + serialize_json(review.extra) if review.extra else None,
        (review.label and encode_text(review.label)) or None,
        (review.reply and encode_text(review.reply)) or None,
        title or None,
        text,
    )


def _add_items(conn: Connection, items: list[Item]) -> None:
    if not items:
        return
    serialized = serialize_json(items)
    if len(serialized) > _MAX_JSON_BYTES and len(items) > 1:
        _add_items(conn, items[: len(items) // 2])
        _add_items(conn, items[len(items) // 2 :])
    else:
        conn.execute(_ADD_ITEMS, [serialized.decode()])


def _merge_item(items: dict[str, Item], item: Item) -> None:
    if len(item.id) > MAX_ID_LENGTH:
        raise StoreError(f"the item id {item.id[:80]!r}... is longer than {MAX_ID_LENGTH} characters")
    key = encode_text(item.id).decode()
    merged = items.setdefault(key, Item(id=key))
    merged.title = item.title or merged.title
    merged.categories = item.categories or merged.categories
    merged.description = item.description or merged.description
    merged.url = item.url or merged.url
    if item.extra:
        merged.extra = (merged.extra or {}) | item.extra


def _hash_bytes(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
