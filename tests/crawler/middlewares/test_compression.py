import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.middlewares import compression
from derlem.practice.site import Response


def test_a_response_is_capped_after_decompression(crawl, mock_site, product, monkeypatch):
    monkeypatch.setattr(compression, "MAX_BYTES", 2**20)
    mock_site.rules = {
        "/": product("A", ["a"], ["/bomb"]),
        "/bomb": Response(gzip.compress(b" " * 2**24), headers={"content-encoding": "gzip"}),
    }
    assert [problem.cause for problem in crawl(mock_site, "/").problems] == ["the response is larger than 1 MB"]


def test_many_empty_gzip_members_are_read():
    assert compression.decompress_body(gzip.compress(b"") * 200_000 + gzip.compress(b"end")) == b"end"


@given(st.lists(st.tuples(st.binary(max_size=40), st.integers(0, 300), st.sampled_from([0, 6])), max_size=4))
def test_gzip_members_are_concatenated(members):
    gzip_body = b"".join(gzip.compress(part * repeats, level) for part, repeats, level in members)
    assert compression.decompress_body(gzip_body + b"\0\n") == b"".join(part * repeats for part, repeats, _ in members)
    if gzip_body:
        with pytest.raises(OSError, match="truncated"):
            compression.decompress_body(gzip_body[:-3])
