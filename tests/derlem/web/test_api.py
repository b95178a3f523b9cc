import io
import json
import signal
import socket
import zipfile

import httpx
import psutil
import pytest
from pydantic import SecretStr

from cleaning import recipe
from cleaning.export import export
from db import catalog, search, sources
from derlem.service.attempts import end_attempt, start_attempt
from training import runs
from training.exports import open_export
from training.generation.config import load_config

TOKEN = "a token that is long enough"
ROWS = [
    {"id": "1", "user": "ayşe", "item": "m1", "rating": 5, "text": "IŞIKLAR İstanbul'da çok güzeldi"},
    {"id": "2", "user": "can", "item": "m1", "rating": 1, "text": "isik kotuydu & <script>alert(1)</script>"},
    *({"id": f"n{n}", "user": f"u{n}", "item": "m2", "rating": 3, "text": f"sıradan film {n}"} for n in range(30)),
]


@pytest.fixture
def import_rows(derlem, tmp_path):
    def add(rows):
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        derlem("import", tmp_path / "rows.jsonl", "--source", "s", "--lang", "tr", "--rating-max", 5)

    add(ROWS)
    return add


@pytest.mark.parametrize("recent", [10_000, 1])
def test_search_folds_turkish_letters_and_follows_edits_and_erasures(
    create_client, import_rows, conn, project, monkeypatch, recent
):
    monkeypatch.setattr(search, "_RECENT_ENTRY_COUNT", recent)
    api = create_client()

    def search_ids(**query):
        return [review["id"] for review in api.get("/api/reviews", params=query).json()["items"]]

    assert search_ids(q="ışık") == search_ids(q="ISIK") == search_ids(item="m1", source="s") == ["2", "1"]
    assert (
        search_ids(q="istanbul GÜZEL")
        == search_ids(rating=5)
        == search_ids(q="isik", author="ayşe")
        == search_ids(q="ışık", rating=5, source="s")
        == ["1"]
    )
    assert search_ids(q="':* | !(") == search_ids(q="a' & 'b") == search_ids(edited=True) == []
    first = api.get("/api/reviews?q=film&limit=20").json()
    assert [review["id"] for review in first["items"]] + search_ids(q="film", after=first["next"]) == [
        f"n{n}" for n in range(29, -1, -1)
    ]

    import_rows([ROWS[0] | {"text": "Karanlıktı"}])
    assert (search_ids(q="ışık"), search_ids(q="karanlik"), search_ids(edited=True)) == (["2"], ["1"], ["1"])
    project.erase_author("s", "can")
    assert conn.execute("SELECT count(*) FROM search_entry WHERE words @@ 'kotuydu'").fetchone() == (0,)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "evil.example:8000"}, 400),
        ({"host": "localhost.evil.example"}, 400),
        ({"host": "[::1"}, 400),
        ({"origin": "http://evil.example"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_other_sites_are_refused(create_client, headers, status):
    assert create_client().post("/api/turkish/tokenize", json={"text": "a"}, headers=headers).status_code == status


def test_a_token_guards_all_but_the_health_check(create_client, settings, derlem):
    assert "set DERLEM_TOKEN first" in derlem("serve", "--host", "0.0.0.0", check=False).stderr
    settings.token, settings.allowed_hosts = SecretStr(TOKEN), "derlem.example"
    api = create_client()
    assert [api.get(path).status_code for path in ("/healthz", "/api/jobs", "/openapi.json", "/")] == [
        200,
        401,
        401,
        401,
    ]
    for host, token, status in (("derlem.example", TOKEN, 200), ("other.example", TOKEN, 400), ("localhost", "x", 401)):
        assert api.get("/api/jobs", headers={"host": host, "authorization": f"Bearer {token}"}).status_code == status
    assert api.post("/login", data={"token": "ş"}).status_code == 401
    page = api.post("/login", data={"token": TOKEN})
    assert (page.status_code, TOKEN in page.text + str(api.cookies)) == (200, False)


def test_a_token_may_have_turkish_letters(create_client, settings):
    settings.token = SecretStr(token := "çok gizli bir parola")
    assert create_client().get("/api/jobs", headers={b"authorization": f"Bearer {token}".encode()}).status_code == 200


@pytest.mark.parametrize(
    "next_path", ["//other.example/", "/\\other.example", "http://other.example/", "/\t/other.example"]
)
def test_signing_in_leads_to_no_other_site(create_client, settings, next_path):
    settings.token = SecretStr(TOKEN)
    response = create_client().post("/login", params={"next": next_path}, data={"token": TOKEN}, follow_redirects=False)
    assert response.headers["location"] == "/"


@pytest.mark.parametrize(
    "target", ["{url}", "http://localhost:{port}/", "http://2130706433:{port}/", "/etc/site.toml", "file:///x"]
)
def test_a_crawl_can_not_be_aimed_at_a_private_address_or_a_file(create_client, practice, project, target):
    target = target.format(url=practice.url, port=practice.url.rpartition(":")[2])
    assert create_client().post("/api/jobs/crawl", json={"target": target, "lang": "tr"}).status_code == 400
    assert (project.list_source_names(), project.list_jobs()) == ([], [])


def test_a_source_made_over_http_is_guarded_when_it_connects(
    create_client, practice, project, run_attempt, monkeypatch
):
    with monkeypatch.context() as submission:
        submission.setattr("crawler.middlewares.scope.is_public", lambda address: True)  # as for a host name
        job = create_client().post("/api/jobs/crawl", json={"target": practice.url, "lang": "tr", "delay": 0}).json()
    assert (run_attempt(job["id"]).status, practice.request_count) == ("failed", 0)
    assert "private address" in project.read_job_log(job["id"])


def test_a_download_stays_in_the_export(create_client, import_rows, conn, settings, tmp_path):
    dataset, api = export(conn, recipe.load("v2.2"), [], exports_dir=settings.exports), create_client()
    (tmp_path / "secret").write_text("secret")
    (dataset.path / "README.md").unlink()
    (dataset.path / "README.md").symlink_to(tmp_path / "secret")
    base = f"/api/datasets/{dataset.name}"
    assert api.get(f"{base}/files/items.parquet").content == (dataset.path / "items.parquet").read_bytes()
    for path in ("README.md", "..%2F..%2F..%2Fsecret", f"%2F{tmp_path}/secret", "data", "a%00b"):
        assert api.get(f"{base}/files/{path}").status_code == 404
    names = zipfile.ZipFile(io.BytesIO(api.get(f"{base}/archive").content)).namelist()
    assert (f"{dataset.name}/manifest.json" in names, f"{dataset.name}/README.md" in names) == (True, False)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/turkish/correct", {"text": "a" * 50_001}, 422, "at most 50000"),
        ("/api/turkish/correct", {"text": "a" * 1_000_001}, 413, "larger than"),
        ("/api/turkish/correct", {"text": "\ud800"}, 422, "text: Input should be a valid string"),
        ("/api/jobs/export", {"source": "s", "version": "pyproject.toml"}, 400, "no version"),
        ("/api/jobs/export", {"source": "--out=x"}, 422, "source"),
        ("/api/jobs/export", "source=s", 422, "a JSON object"),
        ("/api/schedules", {"source": "s", "cron": "@daily", "versions": [""]}, 422, "versions.0: "),
        ("/api/jobs/train", {"export": "x"}, 404, "no export"),
        ("/api/jobs/crawl", {"target": "beyazperde", "lang": "Türkçe"}, 422, "lang: use a language's code"),
        ("/api/jobs/export", {"source": "s", "overrides": ["exclude=token"]}, 400, "'exclude' can't be set here"),
        ("/api/jobs/export", {"source": "s", "overrides": ["add=steps.py:run"]}, 400, "'add' can't be set here"),
        ("/api/jobs/train", {"export": "x", "overrides": ["start_from=1"]}, 400, "'start_from' can't be set here"),
        ("/api/jobs/import", {"upload": "x", "source": "s", "lang": "tr"}, 404, "upload the file again"),
        ("/api/previews/url", {"target": "site.toml"}, 400, "not an http or https URL"),
        ("/api/sources/x", None, 404, "no source 'x'"),
        ("/api/jobs/7/cancel", {}, 404, "no job 7"),
        ("/api/runs/x/generate", {"rating": 1}, 404, "no run"),
        ("/api/reviews?limit=201", None, 422, "limit"),
        ("/api/reviews?q=%00", None, 422, "q: String should match"),
        ("/api/reviews/99999999999999999999", None, 422, "number"),
    ],
)
def test_a_bad_request_names_its_cause(create_client, path, body, status, cause):
    content = None if body is None else json.dumps(body)
    response = create_client().request(
        "GET" if body is None else "POST", path, content=content, headers={"content-type": "application/json"}
    )
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)


