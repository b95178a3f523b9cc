"""Files that a publisher adds or edits block no command, and none is lost."""

import json
from dataclasses import replace

import pytest

from cleaning.erasure import erase_from_export
from cleaning.errors import CleaningError
from cleaning.export import Exporter
from cleaning.output import directory
from cleaning.rebuild import rebuild_export

ADDED_FILES = {".gitattributes": "*.parquet filter=lfs", ".git/HEAD": "main", "data/notes.md": "notes"}


@pytest.fixture
def edit_export():
    def edit(path):
        for name, text in ADDED_FILES.items():
            (path / name).parent.mkdir(exist_ok=True)
            (path / name).write_text(text)
        (path / ".git/refs").mkdir()
        (path / "paper").symlink_to(path.parent, target_is_directory=True)
        (path / "README.md").write_text((path / "README.md").read_text() + "\nMy own words.\n")
        metadata = json.loads((path / "croissant.json").read_text())
        (path / "croissant.json").write_text(json.dumps(metadata | {"keywords": ["mine"]}))

    return edit


def assert_edits_are_kept(path):
    assert {name: (path / name).read_text() for name in ADDED_FILES} == ADDED_FILES
    assert (path / ".git/refs").is_dir()
    assert (path / "paper").is_symlink()
    assert (path / "README.md").read_text().endswith("My own words.\n")
    assert json.loads((path / "croissant.json").read_text())["keywords"] == ["mine"]


def read_header(path):
    return path.read_text().split("---\n")[1]


@pytest.mark.parametrize("operation", ["erase", "repeat", "repair", "replace"])
def test_edits_survive_and_describe_the_current_data(
    stored_reviews, run_export, read_rows, edit_export, tmp_path, operation
):
    path = tmp_path / "out"
    dataset = run_export(out=path)
    edit_export(path)
    assert directory.verify_export(path) == []
    if operation == "erase":
        for review_id in read_rows(dataset)["review_id"][:2]:
            erase_from_export(path, {review_id})
    elif operation == "replace":
        run_export("v2.2", "max_tokens=200", "test_share=0.3", out=path, force=True)
    else:
        if operation == "repair":
            (path / "items.parquet").unlink()
        run_export(out=path)
    assert_edits_are_kept(path)
    assert directory.verify_export(path) == []
    checksums = json.loads((path / "manifest.json").read_text())["files"]
    assert checksums["data/train-00000.parquet"] in (path / "croissant.json").read_text()
    if operation != "repeat":
        headers = [read_header(path / name).partition("configs:")[2] for name in ("README.md", "README.generated.md")]
        assert headers[0] == headers[1]


def test_an_edited_links_export_is_rebuilt(store_records, make_reviews, run_export, edit_export, conn, home):
    store_records([replace(review, url="https://site.example") for review in make_reviews(100)])
    links = run_export(links_only=True)
    edit_export(links.path)
    assert rebuild_export(Exporter(conn, home / "exports"), links.path).export.reviews == 100


def test_removing_an_export_leaves_the_edits_and_it_can_be_exported_again(stored_reviews, run_export, edit_export):
    path = run_export().path
    edit_export(path)
    directory.remove_export(path, keep_added_files=True)
    assert_edits_are_kept(path)
    assert not [*path.glob("*.parquet"), *path.glob("data/*.parquet"), *path.glob("manifest.json")]
    assert run_export().path == path
    assert_edits_are_kept(path)


def test_an_added_file_is_renamed_rather_than_replaced_or_loaded(stored_reviews, run_export, tmp_path):
    path = run_export(out=tmp_path / "out").path
    names = ["csv/train.csv", "data/train-mine.parquet"]
    (path / "csv").mkdir()
    for name in names:
        (path / name).write_text(name)
    assert directory.verify_export(path) == ["data/train-mine.parquet is not part of the export"]
    run_export(out=path, formats=["csv"], force=True)
    assert [(path / f"{name}.orig").read_text() for name in names] == names
    assert directory.verify_export(path) == []


def test_an_export_may_be_written_into_a_new_repository(stored_reviews, run_export, tmp_path):
    (tmp_path / "repository/.git").mkdir(parents=True)
    for name in (".git/HEAD", ".gitattributes", "LICENSE", "README.md"):
        (tmp_path / "repository" / name).write_text("mine")
    path = run_export(out=tmp_path / "repository").path
    assert {(path / name).read_text() for name in (".git/HEAD", ".gitattributes", "LICENSE", "README.md")} == {"mine"}


def test_a_statement_is_in_the_card_after_an_erasure_but_not_in_the_hash(
    stored_reviews, run_export, read_rows, tmp_path
):
    statement = "## Who wrote these\n\n*Members* of one site. {{ 1 + 1 }}"
    (tmp_path / "statement.md").write_text(statement)
    (tmp_path / "mine.toml").write_text('extends = "v2.2"\nstatement = "statement.md"')
    dataset = run_export(tmp_path / "mine.toml")
    assert dataset.manifest.recipe["hash"] == run_export().manifest.recipe["hash"]
    (tmp_path / "statement.md").unlink()
    erase_from_export(dataset.path, {read_rows(dataset)["review_id"][0]})
    assert statement in (dataset.path / "README.md").read_text()
    with pytest.raises(CleaningError, match=r"statement\.md, which is not a file"):
        run_export(tmp_path / "mine.toml")
