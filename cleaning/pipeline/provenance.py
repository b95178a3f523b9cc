"""Describes where and when a source's reviews were collected, without the secrets that its URLs may hold."""

import datetime as dt
from contextlib import suppress
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from db.connection import Connection
from db.sources import Source

_COLLECTION_TIMES = """
SELECT min(created_at), max(created_at) FROM revision
WHERE source_id = %s AND number <= %s AND cause IN ('crawl', 'import')
"""


def describe_provenance(conn: Connection, source: Source, revision: int, items: pl.DataFrame) -> dict[str, Any]:
    """The `site`, `url`, `collected_from` and `collected_until` of a `SourceRecord`."""
    [times] = conn.execute(_COLLECTION_TIMES, [source.id, revision])
    collected_from, collected_until = (time and time.astimezone(dt.UTC).date().isoformat() for time in times)
    return {
        # The rest of a start URL may hold a password or a token, and a definition's directory the user's name.
        "site": source.site and (urlsplit(source.site).hostname or PurePath(source.site).name),
        "url": _find_site_url(source, items),
        "collected_from": collected_from,
        "collected_until": collected_until,
    }


def _find_site_url(source: Source, items: pl.DataFrame) -> str | None:
    """The origin that was crawled or, if the plan only names a site, the one that most items' URLs have."""
    plan = source.plan or {}
    item_urls = items["item_url"].filter(items["source"] == source.name).drop_nulls()
    item_origins = item_urls.str.extract(r"^(https?://[^/?#]+)").drop_nulls()
    candidates = [plan.get("base_url"), plan.get("target")]
    for item_origin in item_origins.mode().sort().head(1):
        if (item_origins == item_origin).sum() * 2 > len(item_urls):
            candidates.append(item_origin)
    for candidate in candidates:
        with suppress(ValueError):
            url = urlsplit(candidate or "")
            if url.scheme in ("http", "https") and url.hostname:
                return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    return None
