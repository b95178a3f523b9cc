import json
import shutil

import pytest

from cleaning import recipe
from cleaning.export import export
from cleaning.output import directory
from cleaning.output.parquet import read_parquet
from crawler.reparse import reparse_source
from crawler.state import archive
from db import catalog, review_queries, review_writer, sources
from db.records import Review
from derlem import open_project
from derlem.practice.films import Card, Film
from derlem.practice.server import serve_site
from derlem.practice.site import PracticeSite
from derlem_core.errors import DerlemError
from derlem_core.manifest import read_manifest
from training.exports import open_export
from training.generation.config import load_config
from training.generation.evaluation.stored_runs import evaluate_run
from training.generation.train import train
from training.runs import claim_run

SECRET = "gizlisöz"


@pytest.fixture
def crawl_site_again(project):
    """Ayşe has 30 reviews, one too long for v2.2, and has edited another. Can has the other 60."""
    erased_cards = [Card(n, f"<b>{SECRET.title()}</b> cok iyi {n}!!", 4, "ayse7") for n in range(29)]
    other_cards = [Card(n, f"Güzel bir film {n}", 3, "can") for n in range(100, 160)]
    films = [
        Film(1, "Bir", cards=[*erased_cards, Card(99, f"{SECRET} " * 301, 1, "ayse7")]),
        Film(2, "İki", cards=other_cards),
    ]
    with serve_site(lambda path: PracticeSite(films, scripted_every=0)(path)) as url:

        def crawl_site():
            return project.crawl_site("beyazperde", base_url=url, delay=0, source="s")

        crawl_site()
        erased_cards[0].text += " ek"
        crawl_site()
        yield crawl_site


@pytest.fixture
def create_export(conn, home):
    return lambda **options: export(conn, recipe.load("v2.2"), ["s"], exports_dir=home / "exports", **options)


def erase_author(conn, author):
    return open_project().with_connection(conn).erase_author("s", author)


def list_files_with_secret(*directories):
    def read_text(path):
        return read_parquet(path).write_json() if path.suffix == ".parquet" else path.read_text(errors="ignore")

    files = [path for root in directories for path in root.rglob("*") if path.is_file()]
    return {path.name for path in files if SECRET in read_text(path).lower()}


def test_an_author_is_erased_from_the_store_and_the_archive_permanently(crawl_site_again, conn, database):
    erased = erase_author(conn, "ayse7")
    assert (erased.reviews, erased.pages) == (30, 3)
    report = crawl_site_again()
    assert (report.healthy, report.new, report.reviews) == (True, 0, 60)
    assert reparse_source(database, "s").outcome.new == 0
    source = sources.get_source(conn, "s")
    assert review_writer.store_records(conn, source, [Review(item="1", author="ayse7", text="yine")]).erased == 1
    assert not any("ayse7" in entry.build_document().text for entry in archive.iter_archived_pages(conn, source))
    for (table,) in conn.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall():
        assert not conn.execute(f"SELECT FROM {table} t WHERE t::text ~* 'ayse7|{SECRET}'").rowcount, table


def test_exports_and_runs_are_rewritten_and_the_models_named(crawl_site_again, conn, create_export, home, tmp_path):
    inside, outside = create_export(), create_export(out=tmp_path / "out", formats=["csv", "jsonl", "dong"])
    config = load_config("demo", ["epochs=1", "hidden_size=8", "subwords=260", "max_tokens=20"])
    run = train(inside.path, config, tmp_path / "run")
    (home / "cache").mkdir()
    (home / "cache" / "judge").write_text(SECRET)
    catalog.record_run(conn, home, run.path, dataset=inside.name)
    review_writer.store_records(
        conn, sources.ensure_source(conn, "t", language="tr"), [Review(item="1", text=f"iyi {n}") for n in range(50)]
    )
    other = export(conn, recipe.load("v2.2"), ["t"], exports_dir=home / "exports")
    derived_run = train(other.path, config.model_copy(update={"start_from": str(run.path)}), home / "runs" / "heir")
    assert list_files_with_secret(run.path) == {"train.jsonl", "test.jsonl", "report.html"}
    assert {"examples.parquet", "report.html", "train.csv"} < list_files_with_secret(outside.path)

    erased = erase_author(conn, "ayse7")
    assert (set(erased.exports), erased.runs, erased.trained_on) == (
        {inside.path, outside.path},
        [run.path],
        [run.path, derived_run.path],
    )
    assert list_files_with_secret(inside.path, outside.path, run.path) == set()
    manifest = read_manifest(outside.path)
    assert (sum(manifest["splits"].values()), manifest["erasures"][0]["reviews"]) == (60, 30)
    assert directory.verify_export(outside.path) == []
    assert evaluate_run(run)["test_reviews"] == manifest["splits"]["test"]
    assert create_export(as_of=outside.path).reviews == 60
    assert erase_author(conn, "ayse7").exports == []


