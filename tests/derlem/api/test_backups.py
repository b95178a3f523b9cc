"""The files that a backup includes. The tests of workers move a whole store with one."""

import pytest

from db import catalog, sources
from derlem import open_project


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def read_files(directory):
    return {path.relative_to(directory).as_posix(): path.read_text() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def move_store(conn, project, tmp_path):
    """Backs up, empties the store, and restores into the home `new`. Returns the paths that the backup omits."""

    def run():
        omitted_paths = project.create_backup(tmp_path / "backup.zip")
        conn.execute("TRUNCATE source, dataset, run CASCADE")
        open_project(tmp_path / "new").restore_backup(tmp_path / "backup.zip")
        return omitted_paths

    return run


def record_export(conn, home, path):
    catalog.record_dataset(conn, home, home / path, name="x", recipe="v2.2", sources=[], reviews=1)


def test_files_that_sources_and_schedules_name_are_included_or_reported(conn, home, move_store, tmp_path):
    write_files(home, home_files := {"shop.toml": "site", "recipes/mine.toml": "recipe"})
    write_files(tmp_path, {"config.toml": "config"})
    source = sources.ensure_source(conn, "shop", language="tr", plan={"target": str(home / "shop.toml")})
    versions = ["v2.0", str(home / "recipes/mine.toml")]
    conn.execute(
        """INSERT INTO schedule (source_id, cron, timezone, crawl_request, versions, config)
           VALUES (%s, '@daily', 'UTC', '{}', %s, %s)""",
        [source.id, versions, str(tmp_path / "config.toml")],
    )
    assert move_store() == [tmp_path / "config.toml"]
    assert read_files(tmp_path / "new") == home_files


def test_an_export_anywhere_in_the_home_is_restored_whole_or_not_at_all(conn, home, move_store, tmp_path):
    write_files(home, {"out/manifest.json": "old", "out/csv/train.csv": "old", "a/b/c/manifest.json": "deep"})
    write_files(tmp_path / "new", existing_files := {"out/manifest.json": "another", "a/b/notes.txt": "mine"})
    for path in ("out", "a/b/c"):
        record_export(conn, home, path)
    move_store()
    assert read_files(tmp_path / "new") == existing_files | {"a/b/c/manifest.json": "deep"}


def test_exports_may_be_a_link_to_another_disk(conn, home, move_store, tmp_path):
    write_files(tmp_path / "disk", {"x/manifest.json": "x"})
    home.mkdir()
    (home / "exports").symlink_to(tmp_path / "disk")
    record_export(conn, home, "exports/x")
    assert move_store() == []
    assert read_files(tmp_path / "new") == {"exports/x/manifest.json": "x"}


def test_the_definition_of_every_target_is_included_or_reported(conn, home, move_store, tmp_path):
    write_files(home, home_files := {"second.toml": "site"})
    write_files(tmp_path, {"third.toml": "site"})
    more_targets = [str(home / "second.toml"), "https://b.example/", str(tmp_path / "third.toml")]
    sources.ensure_source(conn, "shops", language="tr", plan={"target": "beyazperde", "more_targets": more_targets})
    assert move_store() == [tmp_path / "third.toml"]
    assert read_files(tmp_path / "new") == home_files


def test_a_publishers_git_settings_are_the_only_hidden_files_included(conn, home, move_store, tmp_path):
    names = ("manifest.json", ".gitattributes", ".gitignore")
    write_files(home, expected_files := {f"exports/x/{name}": name for name in names})
    write_files(home, {"exports/x/.git/HEAD": "main", "exports/x/.train.parquet.tmp": "partial"})
    record_export(conn, home, "exports/x")
    assert move_store() == []
    assert read_files(tmp_path / "new") == expected_files
