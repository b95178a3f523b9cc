"""The row conversion of migration 0005, which also applies to the rows of a format 1 backup.

It is frozen: it describes the command line and the requests as they were at that migration.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.types.json import Jsonb

Connection = psycopg.Connection[Any]

_FLAGS = {"new_only", "restart", "accept_changes", "links_only", "temporary", "force"}
_LIST_FIELDS = {"include", "exclude", "sources", "overrides", "formats"}
_ARGUMENT_FIELDS = {"crawl": "target", "export": "version", "train": "export"}
_RENAMED_OPTIONS = {
    "crawl": {"as": "kind"},
    "export": {"source": "sources", "set": "overrides", "format": "formats"},
    "train": {"model": "config", "set": "overrides"},
}
_RUN_KINDS = {"rating": "rating", "recommend": "recommender"}
_RENAMED_CONTEXT_KEYS = {"folder": "working_directory", "then": "remaining_versions", "revision": "revision"}

# A stopped crawl resumes only under an equal plan, so a stored plan needs every field.
_PLAN_DEFAULTS = '{"public_only": false, "more_targets": [], "follow": true}'


def convert_legacy_rows(conn: Connection) -> None:
    """Fills `job.request` and `schedule.crawl_request`, drops the columns that they replace, and completes plans."""
    for job_id, kind, arguments, context in conn.execute("SELECT id, kind, arguments, context FROM job").fetchall():
        request = _parse_arguments(kind, arguments)
        if context.get("run"):
            request["out"] = context["run"]
        new_context = {new: context[old] for old, new in _RENAMED_CONTEXT_KEYS.items() if old in context}
        conn.execute(
            "UPDATE job SET request = %s, context = %s WHERE id = %s", [Jsonb(request), Jsonb(new_context), job_id]
        )
    # The command line accepted a delay of NaN, with which every crawl failed. It becomes the default.
    conn.execute(
        """UPDATE schedule SET crawl_request = jsonb_strip_nulls(
               jsonb_build_object('new_only', nullif(new_only, false), 'delay', nullif(delay, 'NaN')));
           ALTER TABLE job DROP arguments, ALTER request SET NOT NULL;
           ALTER TABLE schedule DROP new_only, DROP delay, ALTER crawl_request SET NOT NULL"""
    )
    for table in ("source", "crawl"):
        conn.execute(f"UPDATE {table} SET plan = '{_PLAN_DEFAULTS}' || plan WHERE jsonb_typeof(plan) = 'object'")


@contextmanager
def accept_legacy_rows(conn: Connection) -> Iterator[None]:
    """Lets the block load rows from before the migration, and then converts them. It needs a transaction."""
    conn.execute(
        """ALTER TABLE job ADD arguments text[], ALTER request DROP NOT NULL;
           ALTER TABLE schedule ADD new_only boolean, ADD delay double precision, ALTER crawl_request DROP NOT NULL"""
    )
    yield
    convert_legacy_rows(conn)


def _parse_arguments(kind: str, arguments: list[str]) -> dict[str, Any]:
    """`arguments` are a command's words after `derlem`, which the command line has validated."""
    request: dict[str, Any] = {}
    words = iter(arguments)
    if run_kind := _RUN_KINDS.get(next(words)):
        request["kind"] = run_kind
        next(words)  # `train`
    for word in words:
        if not word.startswith("--"):
            request[_ARGUMENT_FIELDS[kind]] = word
            continue
        option, separator, value = word.removeprefix("--").partition("=")
        name = _RENAMED_OPTIONS[kind].get(option, option.replace("-", "_"))
        if name in _FLAGS:
            request[name] = True
            continue
        if not separator:
            value = next(words, "")
        if name in _LIST_FIELDS:
            request.setdefault(name, []).append(value)
        else:
            request[name] = _parse_value(name, value)
    return request


def _parse_value(name: str, text: str) -> str | int | float:
    if name in ("max_pages", "workers"):
        return int(text)
    if name == "delay" and math.isfinite(float(text)):  # JSON has no infinity; such a job fails when it runs
        return float(text)
    return text
