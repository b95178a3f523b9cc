"""Runs every Python block of the manual, in a directory that has the files that the block names."""

import csv
import re
import socket
from dataclasses import replace
from pathlib import Path

import pytest

from cleaning import recipe
from cleaning.export import export
from db import review_writer, sources
from db.records import Review
from derlem.practice import synthetic

ROOT = Path(__file__).parents[2]
EXAMPLES = [
    pytest.param(page.stem, code, id=f"{page.stem}-{index}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
]
# The output of the first example of these pages. Any example can also give its output after `# → `.
OUTPUT_PATTERNS = {
    "README": r"\A\d+\.\d+\n\S.*\n\Z",
    "crawling": r"^True [1-9]\d* \[\]$",
    "importing": r"Review\(.*\n(.*\n)*\[\]$",
    "rating": r"^\d\.\d+$",
    "recommending": r"\A(\w.+\n){3}\Z",
    "training": r"^\d+\.\d+ \S.*\n\Z",
}
SMALL_MODEL_OVERRIDES = '"hidden_size=32", "word_size=16", "max_tokens=30"'
ITEM_TITLES = {"film0": "Issız Adam", "film1": "Alien"}


@pytest.fixture(autouse=True)
def refuse_other_hosts(monkeypatch):
    resolve_host = socket.getaddrinfo

    def resolve_loopback(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost"), f"the example would connect to {host}"
        return resolve_host(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)


@pytest.fixture
def prepare_example(conn, settings, practice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = list(synthetic.generate_records(reviews=160, films=8, members=30))
    review_records = [record for record in records if isinstance(record, Review)]
    items = [replace(item, title=ITEM_TITLES.get(item.id, item.title)) for item in records[: -len(review_records)]]

    def prepare(code):
        """Returns the code to run, in which a crawl goes to the practice site and a generator is small."""
        if "crawl" in code and "Plan(" in code:
            assert code.count("Plan(") == code.count('Plan("beyazperde")'), "the example would crawl a real site"
            code = code.replace('Plan("beyazperde")', f'Plan("beyazperde", base_url="{practice.url}")')
            return code.replace("Options(", "Options(delay=0, ")
        if "open_project(" in code:
            assert code.count("crawl_site(") == code.count('crawl_site("beyazperde"'), "it would crawl a real site"
            code = code.replace(
                'crawl_site("beyazperde"', f'crawl_site("beyazperde", base_url="{practice.url}", delay=0'
            )
            code = code.replace("epochs=3", "epochs=3, hidden_size=32, word_size=16, max_tokens=30")
            with Path("reviews.csv").open("w", newline="") as file:
                rows = [(review.author, review.item, review.rating, review.text) for review in review_records]
                csv.writer(file).writerows([("user", "item", "rating", "text"), *rows])
            return code
        source = sources.ensure_source(conn, "beyazperde", language="tr", rating_max=5)
        review_writer.store_records(conn, source, [*items, *review_records])
        with Path("yorumlar.csv").open("w", newline="") as file:
            rows = [(review.item, review.rating, review.text) for review in review_records]
            csv.writer(file).writerows([("Ürün", "Puan", "Yorum"), *rows])
        if '"my-export"' in code or '"picks"' in code:
            export_recipe = recipe.load("v2.2", ["min_item_reviews=1"])
            export(conn, export_recipe, ["beyazperde"], exports_dir=settings.exports).path.rename("my-export")
        if '"picks"' in code:
            from training.recommendation.config import load_config
            from training.recommendation.train import train

            train(Path("my-export"), load_config("default", ["trees=5"]), Path("picks"))
        return code.replace('"epochs=5"', f'"epochs=5", {SMALL_MODEL_OVERRIDES}')

    return prepare


@pytest.mark.parametrize(("page_name", "code"), EXAMPLES)
def test_python_example_prints_its_result(page_name, code, prepare_example, capsys, request):
    prepared_code = prepare_example(code)
    capsys.readouterr()

    exec(compile(prepared_code, f"{page_name}.md", "exec"), {"__name__": "__main__"})

    output = capsys.readouterr().out
    assert bool(output.strip()) == ("print(" in code)
    for expected in re.findall(r"# → (.*)", code):
        assert expected in output
    if page_name in OUTPUT_PATTERNS and request.node.callspec.id.endswith("-0"):
        assert re.search(OUTPUT_PATTERNS[page_name], output, re.M), output
