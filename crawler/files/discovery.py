"""Finds the tables and saved pages in files, directories and archives. A format is detected from the content."""

import io
import lzma
import os
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from crawler.errors import CrawlerError
from crawler.files import archives, decoding
from crawler.files.column_mapping import ColumnMapper
from crawler.files.formats import aclimdb, delimited, dong, json_text
from crawler.files.report import Report
from crawler.files.tables import Rows, Table

_PAGE_SUFFIXES = {".html", ".htm", ".har"}
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_DATA_SUFFIXES = {*_JSON_SUFFIXES, ".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet"}
_COMPRESSION_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}
_SKIPPED_YELP_FILES = {f"yelp_academic_dataset_{part}.json" for part in ("user", "tip", "checkin")}
_SKIPPED_DIRECTORY_SUFFIXES = ("_files", "_dosyalar", "__MACOSX")  # a saved page's assets, and macOS metadata
_MAX_REPORTED_FILES = 10
_GIT_LFS_PREFIX = "version https://git-lfs."


@dataclass
class SavedPage:
    name: str
    path: Path


@dataclass
class InputFinder:
    language: str | None
    mapper: ColumnMapper
    report: Report

    def find_inputs(self, path: Path, name: str) -> Iterator[Table | SavedPage]:
        """The caller must consume each table before it requests the next."""
        if path.is_dir():
            yield from self._search_directory(path, name)
        elif path.suffix.lower() in _PAGE_SUFFIXES:
            path.stat()  # a missing file is an error, not a bad page
            yield SavedPage(name, path)
        else:
            with _translate_read_errors(name):
                for table_or_page in self._open_file(path, name):
                    if isinstance(table_or_page, Table):
                        table_or_page = replace(
                            table_or_page,
                            rows=_translate_row_errors(table_or_page.rows, name),
                            default_item=table_or_page.default_item or _get_item_name(path),
                        )
                    yield table_or_page

    def _open_file(self, path: Path, name: str) -> Iterator[Table | SavedPage]:
        with ExitStack() as stack:
            # Opened by descriptor, so that xopen ignores the suffix: `x.parquet.gz` is often uncompressed Parquet.
            raw_file = stack.enter_context(open(os.open(path, os.O_RDONLY), "rb"))  # noqa: PTH123
            stream = stack.enter_context(xopen(raw_file, "rb", threads=0))
            prefix = stream.read(512)
            file = io.BufferedReader(_PrefixedStream(prefix, stream))
            if prefix[257:263] in (b"ustar\0", b"ustar "):
                yield from self._search_directory(stack.enter_context(archives.unpack_archive(file, name)), name)
            elif prefix.startswith((b"PAR1\x15", b"PK\3\4", b"\xd0\xcf\x11\xe0")):
                if stream is not raw_file or not raw_file.seekable():
                    path = stack.enter_context(archives.copy_to_temporary_file(file, name))
                yield from self._open_binary_file(path, name, prefix)
            else:
                yield self._open_text_file(file, name, Path(_get_uncompressed_name(path)))

    def _open_binary_file(self, path: Path, name: str, prefix: bytes) -> Iterator[Table | SavedPage]:
        if prefix.startswith(b"PAR1"):
            from crawler.files.formats import parquet  # pyarrow is slow to import

            yield Table(name, parquet.read_rows(path, name))
        elif prefix.startswith(b"PK") and not archives.is_workbook(path, name):
            with archives.unpack_archive(path, name) as directory:
                yield from self._search_directory(directory, name)
        else:
            from crawler.files.formats import workbooks

            yield from workbooks.read_tables(path, name, self.mapper, self.report)

    def _open_text_file(self, file: BinaryIO, name: str, uncompressed_path: Path) -> Table:
        blocks = decoding.read_utf8_blocks(file, name, self.language, self.report)
        first_block = next(blocks, b"")
        head = decoding.decode_line(first_block)
        blocks = chain([first_block], blocks)
        if uncompressed_path.suffix in _JSON_SUFFIXES or json_text.is_json(head):
            return Table(name, json_text.read_rows(head, blocks, name, uncompressed_path.suffix))
        if "\0" in head[:20] or head.startswith("%PDF"):
            raise CrawlerError(f"{name} is not CSV, TSV, Excel, JSON or Parquet, or is UTF-16 with no byte-order mark")
        if head.startswith(_GIT_LFS_PREFIX):
            raise CrawlerError(f"{name} is a Git LFS pointer, and not the file itself: run `git lfs pull`")
        return delimited.read_table(blocks, name, uncompressed_path, self.mapper, self.report)

    def _search_directory(self, root: Path, name: str) -> Iterator[Table | SavedPage]:
        root = root.resolve()
        page_paths: list[Path] = []
        data_paths: list[Path] = []
        other_paths: list[Path] = []
        for directory, subdirectories, file_names in root.walk(on_error=_raise_error, follow_symlinks=False):
            subdirectories[:] = sorted(filter(_is_searched_directory, subdirectories))
            if aclimdb.is_review_directory(directory, file_names):
                label = str(Path(name, directory.relative_to(root)))
                yield from aclimdb.read_tables(directory, file_names, label, self.report)
                continue
            for file_name in sorted(file_names):
                path = directory / file_name
                if file_name.startswith((".", "~$")) or path.is_dir():  # `walk` lists a link to a directory as a file
                    continue
                if path.suffix.lower() in _PAGE_SUFFIXES:
                    page_paths.append(path)
                elif _is_data_file(path):
                    data_paths.append(path)
                else:
                    other_paths.append(path)
        # A data file among saved pages is their index, and a page among data files is a README.
        prefer_pages = len(page_paths) >= len(data_paths)
        self._report_skipped_files(name, other_paths + (data_paths if prefer_pages else page_paths))
        for path in page_paths if prefer_pages else data_paths:
            yield from self.find_inputs(path, str(Path(name, path.relative_to(root))))

    def _report_skipped_files(self, name: str, paths: list[Path]) -> None:
        if not paths:
            return
        file_names = ", ".join(path.name for path in paths[:_MAX_REPORTED_FILES])
        if len(paths) > _MAX_REPORTED_FILES:
            file_names += f" and {len(paths) - _MAX_REPORTED_FILES:,} more"
        self.report.add_note(f"{name}: skipped {file_names}; give a file's path to import it")