def test_a_run_is_named_if_its_kind_is_fitted_to_the_authors_split(project, conn, create_export, home):
    reviews = [Review(item="1", author=f"user{n}", text=f"iyi {n}") for n in range(80)]
    review_writer.store_records(conn, sources.ensure_source(conn, "s", language="tr"), reviews)
    dataset = open_export(create_export().path)
    for kind in ("generator", "rating", "recommender"):
        with claim_run(home / "runs" / kind, kind, dataset, load_config("demo")) as run:
            run.finish({})

    def list_named_runs(split):
        author = dataset.read_split(split)[0].text.replace("iyi ", "user")
        return sorted(path.name for path in erase_author(conn, author).trained_on)

    assert list_named_runs("train") == ["generator", "rating", "recommender"]
    assert list_named_runs("validation") == ["rating", "recommender"]
    assert list_named_runs("test") == []


def test_an_author_is_erased_from_the_exports_of_a_removed_source(crawl_site_again, conn, create_export):
    dataset = create_export()
    sources.remove_source(conn, sources.get_source(conn, "s"))
    assert erase_author(conn, "ayse7").exports == [dataset.path]
    assert list_files_with_secret(dataset.path) == set()
    assert crawl_site_again().reviews == 60


def store_numbered_reviews(conn, authors):
    """One review for each of `authors`, numbered from 1. Their first is too long for v2.2."""
    records = [
        Review(id=str(n), item="film", text=f"{author.get('author_name', 'üye')} bu filmi sevdi {n}", **author)
        for n, author in enumerate(authors, 1)
    ]
    records[0].text = "uzun " * 400
    review_writer.store_records(conn, sources.ensure_source(conn, "s", language="tr"), records)


def count_rows(dataset):
    paths = [*dataset.path.glob("data/*.parquet"), dataset.path / "rejects.parquet"]
    return sum(read_parquet(path).height for path in paths)


@pytest.mark.parametrize("field", ["author", "author_name"])
def test_each_source_of_one_name_loses_only_the_authors_reviews(conn, create_export, field):
    store_numbered_reviews(conn, [{field: SECRET}] * 5 + [{field: "can"}] * 40)
    old = create_export()
    sources.remove_source(conn, sources.get_source(conn, "s"))
    store_numbered_reviews(conn, [{field: "can"}] * 40 + [{field: SECRET}] * 2)
    new = create_export()
    assert not conn.execute(f"SELECT FROM removed_authorship t WHERE t::text ~* '{SECRET}'").rowcount
    erased = erase_author(conn, SECRET)
    assert (set(erased.exports), erased.reviews, erased.unverified) == ({old.path, new.path}, 7, [])
    assert (count_rows(old), count_rows(new), list_files_with_secret(old.path, new.path)) == (40, 40, set())


def test_a_source_removed_by_an_earlier_release_is_erased_by_pseudonym_or_named(conn, create_export):
    store_numbered_reviews(conn, [{"author": "can"}] * 40 + [{"author": "ali"}] * 3)
    old = create_export()
    sources.remove_source(conn, sources.get_source(conn, "s"))
    conn.execute("DELETE FROM removed_authorship")
    store_numbered_reviews(conn, [{"author_name": "Veli"}] + [{"author": "ali"}] * 5)
    assert erase_author(conn, "ali").unverified == []
    assert count_rows(old) == 40
    assert erase_author(conn, "Veli").unverified == [old.path]


def test_erasing_a_wrongly_imported_author_keeps_the_corrected_reviews(conn, create_export):
    store_numbered_reviews(conn, [{"author": "can"}] * 40 + [{"author": "ali"}] * 3)
    wrong = create_export()
    store_numbered_reviews(conn, [{"author": "can"}] * 40 + [{"author": "veli"}] * 3)
    corrected = create_export()
    assert erase_author(conn, "ali").exports == [wrong.path]
    assert (count_rows(wrong), count_rows(corrected)) == (40, 43)
    history = review_queries.iter_reviews(conn, sources.get_source(conn, "s"), history=True)
    assert {row["author"] for row in history} == {"can", "veli", None}


def test_an_export_that_was_moved_is_named(crawl_site_again, conn, create_export, tmp_path):
    dataset = create_export()
    shutil.move(dataset.path, tmp_path / "moved")
    assert erase_author(conn, "ayse7").missing == [dataset.path]


def test_a_display_name_or_a_typo_erases_nobody(conn):
    review_writer.store_records(
        conn,
        sources.ensure_source(conn, "s", language="tr"),
        [Review(item="1", author="7", author_name="Can", text="a")],
    )
    with pytest.raises(DerlemError, match="that is the name of 7"):
        erase_author(conn, "Can")
    with pytest.raises(DerlemError, match="no author '007'"):
        erase_author(conn, "007")


def test_the_command_asks_first(conn, derlem):
    review_writer.store_records(
        conn, sources.ensure_source(conn, "s", language="tr"), [Review(item="1", author_name="Can", text="a")]
    )
    assert "add --yes" in derlem("erase", "--source", "s", "--author", "Can", check=False, input="").stderr
    assert json.loads(derlem("erase", "--source", "s", "--author", "Can", "--yes", "--json").stdout)["reviews"] == 1
    assert derlem("reviews", "--source", "s", "--history").stdout == ""
