"""Publishing, against a loopback stand-in for the Hub's API."""

import json
import re
import shlex
import socket
from pathlib import Path

import polars as pl
import pytest
import yaml
from huggingface_hub import constants, snapshot_download
from typer.testing import CliRunner

from db import review_writer, sources
from db.records import Review
from derlem import open_project
from derlem.cli import app
from derlem_core.errors import DerlemError
from tests.hub_server import REPO, TOKEN, serve_hub

pytestmark = pytest.mark.filterwarnings("ignore:Use 'content=<...>' to upload")  # inside huggingface_hub

SECRET = "gizlisöz"


@pytest.fixture
def refuse_other_hosts(server, monkeypatch):
    """It takes effect after `server`, whose first start may install Postgres."""
    resolve_host = socket.getaddrinfo

    def resolve_loopback(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost"), f"the test would connect to {host}"
        return resolve_host(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)


@pytest.fixture(autouse=True)
def hub(refuse_other_hosts, monkeypatch, tmp_path):
    with serve_hub() as hub:
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setenv("no_proxy", "*")
        # The client derives this template from its default endpoint when it is imported, so both must change.
        url_template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url_template)
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 60)
        monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 60)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)  # Xet's transfer is a native library's protocol
        yield hub


@pytest.fixture
def dataset(project, conn):
    reviews = [Review(id=str(index), item="film", author=f"a{index % 3}", text=f"iyi {index}") for index in range(60)]
    reviews.append(Review(item="film", author="a0", text=f"{SECRET} " * 301))
    review_writer.store_records(conn, sources.ensure_source(conn, "s", language="tr"), reviews)
    return project.export_dataset("v2.2", formats=["csv"])


@pytest.fixture
def publish(project, hub):
    return lambda dataset, **options: project.publish_dataset(
        dataset, REPO, **{"endpoint": hub.url, "license": "CC BY 4.0"} | options
    )


@pytest.fixture
def other_database_url(server):
    with server.connect() as admin:
        admin.execute("CREATE DATABASE reader TEMPLATE postgres")
        yield server.conninfo.replace("template1", "reader")
        admin.execute("DROP DATABASE reader WITH (FORCE)")


def download(hub, directory, revision=None):
    return Path(snapshot_download(REPO, repo_type="dataset", revision=revision, local_dir=directory, endpoint=hub.url))


def read_header(card):
    return yaml.safe_load(card.decode().split("---\n")[1])


def test_the_copy_is_private_tagged_complete_and_has_nothing_of_dropped_reviews(
    project, dataset, publish, hub, tmp_path
):
    (dataset.path / "notes.txt").write_text(SECRET)
    (dataset.path / "CITATION.cff").write_text("title: Reviews")
    (dataset.path / "LICENSE").symlink_to(dataset.path / "notes.txt")
    local_files = {path: path.read_bytes() for path in dataset.path.rglob("*.*")}
    upload = publish(dataset)
    assert (hub.private, hub.refs[dataset.name]) == (True, upload.commit)
    files = hub.get_files()
    assert upload.files == {name: len(data) for name, data in files.items()}
    assert "CITATION.cff" in files
    tables = ["examples.parquet", "notes.txt", "rejects.parquet", "report.html", "trace.parquet"]
    assert upload.withheld == ["LICENSE", *tables]
    assert not any(SECRET.encode() in data for data in files.values())
    assert read_header(files["README.md"])["license"] == "cc-by-4.0"
    croissant = json.loads(files["croissant.json"])
    assert (croissant["license"], croissant["url"], croissant["creator"][0]["name"]) == ("CC BY 4.0", upload.url, "you")
    assert {path: path.read_bytes() for path in dataset.path.rglob("*.*")} == local_files

    copy = project.open_dataset(download(hub, tmp_path / "copy", dataset.name))
    assert (copy.name, project.verify_datasets(copy)[0].problems) == (dataset.name, [])
    assert project.audit_dataset(copy) == project.audit_dataset(dataset)


