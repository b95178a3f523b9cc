"""Custom steps in jobs, audits, and erasures from rebuilt exports."""

import json
import shutil
import zipfile
from dataclasses import replace

import polars as pl
import pytest
from typer.testing import CliRunner

from db import review_writer, sources
from db.records import Review
from derlem.api.datasets import ExportRequest
from derlem.cli import app
from derlem_core.errors import DerlemError
from training.generation.config import load_config
from training.generation.train import train

SECRET = "gizlisöz"
REVIEWS = [
    Review(id=str(index), item="film", author="can", text=f"güzel bir film {index}", url="https://site.example")
    for index in range(90)
]
REVIEWS[:30] = [replace(review, author="ayse", text=f"{SECRET} CoK iyi {review.id}") for review in REVIEWS[:30]]


@pytest.fixture
def store_reviews(conn):
    def store(source_name, reviews=REVIEWS):
        rated = [replace(review, rating=4, rating_max=5) for review in reviews]
        review_writer.store_records(conn, sources.ensure_source(conn, source_name, language="tr"), rated)

    return store


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_job_runs_only_code_that_the_local_user_has_named(project, store_reviews, home, tmp_path):
    store_reviews("s")
    (tmp_path / "steps.py").write_text("def edit(texts):\n    return [None, *texts[1:]]\n")
    (tmp_path / "mine.toml").write_text('extends = "v2.2"\ncustom_steps = ["steps.py:edit"]')
    request = ExportRequest(version=tmp_path / "mine.toml")
    with pytest.raises(DerlemError, match=r"a job may not run the custom step steps\.py:edit"):
        project.submit_job(request)

    job = project.get_job(json.loads(run_command("export", tmp_path / "mine.toml", "--queue", "--json"))["id"])
    assert "89 reviews" in request.execute_attempt(project, job).summary

    [approval] = (home / "approved-steps").iterdir()
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as archive:  # as a restore would bring an approval back
        entry = zipfile.ZipInfo(approval.relative_to(home).as_posix())
        entry.external_attr = approval.lstat().st_mode << 16
        archive.writestr(entry, str(approval.readlink()))
        approval.unlink()
        archive.extractall(home)
    with pytest.raises(DerlemError, match="a job may not run"):
        request.execute_attempt(project, job)

    project.execute(request)
    request.execute_attempt(project, job)
    (tmp_path / "steps.py").write_text("raise SystemExit")
    with pytest.raises(DerlemError, match="is new or has changed"):
        request.execute_attempt(project, job)


def test_an_export_without_a_stored_audit_is_audited_from_its_store(project, store_reviews):
    store_reviews("s", [*REVIEWS, Review(item="film", text="a@example.com " * 301)])
    dataset = project.export_dataset("v2.2")
    expected = json.loads(run_command("exports", "audit", "v2.2", "--json"))
    assert [group["name"] for group in expected["groups"]] == ["read", "kept", "max_tokens"]
    assert "max_tokens" in run_command("exports", "audit", "v2.2")
    [reject] = map(json.loads, run_command("exports", "audit", "v2.2", "--rejects").splitlines())
    assert reject["text"].startswith("<email> <email>")
    assert project.read_rejects(dataset)["text"].to_list() == [reject["text"]]

    (dataset.path / "audit.json").unlink()
    assert json.loads(run_command("exports", "audit", "v2.2", "--json")) == expected
    project.remove_source("s")
    audit = project.audit_dataset(dataset)
    assert (audit.groups, len(audit.overlaps)) == ([], 2)
    assert "only the store that made it" in audit._repr_html_()


@pytest.mark.parametrize("removed", ["export", "stored id map"])
def test_an_author_is_erased_from_a_rebuild_and_its_runs_despite_their_published_ids(
    project, store_reviews, home, removed
):
    store_reviews("theirs")
    links = project.export_dataset("v2.2", links_only=True)
    store_reviews("mine")
    rebuilt = project.rebuild_dataset(links, "mine").dataset
    config = load_config("demo", ["epochs=1", "hidden_size=8", "subwords=260", "max_tokens=8"])
    run = train(rebuilt.path, config, home / "runs/run")
    shutil.rmtree(rebuilt.path if removed == "export" else home / "id-maps")

    def read_all_text():
        paths = [path for root in (rebuilt.path, run.path) for path in root.rglob("*.*")]
        return " ".join(
            pl.read_parquet(path).write_json() if path.suffix == ".parquet" else path.read_text(errors="ignore")
            for path in paths
            if path.suffix in (".parquet", ".jsonl", ".html")
        )

    assert SECRET in read_all_text()
    erased = project.erase_author("mine", "ayse")
    assert (erased.reviews, erased.runs, erased.trained_on) == (30, [run.path], [run.path])
    assert SECRET not in read_all_text()
    [id_map_path] = [*home.glob("id-maps/*"), *rebuilt.path.glob("id_map.parquet")]
    assert pl.read_parquet(id_map_path).height == 60
