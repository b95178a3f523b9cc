"""gzip with a size limit. Bodies are requested in gzip and archived as received, so none is compressed twice."""

from isal import isal_zlib

from crawler.errors import RequestRefusedError

MAX_BYTES = 52 * 2**20  # after decompression; a sitemap may have 50 MB
GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WBITS = 31  # zlib's code for a gzip wrapper
_CHUNK_BYTES = 4096


def build_size_error() -> RequestRefusedError:
    return RequestRefusedError(f"the response is larger than {MAX_BYTES // 2**20} MB")


def decompress_body(gzip_body: bytes) -> bytes:
    """Decompresses consecutive gzip members, and ignores any bytes after the last."""
    parts: list[bytes] = []
    remaining_bytes = MAX_BYTES
    view = memoryview(gzip_body)
    offset = 0
    while gzip_body.startswith(GZIP_MAGIC, offset):
        decompressor = isal_zlib.decompressobj(_GZIP_WBITS)
        # `unused_data` copies the rest of its input, so each member after the first is fed in small chunks.
        chunk_size = _CHUNK_BYTES if offset else len(gzip_body)
        while not decompressor.eof:
            chunk = view[offset : offset + chunk_size]
            if not chunk:
                raise OSError("the response's gzip is truncated")
            try:
                part = decompressor.decompress(chunk, remaining_bytes + 1)
            except isal_zlib.error as error:  # type: ignore[misc]  # its stub makes it an instance
                raise OSError(f"the response's gzip is corrupt: {error}") from error
            remaining_bytes -= len(part)
            if remaining_bytes < 0:
                raise build_size_error()
            if part:
                parts.append(part)
            offset += len(chunk) - len(decompressor.unused_data)
    return b"".join(parts)


def compress_body(body: bytes) -> bytes:
    return isal_zlib.compress(body, wbits=_GZIP_WBITS)
