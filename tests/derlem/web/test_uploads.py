import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from derlem.api.source_jobs import UndoJobRequest
from derlem.api.uploads import delete_upload, save_upload
from derlem.service.retention import delete_orphaned_reports, delete_unused_uploads
from derlem_core.errors import DerlemError

CSV = b"item,text,rating\n" + b"".join(b"m1,%s,4/5\n" % (b"iyi film " * 20 + b"%d" % index) for index in range(10_000))


def upload_file(client, content=CSV):
    return client.post("/api/uploads", files={"files": ("reviews.csv", content)})


def list_uploaded_files(settings):
    return list(settings.cache.glob("uploads/*/*"))


def test_an_upload_may_exceed_the_limit_of_other_requests_and_a_worker_imports_it(
    client, project, settings, run_attempt
):
    assert len(CSV) > 1_000_000
    body = {"upload": upload_file(client).json()["id"], "source": "Film yorumları", "lang": "tr-TR"}
    preview = client.post("/api/previews/import", json=body).json()
    assert [column["field"] for column in preview["tables"][0]["columns"]] == ["item", "text", "rating"]
    job = run_attempt(client.post("/api/jobs/import", json=body).json()["id"])
    assert (job.subject, client.get(f"/api/jobs/{job.id}/report").json()["new"]) == ("Film-yorumları", 10_000)
    assert list_uploaded_files(settings) == []
    delete_orphaned_reports(project)
    assert project.read_job_report(job.id)
    project.remove_source(job.subject)
    delete_orphaned_reports(project)
    assert client.get(f"/api/jobs/{job.id}/report").status_code == 404


@pytest.mark.parametrize("is_chunked", [False, True])
def test_an_upload_past_the_limit_is_refused_and_leaves_nothing(client, settings, monkeypatch, is_chunked):
    monkeypatch.setattr("derlem.web.security.MAX_UPLOAD_BYTES", 1000)
    request = client.build_request("POST", "/api/uploads", files={"files": ("reviews.csv", CSV)})
    content = iter([request.read()]) if is_chunked else request.read()
    response = client.post("/api/uploads", content=content, headers={"content-type": request.headers["content-type"]})
    assert (response.status_code, response.json()["detail"]) == (413, "the request is larger than 1,000 bytes")
    assert list_uploaded_files(settings) == []


@given(st.text(max_size=300) | st.sampled_from(["..", "../x", "/x", "C:\\a\\..", ".hidden", "ş" * 300 + ".csv.gz"]))
def test_any_filename_stays_in_the_uploads_directory(settings, filename):
    upload = save_upload(settings, [(filename, io.BytesIO(b"x"))])
    [path] = upload.paths
    assert (path.parent, path.read_bytes()) == (settings.cache / "uploads" / upload.id, b"x")
    assert path.name.endswith(".csv.gz") == filename.endswith(".csv.gz")
    delete_upload(settings, upload.id)


def test_an_old_upload_is_deleted_unless_a_job_needs_it(client, project, settings):
    queued_id, old_id, new_id = (upload_file(client, b"text\niyi").json()["id"] for _ in range(3))
    client.post("/api/jobs/import", json={"upload": queued_id, "source": "s", "lang": "tr"})
    for upload_id in (queued_id, old_id):
        os.utime(settings.cache / "uploads" / upload_id, (0, 0))
    delete_unused_uploads(project)
    assert {path.parent.name for path in list_uploaded_files(settings)} == {queued_id, new_id}


def test_a_repeated_undo_leaves_the_earlier_import(client, project, tmp_path):
    for index in range(2):
        (tmp_path / "reviews.csv").write_text(f"item,text\nm1,iyi film {index}\n")
        project.import_files(tmp_path / "reviews.csv", "s", lang="tr")
    request = UndoJobRequest(source="s", revision=client.get("/api/sources/s").json()["last_import"]["revision"])
    assert project.execute(request).removed == 1
    with pytest.raises(DerlemError, match="nothing was undone"):
        project.execute(request)
    assert project.list_sources()[0].reviews == 1
