import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from db import catalog, migration, review_queries, review_writer, search, sources
from db.connection import open_database
from db.errors import StoreError
from db.migration import VERSION_TABLE
from db.models import Base
from db.records import Review
from db.undo import undo_last_import
from derlem.api import backups
from derlem.settings import Settings


def test_migrations_build_what_the_models_declare(database):
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://",
        creator=lambda: psycopg.connect(database.conninfo),
        poolclass=sqlalchemy.NullPool,
    )
    with engine.connect() as connection:
        options = {"version_table": VERSION_TABLE, "compare_server_default": True}
        options["include_name"] = lambda name, *_: not str(name).startswith("procrastinate_")
        assert compare_metadata(MigrationContext.configure(connection, opts=options), Base.metadata) == []


def test_a_database_from_a_newer_release_is_refused(database, conn, home):
    conn.execute(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer derlem"), open_database(home, database.conninfo):
        pass


@pytest.mark.parametrize("url", ["mysql://me:hunter2@127.0.0.1/x", "postgresql+psycopg://me:hunter2@/x?host=/nowhere"])
def test_a_bad_url_is_named_without_its_password(home, url):
    with pytest.raises(StoreError) as error_info, open_database(home, url):
        pass
    assert "hunter2" not in str(error_info.value)
    assert not home.exists()


def test_a_store_of_the_first_schema_opens_whole_and_is_searchable(database, conn, home):
    conn.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    migration.upgrade_schema(database.conninfo, "0001")
    conn.execute(
        """INSERT INTO source (name, language, revision) VALUES ('s', 'tr', 1);
           INSERT INTO revision (source_id, number, cause) VALUES (1, 1, 'import');
           INSERT INTO item (source_id, key) VALUES (1, 'film');
           INSERT INTO review (source_id, item_id, twin, key) VALUES (1, 1, 0, 'r1');
           INSERT INTO review_version (review_id, revision, version, digest, repair, text)
               VALUES (1, 1, 1, gen_random_uuid(), false, 'IŞIKLAR');
           INSERT INTO dataset (name, path, recipe, sources, reviews) VALUES ('d', 'exports/d', 'v2.2', '{s}', 1)"""
    )
    with open_database(home, database.conninfo):
        search.update_index(conn)
        assert [review["text"] for review in search.search_reviews(conn, search.Query("ışık"), None, 5)] == ["IŞIKLAR"]
        assert [(dataset.name, dataset.temporary) for dataset in catalog.list_datasets(conn, home)] == [("d", False)]


def test_a_servers_own_defaults_change_no_result(database, conn, home):
    conn.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    for setting in ("datestyle = 'SQL, DMY'", "extra_float_digits = 0", "default_transaction_isolation = serializable"):
        conn.execute(f"ALTER DATABASE {conn.info.dbname} SET {setting}")
    barrier = threading.Barrier(3)

    def write_review(number):
        barrier.wait(60)
        with open_database(home, database.conninfo), database.connect() as writer_conn:
            source = sources.ensure_source(writer_conn, "s", language="tr")
            review_writer.store_records(
                writer_conn, source, [Review(item="i", text=str(number), rating=10 / 3, rating_max=5)]
            )

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write_review, range(3)))
    with database.connect() as writer_conn:
        rows = list(review_queries.iter_reviews(writer_conn, sources.get_source(writer_conn, "s"), history=True))
    assert [(row["revision"], row["rating"]) for row in rows] == [(number, 10 / 3) for number in (1, 2, 3)]
    assert rows[0]["stored_at"] < rows[2]["stored_at"]


SCHEMA_0002_ROWS = """
INSERT INTO source (name, language, rating_max, revision) VALUES ('s', 'tr', 5, 1);
INSERT INTO revision (source_id, number, cause) VALUES (1, 1, 'import');
INSERT INTO item (source_id, key) VALUES (1, 'wrong');
INSERT INTO review (source_id, item_id, twin, key) VALUES (1, 1, 0, 'r1');
INSERT INTO review_version (review_id, revision, version, digest, repair, text)
    VALUES (1, 1, 1, '6b22372f2f4b7c31fc87e0cf5bb470c9', false, 'Güzel')
"""


@pytest.mark.parametrize("through_backup", [False, True])
def test_an_import_of_schema_0002_can_be_corrected_and_undone(database, conn, home, tmp_path, through_backup):
    def reset_schema(revision):
        conn.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        migration.upgrade_schema(database.conninfo, revision)

    reset_schema("0002")
    conn.execute(SCHEMA_0002_ROWS)
    if through_backup:
        write_format_1_backup(conn, tmp_path / "backup.zip", ["source", "revision", "item", "review", "review_version"])
        reset_schema("head")
        backups.restore_backup(Settings(database_url=database.conninfo), tmp_path / "backup.zip")
    with open_database(home, database.conninfo):
        source = sources.get_source(conn, "s")
        assert review_writer.store_records(conn, source, [Review(id="r1", item="right", text="Güzel")]).edited == 1
        for expected_items in (["right"], ["wrong"]):
            assert [row["item"] for row in review_queries.iter_reviews(conn, source)] == expected_items
            undo_last_import(conn, source)
        assert list(review_queries.iter_reviews(conn, source)) == []


def write_format_1_backup(conn, path, tables):
    columns = {table: [column.name for column in conn.execute(f"TABLE {table}").description] for table in tables}
    with zipfile.ZipFile(path, "w") as archive:
        for table in tables:
            with conn.cursor().copy(f"COPY {table} TO STDOUT") as copy:
                archive.writestr(f"tables/{table}", b"".join(copy))
        archive.writestr("derlem-backup.json", json.dumps({"format": 1, "columns": columns, "files": {}}))
