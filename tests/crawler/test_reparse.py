import pytest

from crawler.errors import CrawlerError
from crawler.reparse import reparse_source
from db import sources


@pytest.fixture
def definition(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('extends = "beyazperde"\n[reviews]\ntext = { css = ".review-card-content", pattern = "Yorum" }')
    return path


def test_a_parsers_mistake_is_repaired_from_the_archive(crawl, site, database, definition, read_stored):
    crawl(site, str(definition))
    assert set(read_stored("text")) == {"Yorum"}
    definition.write_text('extends = "beyazperde"')
    site.requests.clear()
    assert reparse_source(database, "s").outcome.edited == 43
    assert set(read_stored("version", "repair", history=True)) == {(1, False), (2, True)}
    assert reparse_source(database, "s").outcome.edited == 0
    assert site.requests == []
    assert crawl(site, str(definition)).edited == 0


def test_a_stale_page_brings_back_neither_old_text_nor_gone_reviews(crawl, site, films, database, read_stored):
    crawl(site)
    del films[0].cards[:15]  # the third page is no more, but stays in the archive
    films[0].cards[-1].text = "Değişti"
    films[0].cards.pop(-2)
    crawl(site)
    before = read_stored("id", "text", "gone", history=True)
    reparse_source(database, "s")
    assert read_stored("id", "text", "gone", history=True) == before


def test_an_imported_source_has_nothing_to_reparse(database, conn):
    sources.ensure_source(conn, "s", language="tr")
    with pytest.raises(CrawlerError, match="imported"):
        reparse_source(database, "s")
