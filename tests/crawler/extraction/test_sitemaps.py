import pytest

from crawler.extraction.page import Document
from crawler.extraction.sitemaps import parse_sitemap

URL = "https://shop.example/p?a=1&b=2"


@pytest.mark.parametrize("error", ["", "<url><title>A & B</title></url>", "<url><x>&nbsp;</x></url>", "<url a></url>"])
@pytest.mark.parametrize("location", [URL.replace("&", "&amp;"), URL.replace("&", "&#38;"), URL, f"<![CDATA[{URL}]]>"])
def test_an_ampersand_survives_an_earlier_error(error, location):
    xml = f"<urlset>{error}<url><loc>{location}</loc></url></urlset>"
    assert parse_sitemap(Document("https://shop.example/sitemap.xml", xml.encode())).page_urls == [URL]
