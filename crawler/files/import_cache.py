"""Skips an import whose files and options equal those of an earlier one, if the source hasn't changed since."""

import hashlib
import json
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

import crawler
from crawler.files.report import Report
from db import import_fingerprints, sources
from db.connection import Connection
from db.review_writer import StoreResult


@dataclass
class _CachedImport:
    result: StoreResult
    report: Report


class ImportCache:
    """The cache entry of one import. Pipes and unreadable files have none."""

    def __init__(
        self, conn: Connection, paths: Sequence[Path], sites: Path | None, options: dict[str, Any], report: Report
    ) -> None:
        """`options` are the JSON values of every option that affects the result."""
        self._conn = conn
        self._paths = [*paths, *([sites] if sites and sites.exists() else [])]
        self._options = options
        self._report = report
        self._content_digest: str | None = None
        if not report.input_count:  # a reused report also describes other imports
            with suppress(OSError):  # the reader reports it, unless it is a pipe or a file that the reader skips
                self._stamps = _hash_file_stamps(self._paths)
                self._content_digest = _hash_files(self._paths)

    def find_result(self, source: sources.Source) -> StoreResult | None:
        """Returns the counts that repeating the import would give, and fills the report as it would."""
        report = self._report
        if not self._content_digest:
            return None
        serialized = import_fingerprints.find_result(self._conn, source, self._compute_fingerprint(source))
        if serialized is None:
            return None
        cached = _get_adapter().validate_python(json.loads(serialized))
        if report.on_bad_row:
            if cached.report.bad > len(cached.report.bad_rows):
                return None
            for row in cached.report.bad_rows:
                report.on_bad_row(row)
        vars(report).update(vars(replace(cached.report, on_bad_row=report.on_bad_row)))
        return cached.result

    def record_result(self, source_name: str, result: StoreResult) -> None:
        """Nothing is recorded if a file changed while it was read."""
        if result.erased:  # the report may quote an erased author's row
            return
        try:
            if not self._content_digest or _hash_file_stamps(self._paths) != self._stamps:
                return
        except OSError:
            return
        stored_count = result.new + result.edited + result.unchanged
        repeated_result = StoreResult(unchanged=stored_count, repeated=result.repeated)
        cached = _CachedImport(repeated_result, replace(self._report, on_bad_row=None))
        serialized = json.dumps(_get_adapter().dump_python(cached)).encode()
        source = sources.get_source(self._conn, source_name)
        import_fingerprints.record_result(self._conn, source, self._compute_fingerprint(source), serialized)

    def _compute_fingerprint(self, source: sources.Source) -> bytes:
        inputs = [self._content_digest, self._options, source.language, source.rating_max, _hash_reader_code()]
        return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).digest()


@cache
def _get_adapter() -> TypeAdapter[_CachedImport]:
    return TypeAdapter(_CachedImport)


@cache
def _hash_reader_code() -> str:
    """Another version of the reader may read the same file differently."""
    package_directory = Path(crawler.__file__).parent
    return _hash_files(sorted(path for suffix in ("py", "toml") for path in package_directory.rglob(f"*.{suffix}")))


def _iter_files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for directory, subdirectories, file_names in path.resolve().walk():
            subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
            yield from (directory / name for name in sorted(file_names) if not (directory / name).is_dir())


def _hash_file_stamps(paths: Sequence[Path]) -> bytes:
    """Raises `OSError` for a pipe, which can be read only once."""
    digest = hashlib.sha256()
    for path in _iter_files(paths):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise OSError(f"{path} is not a regular file")
        digest.update(ascii((str(path), status.st_size, status.st_ctime_ns)).encode())
    return digest.digest()


def _hash_files(paths: Sequence[Path]) -> str:
    """It covers the paths too, since a file's name can be its item, and the report quotes it."""
    digest = hashlib.sha256(ascii(list(map(str, paths))).encode())
    for path in _iter_files(paths):
        with path.open("rb") as file:
            start = file.tell()
            digest.update(ascii(str(path)).encode() + hashlib.file_digest(file, "sha256").digest())
            file.seek(start)  # on macOS, /dev/stdin shares its offset with the reader
    return digest.hexdigest()
