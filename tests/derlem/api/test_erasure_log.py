"""A restore repeats the erasures that its backup predates."""

import json
import stat

import pytest
from typer.testing import CliRunner

from cleaning.output.parquet import read_parquet
from db import sources
from db.models import Base
from db.records import Review
from db.review_writer import store_records
from derlem import open_project
from derlem.api import erasure_log
from derlem.cli import app
from derlem_core.errors import DerlemError

AUTHORS = [{"author": "ayse7"}, {"author_name": "Veli Bey"}, {"author": "can"}]


@pytest.fixture
def source(conn):
    source = sources.ensure_source(conn, "s", language="tr")
    rows = [
        Review(item="f1", id=f"r{n}", text=f"Güzel bir film {n}", rating=4, rating_max=5, reply="Sağ ol", **author)
        for n, author in enumerate(AUTHORS * 10)
    ]
    store_records(conn, source, rows)
    return source


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "backup.zip"


def empty_store(conn):
    conn.execute(f"TRUNCATE {', '.join(Base.metadata.tables)}")


def list_authors(project):
    return {row["author"] or row["author_name"] for row in project.iter_reviews("s", history=True)}


def count_exported_reviews(home):
    return sum(read_parquet(path).height for path in home.glob("exports/*/data/*.parquet"))


def test_a_restore_repeats_the_homes_erasures(project, conn, source, home, backup_path):
    project.create_backup(backup_path)
    store_records(conn, source, [late_review := Review(item="f1", text="geç", author="late")])
    for author in ("ayse7", "Veli Bey", "late", "ayse7"):
        project.erase_author("s", author)
    log_path = home / "erasures.jsonl"
    log_text = log_path.read_text()
    assert (len(log_text.splitlines()), stat.S_IMODE(log_path.stat().st_mode)) == (3, 0o600)
    assert not any(author in log_text for author in ("ayse7", "Veli", "late"))

    empty_store(conn)
    result = project.restore_backup(backup_path)
    assert [erasure.reviews for erasure in result.erasures] == [10, 10, 0]
    assert (list_authors(project), log_path.read_text()) == ({"can"}, log_text)
    assert set(project.read_reviews("s")["reply"]) == {"Sağ ol"}
    assert len(project.list_changes("s", 0)) == 10
    assert store_records(conn, source, [late_review]).erased == 1


@pytest.mark.parametrize("is_source_removed", [False, True])
def test_a_named_log_also_erases_the_restored_exports(
    project, conn, source, home, backup_path, tmp_path, monkeypatch, is_source_removed
):
    project.export_dataset("v2.0")
    if is_source_removed:
        project.remove_source("s")
    project.create_backup(backup_path)
    project.erase_author("s", "ayse7")
    project.erase_author("s", "Veli Bey")
    empty_store(conn)
    new_home = tmp_path / "new"
    monkeypatch.setenv("DERLEM_HOME", str(new_home))
    result = CliRunner().invoke(app, ["db", "restore", str(backup_path), "--erasures", str(home / "erasures.jsonl")])
    assert "Repeated 2 later erasures, which removed 20 reviews" in result.stderr
    assert count_exported_reviews(new_home) == count_exported_reviews(home) == 10
    assert (new_home / "erasures.jsonl").read_text() == (home / "erasures.jsonl").read_text()


def test_a_backup_from_before_the_key_existed_is_erased_too(project, conn, source, backup_path, monkeypatch):
    with monkeypatch.context() as patch:  # derlem 0.1 did not create the key for a backup
        patch.setattr(erasure_log, "log_stored_erasures", lambda conn, path: None)
        project.create_backup(backup_path)
    assert conn.execute("TABLE secret").rowcount == 0
    project.erase_author("s", "ayse7")
    empty_store(conn)
    assert project.restore_backup(backup_path).skipped_erasures == 0
    assert list_authors(project) == {"can", "Veli Bey"}
    assert store_records(conn, source, [Review(item="f1", text="yine", author="ayse7")]).erased == 1


def test_an_erasure_that_the_backup_has_is_logged_but_not_repeated(project, conn, source, home, backup_path, tmp_path):
    project.erase_author("s", "ayse7")
    (home / "erasures.jsonl").unlink()
    project.create_backup(backup_path)
    empty_store(conn)
    assert open_project(tmp_path / "new").restore_backup(backup_path, home / "erasures.jsonl").erasures == []
    assert len(erasure_log.read_entries(tmp_path / "new/erasures.jsonl")) == 1


def test_another_stores_entries_are_skipped_and_counted(project, conn, source, home, backup_path):
    project.create_backup(backup_path)
    home.mkdir(exist_ok=True)
    (home / "erasures.jsonl").write_text(json.dumps({"source": "s", "digest": "0" * 64, "key_id": "other"}))
    project.erase_author("s", "ayse7")
    empty_store(conn)
    result = project.restore_backup(backup_path)
    assert (len(result.erasures), result.skipped_erasures) == (1, 1)


def test_a_damaged_or_missing_log_restores_nothing(project, conn, source, backup_path, tmp_path):
    project.create_backup(backup_path)
    empty_store(conn)
    log_path = tmp_path / "log.jsonl"
    with pytest.raises(FileNotFoundError):
        project.restore_backup(backup_path, log_path)
    log_path.write_text('\n{"source": "s", "dig')
    with pytest.raises(DerlemError, match="line 2 is not an entry"):
        project.restore_backup(backup_path, log_path)
    assert project.list_source_names() == []
