"""The latest body of each fetched URL. It supplies the body after a 304, and `reparse` reads it offline."""

import datetime as dt
import html
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from psycopg.types.json import Jsonb

from crawler.extraction.page import Document, Link
from crawler.middlewares import compression
from db.connection import Connection
from db.sources import Source

_PAGINATION_HEADERS = ("x-wp-totalpages", "x-wp-total", "x-total-count", "x-total", "x-total-pages")
_ARCHIVED_HEADERS = ("content-type", "etag", "last-modified", "link", *_PAGINATION_HEADERS)
_CONDITIONAL_HEADERS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_METADATA_COLUMNS = "url, final_url, kind, item, context, fetched_at, headers, authors"
_COLUMNS = f"{_METADATA_COLUMNS}, body"
_COPY_TYPES = ["int8", "text", "text", "text", "text", "jsonb", "timestamptz", "jsonb", "text[]", "bytea"]


@dataclass
class Entry:
    link: Link
    final_url: str
    fetched_at: dt.datetime
    headers: dict[str, str]
    authors: list[str]
    body: bytes  # gzip

    @classmethod
    def from_document(cls, link: Link, document: Document, gzip_body: bytes, authors: set[str]) -> Entry:
        return cls(link, document.url, document.fetched_at, select_headers(document), sorted(authors), gzip_body)

    @property
    def validators(self) -> dict[str, str]:
        """The headers of a conditional request."""
        return {header: self.headers[name] for name, header in _CONDITIONAL_HEADERS.items() if name in self.headers}

    def build_document(self) -> Document:
        return Document(self.final_url, compression.decompress_body(self.body), self.headers, self.fetched_at)

    def revalidate(self, not_modified: Document) -> Document | None:
        """Returns the archived document with the headers of a 304 response, or None if it must be fetched whole."""
        if not_modified.url != self.final_url:  # the validators followed a new redirect to another page
            return None
        # The ETag covers only the body, and a 304 may omit a header that has changed.
        if any(name in self.headers and name not in not_modified.headers for name in _PAGINATION_HEADERS):
            return None
        headers = select_headers(not_modified)
        headers.pop("content-type", None)  # it describes the archived bytes
        return replace(self, headers=self.headers | headers).build_document()


def select_headers(document: Document) -> dict[str, str]:
    return {name: document.headers[name] for name in _ARCHIVED_HEADERS if name in document.headers}


def save_entries(conn: Connection, source: Source, entries: list[Entry]) -> None:
    delete_entries(conn, source, [entry.link.url for entry in entries])
    with conn.cursor().copy(f"COPY archive (source_id, {_COLUMNS}) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(_COPY_TYPES)
        for entry in entries:
            link = entry.link
            link_values = (source.id, link.url, entry.final_url, link.kind, link.item, Jsonb(link.context))
            copy.write_row((*link_values, entry.fetched_at, Jsonb(entry.headers), entry.authors, entry.body))


def delete_entries(conn: Connection, source: Source, urls: list[str]) -> None:
    if urls:
        conn.execute("DELETE FROM archive WHERE source_id = %s AND url = ANY (%s)", [source.id, urls])


def erase_author_pages(conn: Connection, source: Source, author: str) -> int:
    """Deletes the pages that show `author`, and returns their count. Later crawls don't archive such pages."""
    rows = conn.execute("SELECT url FROM archive WHERE source_id = %s AND %s = ANY (authors)", [source.id, author])
    urls = [url for (url,) in rows]
    # A page that yielded no review may have been misparsed, so its text is searched.
    spellings = (author, html.escape(author), json.dumps(author)[1:-1])
    for entry in iter_archived_pages(conn, source, "authors = '{}'"):
        text = entry.build_document().text
        if any(spelling in text for spelling in spellings):
            urls.append(entry.link.url)
    delete_entries(conn, source, urls)
    return len(urls)


def clear_summaries(conn: Connection, source: Source, urls: list[str]) -> None:
    """Removes the summaries that `page_validation` compares the pages at `urls` with."""
    conn.execute(
        "UPDATE archive SET context = context - 'summary' WHERE source_id = %s AND url = ANY (%s)", [source.id, urls]
    )


def load_entries(conn: Connection, source: Source, urls: list[str]) -> dict[str, Entry]:
    """An entry with no validators can't answer a 304, so it is loaded with an empty body."""
    rows = conn.execute(
        f"""SELECT {_METADATA_COLUMNS}, CASE WHEN headers ?| '{{etag,last-modified}}' THEN body ELSE '' END
            FROM unnest(%s::text[]) requested (address),
                LATERAL (SELECT * FROM archive WHERE source_id = %s AND url = address OFFSET 0) archive""",
        [urls, source.id],
        binary=True,
    )
    return {entry.link.url: entry for entry in map(_build_entry, rows)}


def iter_archived_pages(conn: Connection, source: Source, condition: str = "true") -> Iterator[Entry]:
    with conn.transaction(), conn.cursor("archive", binary=True) as cursor:
        cursor.execute(
            f"SELECT {_COLUMNS} FROM archive WHERE source_id = %s AND {condition} ORDER BY fetched_at DESC, url",
            [source.id],
        )
        yield from map(_build_entry, cursor)


def _build_entry(row: tuple[Any, ...]) -> Entry:
    url, final_url, kind, item, context, *other_fields = row
    return Entry(Link(url, kind, item, context), final_url, *other_fields)
