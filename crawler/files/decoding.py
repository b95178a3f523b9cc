"""Transcodes a file to UTF-8 and splits it into lines. chardet detects the encoding."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched, chain
from typing import BinaryIO

import chardet

from crawler.errors import CrawlerError
from crawler.files.report import BadRow, Report

MAX_LINE_BYTES = 200_000_000
_BLOCK_BYTES = 1 << 20
_SAMPLE_BYTES = 200_000
_BATCH_LINES = 1000
# Latin and Cyrillic letters, punctuation and emoji. Other pairs, such as `Ç’`, are valid UTF-8 by accident.
_UTF8_CHARACTER = re.compile(rb"[\xc2-\xc5\xd0\xd1\xe2\xf0][\x80-\xbf]")
_ASCII_BYTES = bytes(range(128))
_PRESERVE_INVALID_BYTES = "surrogateescape"

# One code page per language, because short files don't distinguish it from the DOS and Mac code pages.
_LANGUAGES_BY_CODE_PAGE = {
    "cp1254": ["tr", "az"],
    "cp1252": ["en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "no", "fi"],
    "cp1250": ["pl", "cs", "sk", "hu", "ro", "hr", "sl"],
    "cp1251": ["ru", "uk", "bg", "sr"],
}


def read_utf8_blocks(file: BinaryIO, name: str, language: str | None, report: Report) -> Iterator[bytes]:
    """Yields the file as UTF-8. The sample for chardet starts at the first non-ASCII byte, wherever that is."""
    while (block := file.read(_BLOCK_BYTES)) and block.isascii():
        yield block
    if not block:
        return
    block += file.read(_SAMPLE_BYTES)
    code_pages = [code_page for code_page, languages in _LANGUAGES_BY_CODE_PAGE.items() if language in languages]
    encoding = chardet.detect(
        block.lstrip(_ASCII_BYTES),
        max_bytes=_SAMPLE_BYTES,
        include_encodings=["utf-8", "utf-8-sig", "utf-16", *code_pages],
        no_match_encoding="utf-8",
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise CrawlerError(
            f"{name} is binary data, not CSV, TSV, Excel, JSON or Parquet. If it is text, save it as UTF-8"
        )
    if encoding in code_pages:
        report.add_note(f"{name}: not UTF-8, so read as windows-{encoding.removeprefix('cp')}")
    blocks = chain([block], iter(partial(file.read, _BLOCK_BYTES), b""))
    if encoding == "utf-8":
        yield from blocks
    elif encoding in code_pages:
        yield from _transcode_lines(split_lines(blocks, name), encoding, name, report)
    else:
        for text in codecs.iterdecode(blocks, encoding, _PRESERVE_INVALID_BYTES):
            yield text.encode("utf-8", _PRESERVE_INVALID_BYTES)


def _transcode_lines(lines: Iterator[bytes], code_page: str, name: str, report: Report) -> Iterator[bytes]:
    """A code page decodes any bytes, so it would garble the UTF-8 lines of a concatenated file without an error."""
    for batch in batched(lines, _BATCH_LINES, strict=False):
        output = []
        for line in batch:
            if _UTF8_CHARACTER.search(line) and not find_encoding_error(decode_line(line)):
                report.add_note(f"{name}: some lines are UTF-8, and were read as UTF-8")
                output.append(line)
            else:
                output.append(line.decode(code_page, _PRESERVE_INVALID_BYTES).encode("utf-8", _PRESERVE_INVALID_BYTES))
        yield b"".join(output)


def decode_blocks(blocks: Iterable[bytes]) -> Iterator[str]:
    """Invalid bytes become lone surrogates, which `find_encoding_error` reports for their row."""
    return codecs.iterdecode(blocks, "utf-8", _PRESERVE_INVALID_BYTES)


def decode_line(line: bytes) -> str:
    return line.decode("utf-8", _PRESERVE_INVALID_BYTES)


def find_encoding_error(row_text: str) -> BadRow | None:
    try:
        row_text.encode()
    except UnicodeEncodeError as error:
        byte = ord(row_text[error.start]) & 0xFF
        return BadRow("encoding", f"the byte 0x{byte:02X} is invalid in the file's encoding: save the file as UTF-8")
    return None


def split_lines(blocks: Iterable[bytes], name: str, *, truncate_after: int | None = None) -> Iterator[bytes]:
    """Yields lines with their terminators. A line of more than `truncate_after` bytes may lose its middle."""
    pending: list[bytes] = []
    for block in blocks:
        pending_size = sum(map(len, pending))
        if pending_size > MAX_LINE_BYTES:
            raise CrawlerError(f"{name} has a line of more than {MAX_LINE_BYTES:,} bytes")
        if b"\n" in block or b"\r" in block or (pending and pending[-1].endswith((b"\n", b"\r"))):
            *complete_lines, last_line = b"".join([*pending, block]).splitlines(keepends=True)
            yield from complete_lines
            pending = [last_line]  # it may continue in the next block, if only with the LF of a CRLF
        elif truncate_after is None or pending_size <= truncate_after:
            pending.append(block)
    yield from b"".join(pending).splitlines(keepends=True)
