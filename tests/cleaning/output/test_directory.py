"""An export never replaces or deletes other files, and damage is detected."""

import subprocess
import sys
import time

import pytest

from cleaning.errors import CleaningError
from cleaning.output import directory
from derlem_core.manifest import MANIFEST_FILENAME, read_manifest


def test_out_replaces_another_export_only_with_force(
    stored_reviews, store_records, run_export, make_reviews, read_files, tmp_path
):
    output_directory = tmp_path / "output_directory"
    first = run_export(out=output_directory)
    before = read_files(output_directory)
    assert run_export(out=output_directory).name == first.name
    store_records(make_reviews(5, start=100))
    for version in ("v2.0", "v2.2"):
        with pytest.raises(CleaningError, match=f"another export, {first.name}.*--force"):
            run_export(version, out=output_directory)
    assert read_files(output_directory) == before
    assert (
        run_export("v2.0", out=output_directory, force=True).name == read_manifest(output_directory).name != first.name
    )


def test_out_never_overwrites_other_files(store_records, run_export, make_reviews, tmp_path):
    store_records(make_reviews(200))
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(CleaningError, match="not an export"):
        run_export(out=tmp_path)


def test_a_killed_export_leaves_no_export_and_the_next_one_removes_its_staging_directory(
    store_records, make_reviews, derlem, home
):
    store_records(make_reviews(200))
    blocking_export = (
        "import cleaning.output.derived_files, derlem.cli\n"
        "cleaning.output.derived_files.write_derived_files = lambda *arguments: input()\n"
        "derlem.cli.main()"
    )
    command = [sys.executable, "-P", "-c", blocking_export, "export", "v2.0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while process.poll() is None and not list(home.glob("exports/.*/new/items.parquet")):
            time.sleep(0.02)
        process.kill()
    assert [path.name[0] for path in (home / "exports").iterdir()] == ["."]
    export_path = derlem("export", "v2.0").stdout.strip()
    assert list(map(str, (home / "exports").iterdir())) == [export_path]


def test_verify_finds_damage_and_exporting_again_repairs_it(store_records, run_export, make_reviews):
    store_records(make_reviews(200))
    path = run_export().path
    (path / "items.parquet").write_bytes(b"")
    assert directory.verify_export(path) == ["items.parquet has changed"]
    assert directory.verify_export(run_export().path) == []


@pytest.mark.parametrize(("filename", "cause"), [("notes.txt", "also holds notes.txt"), (MANIFEST_FILENAME, "damaged")])
def test_an_export_with_files_that_its_manifest_does_not_list_is_not_removed(
    stored_reviews, run_export, read_files, filename, cause
):
    path = run_export().path
    (path / filename).write_text("notes")
    expected_files = read_files(path)
    with pytest.raises(CleaningError, match=cause):
        directory.remove_export(path)
    assert read_files(path) == expected_files