def test_an_edited_card_is_sent_with_its_own_licence_unless_another_is_given(dataset, publish, hub):
    card_path = dataset.path / "README.md"
    card_path.write_text(card_path.read_text().replace('license: "unknown"', "license: mit") + "My own words.")
    assert publish(dataset, license=None).license == "mit"
    assert hub.get_files()["README.md"] == card_path.read_bytes()
    publish(dataset)
    card = hub.get_files()["README.md"]
    assert read_header(card) == read_header(card_path.read_bytes()) | {"license": "cc-by-4.0"}
    assert card.endswith(b"My own words.")


def test_nothing_is_sent_without_a_licence_or_a_confirmation_or_in_a_dry_run(project, dataset, publish, hub):
    with pytest.raises(DerlemError, match="has no licence"):
        publish(dataset, license=None)
    assert "manifest.json" in publish(dataset, dry_run=True).files
    assert hub.requests == []
    arguments = ["exports", "publish", dataset.name, "--repo", REPO, "--endpoint", hub.url, "--license", "mit"]
    result = CliRunner().invoke(app, arguments)
    assert "add --yes" in str(result.exception)
    assert "data/train-00000.parquet" in result.stderr
    assert {method for method, _ in hub.requests} == {"GET"}
    assert project.list_publications() == []


@pytest.mark.parametrize(("public", "cause"), [(False, "exists and is public"), (True, "exists and is private")])
def test_a_repository_of_another_visibility_is_refused(dataset, publish, hub, public, cause):
    publish(dataset, public=not public)
    with pytest.raises(DerlemError, match=cause):
        publish(dataset, public=public)
    assert (hub.private, len(hub.commits)) == (public, 2)


