"""Unpacks zip and tar archives, and compressed files that can't be read as a stream."""

import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from crawler.errors import CrawlerError
from derlem_core.temporary_files import Prefix, create_temporary_directory

MAX_UNPACKED_BYTES = 50_000_000_000  # the Yelp Open Dataset has 9 GB
MAX_WORKBOOK_BYTES = 1_000_000_000  # of XML, since a sheet is held in memory


@contextmanager
def copy_to_temporary_file(file: IO[bytes], name: str) -> Iterator[Path]:
    """Copies a stream to a temporary file, for a reader that must seek."""
    with create_temporary_directory(Prefix.CACHE) as directory:
        _write_file(file, Path(directory, "copy"), name, _get_available_bytes(directory))
        yield Path(directory, "copy")


def is_workbook(path: Path, name: str) -> bool:
    with zipfile.ZipFile(path) as archive:
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return False
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise CrawlerError(f"{name} unpacks to more than {MAX_WORKBOOK_BYTES:,} bytes: save it as CSV")
        return True


@contextmanager
def unpack_archive(source: Path | IO[bytes], name: str) -> Iterator[Path]:
    """Extracts the regular files of a zip (a path) or a tar (a stream) into a temporary directory."""
    with create_temporary_directory(Prefix.CACHE) as directory:
        root = Path(directory, "unpacked")  # a fixed name, since a saved page's id can include its directory's name
        root.mkdir()
        available_bytes = _get_available_bytes(directory)
        members = _iter_zip_members(source, name) if isinstance(source, Path) else _iter_tar_members(source)
        for member, size, file in members:
            if size > available_bytes:
                raise _build_size_error(name)
            parts = [part for part in PurePosixPath(member).parts if part.strip("/") not in ("", "..")]
            available_bytes -= _write_file(file, Path(root, *parts), name, available_bytes)
        yield root


def _iter_zip_members(path: Path, name: str) -> Iterator[tuple[str, int, IO[bytes]]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.is_dir():
                continue
            try:
                file = archive.open(member)
            except RuntimeError as error:  # the member is encrypted, or its compression method is unsupported
                raise CrawlerError(f"{name} can't be unpacked, so extract it with another tool: {error}") from None
            with file:
                yield member.filename, member.file_size, file


def _iter_tar_members(stream: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes]]]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, member.size, file


def _write_file(file: IO[bytes], path: Path, name: str, available_bytes: int) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as output:
        while block := file.read(1 << 20):
            if output.tell() + len(block) > available_bytes:
                raise _build_size_error(name)
            output.write(block)
        return output.tell()


def _get_available_bytes(directory: Path) -> int:
    return min(MAX_UNPACKED_BYTES, shutil.disk_usage(directory).free * 9 // 10)


def _build_size_error(name: str) -> CrawlerError:
    return CrawlerError(
        f"{name} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes, or more than the free space in TMPDIR"
    )
