"""The same store and recipe give the same bytes on any executor."""

from dataclasses import replace

import pytest

from db import snapshot


@pytest.fixture
def sharded_reviews(store_records, make_reviews, monkeypatch):
    monkeypatch.setattr(snapshot, "BATCH_ROWS", 40)
    store_records([*make_reviews(600), *(replace(review, id=f"copy{review.id}") for review in make_reviews(20))])


def test_the_number_of_workers_changes_no_byte(sharded_reviews, run_export, read_files, tmp_path):
    datasets = [
        run_export(
            "v2.2", "add=near_duplicates", threads=thread_count, out=tmp_path / str(thread_count), formats=["csv"]
        )
        for thread_count in (1, 5)
    ]
    assert read_files(datasets[0].path) == read_files(datasets[1].path)


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_bytes(
    sharded_reviews, run_export, read_files, tmp_path, monkeypatch
):
    import distributed
    import psutil

    monkeypatch.setattr("cleaning.pipeline.executors._CONNECT_TIMEOUT_SECONDS", 300)
    killed = []
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:

        def kill_worker(done, total):
            if not killed and done >= 80:
                killed.append(psutil.Process(cluster.workers[0].pid))
                killed[0].kill()

        remote = run_export(cluster=cluster.scheduler_address, progress=kill_worker, out=tmp_path / "remote")
    assert not killed[0].is_running()
    assert read_files(remote.path) == read_files(run_export().path)
