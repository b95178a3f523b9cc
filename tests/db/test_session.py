import itertools
import socket
import socketserver
import threading
from contextlib import ExitStack, contextmanager

import pytest
from psycopg.conninfo import make_conninfo

from db.connection import open_database
from db.errors import UnsupportedServerError

TIMEOUTS = [
    "statement_timeout",
    "transaction_timeout",
    "lock_timeout",
    "idle_session_timeout",
    "idle_in_transaction_session_timeout",
]


def test_a_servers_timeouts_end_no_statement_and_free_no_lock(database, conn, home):
    supported = [name for (name,) in conn.execute("SELECT name FROM pg_settings WHERE name = ANY (%s)", [TIMEOUTS])]
    conn.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    for name in supported:
        conn.execute(f"ALTER DATABASE {conn.info.dbname} SET {name} = '400ms'")
    with open_database(home, database.conninfo), database.connect() as holder, database.connect() as other:
        assert {holder.execute(f"SHOW {name}").fetchone()[0] for name in supported} == {"0"}
        holder.execute("SELECT pg_advisory_lock(7)")
        other.execute("SELECT pg_sleep(0.6)")
        assert other.execute("SELECT pg_try_advisory_lock(7)").fetchone() == (False,)


def read_message(stream):
    header = stream.read(5)
    return header + stream.read(int.from_bytes(header[1:]) - 4) if header else b"X"


def read_response(stream):
    """Up to ReadyForQuery."""
    messages = [read_message(stream)]
    while not messages[-1].startswith(b"Z"):
        messages.append(read_message(stream))
    return b"".join(messages)


@contextmanager
def run_pooler(conn, backend_count):
    """Rotates simple queries over its backends, as a pooler in transaction mode does. Yields its conninfo."""
    parameters = f"user\0{conn.info.user}\0database\0{conn.info.dbname}\0\0".encode()
    startup_packet = (len(parameters) + 8).to_bytes(4) + b"\0\3\0\0" + parameters
    with ExitStack() as stack:
        backends = []
        for _ in range(backend_count):
            backend = stack.enter_context(socket.socket(socket.AF_UNIX))
            backend.connect(f"{conn.info.host}/.s.PGSQL.{conn.info.port}")
            backend.sendall(startup_packet)
            backends.append((backend, stream := stack.enter_context(backend.makefile("rb"))))
            greeting = read_response(stream)
        rotation = itertools.cycle(backends)

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                self.rfile.read(int.from_bytes(self.rfile.read(4)) - 4)
                self.wfile.write(greeting)
                while (query := read_message(self.rfile)).startswith(b"Q"):
                    backend, stream = next(rotation)
                    backend.sendall(query)
                    self.wfile.write(read_response(stream))

        pooler = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=pooler.serve_forever, args=[0.01]).start()
        stack.callback(pooler.shutdown)
        yield make_conninfo(host="127.0.0.1", port=pooler.server_address[1], sslmode="disable", gssencmode="disable")


@pytest.mark.parametrize("backend_count", [1, 2, 9])
def test_a_transaction_pooler_is_refused(conn, home, backend_count):
    with (
        run_pooler(conn, backend_count) as conninfo,
        pytest.raises(UnsupportedServerError, match="pool_mode = session"),
        open_database(home, conninfo),
    ):
        pass


def test_a_worker_exits_behind_a_transaction_pooler(conn, derlem, monkeypatch):
    with run_pooler(conn, 1) as conninfo:
        monkeypatch.setenv("DERLEM_DATABASE_URL", conninfo)
        result = derlem("worker", check=False)
    assert (result.returncode, "pool_mode = session" in result.stderr) == (1, True)
