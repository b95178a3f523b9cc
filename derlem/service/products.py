"""Records the exports and runs that each schedule has created, and so may delete."""

from db.connection import Connection

# An export's kind is its version. A run is recorded when it is queued, since a failed one leaves a checkpoint.
FINISHED_RUN = "run"
UNFINISHED_RUN = "unfinished run"


def record_product(conn: Connection, schedule_id: int, kind: str, name: str) -> None:
    delete_product(conn, schedule_id, name)
    conn.execute("INSERT INTO product (schedule_id, kind, name) VALUES (%s, %s, %s)", [schedule_id, kind, name])


def delete_product(conn: Connection, schedule_id: int, name: str) -> None:
    conn.execute("DELETE FROM product WHERE schedule_id = %s AND name = %s", [schedule_id, name])


def list_products(conn: Connection, schedule_id: int, kind: str) -> list[str]:
    """Their names, newest first."""
    query = "SELECT name FROM product WHERE schedule_id = %s AND kind = %s ORDER BY id DESC"
    return [name for (name,) in conn.execute(query, [schedule_id, kind])]


def is_product(conn: Connection, name: str) -> bool:
    return conn.execute("SELECT 1 FROM product WHERE name = %s", [name]).fetchone() is not None