class _PrefixedStream(io.RawIOBase):
    """Prepends bytes that were already read from a stream, since a pipe can't be reopened."""

    def __init__(self, prefix: bytes, stream: BinaryIO) -> None:
        self._prefix = io.BytesIO(prefix)
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._prefix.read(len(buffer)) or self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _is_searched_directory(name: str) -> bool:
    return not name.startswith(".") and not name.endswith(_SKIPPED_DIRECTORY_SUFFIXES)


def _is_data_file(path: Path) -> bool:
    name = _get_uncompressed_name(path)
    return name in dong.FILE_NAMES or (Path(name).suffix in _DATA_SUFFIXES and name not in _SKIPPED_YELP_FILES)


def _get_uncompressed_name(path: Path) -> str:
    return (path.stem if path.suffix.lower() in _COMPRESSION_SUFFIXES else path.name).lower()


def _get_item_name(path: Path) -> str:
    """Returns the file's name without its extensions. macOS stores names decomposed, which NFC undoes."""
    uncompressed_path = Path(path.stem) if path.suffix.lower() in _COMPRESSION_SUFFIXES else path
    name = os.fsencode(uncompressed_path.stem).decode(errors="replace")
    return unicodedata.normalize("NFC", name).strip() or path.name


def _raise_error(error: OSError) -> None:
    raise error


@contextmanager
def _translate_read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Each decompressor has its own exception type, and xopen chooses among several per format.
        format_errors = (
            EOFError,
            OSError,
            UnicodeError,
            lzma.LZMAError,
            tarfile.TarError,
            zipfile.BadZipFile,
            zlib.error,
        )
        if isinstance(error, OSError) and error.errno:
            raise CrawlerError(f"{name}: {error.strerror}") from error
        if isinstance(error, format_errors) or type(error).__name__ in ("IsalError", "ZstdError", "error"):
            raise CrawlerError(f"{name} is corrupt or truncated: {error}") from error
        raise


def _translate_row_errors(rows: Rows, name: str) -> Rows:
    with _translate_read_errors(name):
        yield from rows