def test_a_port_in_use_is_named(derlem):
    with socket.create_server(("127.0.0.1", 0)) as used_socket:
        assert "choose another --port" in derlem("serve", "--port", used_socket.getsockname()[1], check=False).stderr


def test_a_body_that_is_not_json_and_a_wrong_method_name_the_remedy(create_client):
    for content_type in ("application/json", "application/x-www-form-urlencoded"):
        response = create_client().post("/api/jobs/export", content='{"source"', headers={"content-type": content_type})
        assert "Content-Type: application/json" in response.json()["detail"]
    assert "GET" in create_client().put("/api/jobs").headers["allow"]


def test_a_schedule_over_http_creates_no_source(create_client, project):
    assert create_client().post("/api/schedules", json={"source": "beyazperde", "cron": "@daily"}).status_code == 400
    assert project.list_source_names() == []


def test_a_schedule_that_trains_exports_v22_unless_told(create_client, conn):
    sources.ensure_source(conn, "site", language="tr", plan={"target": "beyazperde"})
    added = create_client().post("/api/schedules", json={"source": "site", "cron": "@daily", "config": "demo"})
    assert added.json()["versions"] == ["v2.2"]


def test_an_export_of_links_offers_no_report_and_no_training(create_client, import_rows, conn, settings):
    import_rows([row | {"url": "https://site.example/reviews"} for row in ROWS])
    dataset, api = export(conn, recipe.load("v2.2"), [], exports_dir=settings.exports, links_only=True), create_client()
    pages = api.get("/datasets").text + api.get(f"/datasets/{dataset.name}").text
    assert ("/report" in pages, "Train on it" in pages, "exports rebuild" in pages) == (False, False, True)
    assert "only links" in api.post("/api/jobs/train", json={"export": dataset.name}).json()["detail"]