def test_a_damaged_export_or_a_rejected_token_gives_its_cause(dataset, publish, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    with pytest.raises(DerlemError, match=r"answered 401: Invalid credentials.*hf auth login"):
        publish(dataset)
    (dataset.path / "items.parquet").unlink()
    with pytest.raises(DerlemError, match=r"items\.parquet is missing"):
        publish(dataset)


def test_a_later_export_replaces_the_data_and_keeps_other_files_and_tags(project, dataset, publish, hub):
    publish(dataset)
    hub.get_files()["paper.pdf"] = b"paper"
    upload = publish(project.export_dataset("v2.0"))
    assert upload.deleted == ["csv/test.csv", "csv/train.csv", "csv/validation.csv"]
    assert set(hub.get_files()) == {*upload.files, "paper.pdf"}
    assert "csv/train.csv" in hub.get_files(dataset.name)


def test_an_erasure_names_the_copies_until_they_are_replaced(project, dataset, publish, hub):
    url = f"{publish(dataset).url}/tree/{dataset.name}"
    result = CliRunner().invoke(app, ["erase", "--source", "s", "--author", "a0", "--yes"], catch_exceptions=False)
    assert f"so replace it: {url}" in result.stdout
    assert [publication.status for publication in project.list_publications()] == ["outdated"]

    assert publish(dataset).history_has_erased_reviews
    assert sum(json.loads(hub.get_files(dataset.name)["manifest.json"])["splits"].values()) == 40
    assert publish(dataset).history_has_erased_reviews
    assert project.erase_author("s", "a0").published == [url]

    hub.delete_repository()
    assert not publish(dataset).history_has_erased_reviews
    assert project.erase_author("s", "a0").published == []
    project.remove_dataset(dataset)
    assert project.erase_author("s", "a1").maybe_published == [url]


def test_a_deleted_repository_takes_the_records_of_its_other_exports_with_it(project, dataset, publish, hub):
    publish(dataset)
    hub.delete_repository()
    upload = publish(project.export_dataset("v2.0"))
    assert [publication.export_name for publication in project.list_publications()] == [upload.tag]


def test_an_erasure_during_the_confirmation_stops_the_upload(project, dataset, publish, hub):
    with pytest.raises(DerlemError, match="has changed since its files were listed"):
        publish(dataset, confirm=lambda upload: project.erase_author("s", "a0"))
    assert (hub.blobs, hub.get_files(), project.list_publications()) == ({}, {}, [])


@pytest.mark.parametrize("card", ["My own words.", "---\nlicense: unknown\n---\nMy own words."])
def test_an_edited_card_without_a_licence_gets_the_one_of_the_recipe(project, dataset, publish, hub, card):
    licensed = project.export_dataset("v2.2", overrides=["license=MIT"])
    (licensed.path / "README.md").write_text(card)
    assert publish(licensed, license=None).license == "MIT"
    assert read_header(hub.get_files()["README.md"]) == {"license": "mit"}
    assert hub.get_files()["README.md"].endswith(b"My own words.")


def test_a_restored_backup_still_names_published_copies_and_maps_rebuilt_ids(
    project, conn, publish, other_database_url, tmp_path
):
    reviews = [
        Review(id=str(index), item="film", author=f"a{index % 3}", text=f"iyi {index}", url="https://site.example")
        for index in range(30)
    ]
    for source_name in ("s", "mine"):
        review_writer.store_records(conn, sources.ensure_source(conn, source_name, language="tr"), reviews)
    links = project.export_dataset("v2.2", "s", links_only=True)
    upload = publish(links)
    rebuilt = project.rebuild_dataset(links, "mine").dataset
    project.remove_dataset(rebuilt)
    project.create_backup(tmp_path / "backup.zip")

    restored = open_project(tmp_path / "new", other_database_url)
    restored.restore_backup(tmp_path / "backup.zip")
    project.remove_dataset(links)
    assert restored.erase_author("s", "a0").published == [f"{upload.url}/tree/{links.name}"]
    id_map_path = tmp_path / f"new/id-maps/{rebuilt.name}.parquet"
    assert pl.read_parquet(id_map_path).height == 30
    restored.erase_author("mine", "a1")
    assert pl.read_parquet(id_map_path).height == 20


def test_the_walkthrough_goes_from_a_crawl_to_a_published_rebuilt_and_audited_dataset(
    project, practice, hub, other_database_url, tmp_path, monkeypatch
):
    page = (Path(__file__).parents[3] / "docs/walkthroughs.md").read_text()
    section = page.partition("## From a crawl to a citable dataset")[2].partition("\n## ")[0]
    monkeypatch.chdir(tmp_path)
    Path("shop.toml").write_text(f'extends = "beyazperde"\nbase_url = "{practice.url}"\n')
    for filename, content in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", section, re.S):
        Path(filename).write_text(content)

    def run_commands(block):
        for line in block.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "hf":
                download(hub, arguments[arguments.index("--local-dir") + 1])
                continue
            arguments += ["--endpoint", hub.url, "--yes"] if "publish" in arguments else []
            arguments += ["--delay", "0"] if "crawl" in arguments else []
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert (result.exit_code, line.partition("# → ")[2] in result.stdout) == (0, True), result.output

    author_commands, reader_commands = re.findall(r"```sh\n(.*?)```", section, re.S)
    run_commands(author_commands)
    original = project.open_dataset("paper")
    monkeypatch.setenv("DERLEM_HOME", str(tmp_path / "reader"))
    monkeypatch.setenv("DERLEM_DATABASE_URL", other_database_url)
    run_commands(reader_commands)
    rebuilt = open_project().open_dataset("rebuilt")

    assert {"paper_steps.py:drop_spoilers", "filter"} <= {count.step for count in original.manifest.counts}
    assert original.dropped["filter"] > 0
    assert original.manifest.sources[0].origin != rebuilt.manifest.sources[0].origin
    original_rows, rebuilt_rows = (
        pl.read_parquet(path / "data").sort("review_id") for path in (original.path, rebuilt.path)
    )
    assert rebuilt_rows.equals(original_rows)
    assert Path("statement.md").read_text().strip() in (rebuilt.path / "README.md").read_text()
