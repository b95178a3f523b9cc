"""Pathological pages are read correctly or refused by name. A quadratic parser would not finish on these sizes."""

import json

import pytest

from crawler.extraction import saved_pages
from crawler.files import Report, read
from db.records import Review

MICRODATA_REVIEW = '<div itemscope itemtype="https://schema.org/Review"><p itemprop="reviewBody">İyi</p></div>'
JSON_REVIEW = '{"@type": "Review", "reviewBody": "İyi"}'


def wrap_json_ld(text):
    return f'<script type="application/ld+json">{text}</script>'


@pytest.fixture
def extract_texts(tmp_path):
    def extract(markup):
        (tmp_path / "page.html").write_text(f'<meta charset="utf-8">{markup}')
        return [review.text for review in saved_pages.extract_saved_page(tmp_path / "page.html").reviews]

    return extract


DEEP_PAGES = {
    "itemscope": '<div itemprop="about" itemscope>' * 400 + MICRODATA_REVIEW,
    "typeof": '<div property="about" typeof="Thing">' * 400 + MICRODATA_REVIEW,
    "itemprop lists": '<div itemprop="a b" itemscope>' * 40 + MICRODATA_REVIEW,
    "div": "<div>" * 5000 + MICRODATA_REVIEW,
    "list": "<ul><li>" * 200_000,
    "html in json": wrap_json_ld(json.dumps({"@type": "Review", "reviewBody": "<div>" * 200_000})),
    "json-ld": wrap_json_ld('{"about":' * 5000 + JSON_REVIEW + "}" * 5000),
}


@pytest.mark.parametrize("name", DEEP_PAGES)
def test_a_deeply_nested_page_is_refused_and_the_directory_is_imported(tmp_path, name):
    (tmp_path / "deep.html").write_text(f"<html><body>{DEEP_PAGES[name]}")
    (tmp_path / "normal.html").write_text(f'<html><meta charset="utf-8">{MICRODATA_REVIEW}')
    report = Report()
    records = list(read([tmp_path], language="tr", report=report))
    assert [record.text for record in records if isinstance(record, Review)] == ["İyi"]
    [bad_row] = report.bad_rows
    assert "deep.html" in str(bad_row)
    assert "nested" in bad_row.reason


@pytest.mark.parametrize("prefix", ["<div>" * 2000, '<div itemprop="about" itemscope>' * 145], ids=["div", "itemscope"])
def test_nesting_below_the_limit_is_read(extract_texts, prefix):
    assert extract_texts(prefix + MICRODATA_REVIEW) == ["İyi"]


@pytest.mark.parametrize(("prefix", "suffix"), [("", ";"), ("/*<![CDATA[*/", "/*]]>*/"), ("<!--", "-->")])
def test_whitespace_inside_lenient_json_ld_is_read(extract_texts, prefix, suffix):
    text = JSON_REVIEW.replace("}", "," + " " * 200_000 + "}")
    assert extract_texts(wrap_json_ld(prefix + text + suffix)) == ["İyi"]