def test_runs_in_directories_of_one_name_are_all_shown(create_client, import_rows, conn, settings, tmp_path):
    dataset = export(conn, recipe.load("v2.2"), [], exports_dir=settings.exports)
    (tmp_path / "disk").mkdir()
    settings.runs.symlink_to(tmp_path / "disk")
    for parent in (tmp_path / "a", settings.runs, tmp_path / "b"):
        with runs.claim_run(parent / "run", "generator", open_export(dataset.path), load_config("demo")) as run:
            run.write_file(runs.REPORT, parent.name)
        catalog.record_run(conn, settings.home, run.path, dataset=dataset.name)
    api = create_client()
    names = [run["name"] for run in api.get("/api/runs").json()["items"]]
    assert [api.get(f"/runs/{name}/report").text for name in names] == ["b", "runs", "a"]
    assert names[1] == "run"


def test_a_server_without_a_worker_restarts_the_embedded_postgres(start_command, wait_until, home):
    with httpx.Client(
        base_url=start_command("serve", "--port", 0, "--no-worker").url, trust_env=False, timeout=300
    ) as api:
        crashed = psutil.Process(int((home / "postgres/data/postmaster.pid").read_text().split()[0]))
        crashed.send_signal(signal.SIGQUIT)
        crashed.wait()
        wait_until(lambda: api.get("/healthz").status_code == 200)


def test_a_source_is_as_healthy_as_its_last_crawl(create_client, conn, run_attempt, practice):
    sources.ensure_source(conn, "site", language="tr", plan={"target": "beyazperde", "base_url": practice.url})
    api = create_client()
    first, second = (api.post("/api/jobs/crawl", json={"source": "site", "delay": 0}).json()["id"] for _ in range(2))
    run_attempt(first)
    assert api.get("/api/sources").json()["items"][0]["health"] == "healthy"
    end_attempt(conn, start_attempt(conn, second), "failed", "It was killed.")
    [source] = api.get("/api/sources").json()["items"]
    assert (source["health"], source["problem"]) == ("unhealthy", "It was killed.")
