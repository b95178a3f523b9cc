import re

import pytest

from crawler.extraction.page import Document
from crawler.extraction.sitemaps import parse_sitemap

TEXT = "Işığı şahane, “değer”"


@pytest.mark.parametrize(
    ("meta", "encoding", "content_type"),
    [
        ("", "utf-8", "text/html"),
        ("", "utf-8-sig", "text/html; charset=windows-1254"),
        ("", "utf-16", "text/html"),
        ('<meta charset="windows-1254">', "cp1254", "text/html"),
        ('<meta charset="utf-8">', "cp1254", "text/html; charset=windows-1254"),
    ],
)
def test_a_page_is_decoded_as_in_a_browser(meta, encoding, content_type):
    document = Document("https://shop.example/", f"{meta}<p>{TEXT}".encode(encoding), {"content-type": content_type})
    assert document.tree.body.text() == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1254"])
def test_a_sitemap_is_decoded_by_its_declaration_or_byte_order_mark(encoding):
    xml = f'<?xml version="1.0" encoding="{encoding}"?><urlset><url><loc>/ışık</loc></url></urlset>'
    sitemap = parse_sitemap(Document("https://shop.example/sitemap.xml", xml.encode(encoding)))
    assert sitemap.page_urls == ["https://shop.example/%C4%B1%C5%9F%C4%B1k"]


@pytest.mark.parametrize(
    "body",
    [
        '<meta charset="windows-1254"><p>ışık</p>'.encode(),
        "<p>ışık</p>".encode("utf-8-sig"),
        "<p>ışık</p>".encode("utf-16"),
        b"<p>a\xfeb</p>",
    ],
)
def test_a_page_that_is_declared_as_utf8_is_parsed_like_its_text(body):
    document = Document("https://shop.example/", body, {"content-type": "text/html; charset=UTF-8"})
    assert document.tree.body.text() == re.search("<p>(.*)</p>", document.text)[1]
