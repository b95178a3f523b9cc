"""An unchanged import is not read again, and gives the same result as if it were."""

import os
import threading
from dataclasses import replace

import pytest

from crawler.files import Report, storing
from db import sources
from db.records import Review
from db.review_writer import SnapshotResult, StoreResult, store_records
from db.undo import undo_last_import
from derlem.api.erasure import erase_author
from derlem.settings import Settings

ROWS = "id,user,item,rating,date,text\na,ali,f1,4,dün,iyi\na,ali,f1,4,,iyi\nb,can,f1,2,,kötü\nc,veli,f1,,,\n"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "files" / "reviews.csv"
    path.parent.mkdir()
    path.write_text(ROWS)
    return path


@pytest.fixture
def import_path(conn, path, monkeypatch):
    """Returns the import's result, its report, and whether it read the file."""
    read = storing.read

    def import_path(target=path, on_bad_row=None, **options):
        calls = []
        monkeypatch.setattr(storing, "read", lambda *args, **kwargs: calls.append(1) or read(*args, **kwargs))
        report = Report(on_bad_row=on_bad_row)
        options = {"language": "tr", "rating_max": 5} | options
        return storing.import_files(conn, [target], "s", report=report, **options), report, bool(calls)

    return import_path


def test_a_skipped_import_gives_the_result_and_report_of_a_real_one(conn, import_path):
    assert import_path()[0] == StoreResult(new=2, repeated=1)
    bad_rows = []
    result, report, was_read = import_path(on_bad_row=bad_rows.append)
    conn.execute("DELETE FROM import_fingerprint")
    assert (was_read, import_path()) == (False, (result, replace(report, on_bad_row=None), True))
    assert (result, len(bad_rows)) == (StoreResult(unchanged=2, repeated=1), 1)


def test_a_snapshot_is_not_skipped_for_an_ordinary_import(conn, import_path):
    store_records(conn, sources.ensure_source(conn, "s", language="tr"), [Review(item="f1", text="eski")])
    import_path()
    assert import_path(snapshot=True)[0] == SnapshotResult(unchanged=2, repeated=1, gone=1)
    assert import_path(snapshot=True)[::2] == (SnapshotResult(unchanged=2, repeated=1), False)


def test_other_bytes_of_the_same_size_and_time_are_read(path, import_path):
    import_path(path.parent)
    assert not import_path(path.parent)[2]
    status = path.stat()
    path.write_text(ROWS.replace("kötü", "kötö"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert import_path(path.parent)[0].edited == 1


@pytest.mark.parametrize("options", [{"mapping": {"date": ""}}, {"rating_max": 10}, {"date_order": "mdy"}])
def test_other_options_are_read(import_path, options):
    import_path()
    assert import_path(**options)[2]


def test_an_undo_or_an_erasure_invalidates_the_result(conn, import_path):
    import_path()
    undo_last_import(conn, sources.get_source(conn, "s"))
    assert import_path()[0].new == 2
    erase_author(conn, Settings(), "s", "ali")
    assert conn.execute("TABLE import_fingerprint").rowcount == 0  # the report quotes the first row
    assert import_path()[0] == StoreResult(unchanged=1, erased=2)
    assert conn.execute("TABLE import_fingerprint").rowcount == 0


def test_a_pipe_is_read_once(tmp_path, import_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    threading.Thread(target=pipe.write_text, args=[ROWS], daemon=True).start()
    assert import_path(pipe)[0].new == 2
