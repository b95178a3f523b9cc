"""The state that every resource's methods share: settings, connections, caches and progress."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Self

from derlem.api.cache import LruCache
from derlem.progress import ProgressDisplay, can_show_bar
from derlem.settings import Settings
from derlem_core.events import Listener

if TYPE_CHECKING:
    from db.connection import Connection, Database
    from derlem.api.requests import Operation


class ProjectBase:
    def __init__(self, settings: Settings, on_event: Listener | None = None) -> None:
        self.settings = settings
        self._on_event = on_event
        self._connection: Connection | None = None
        self._caches: dict[str, LruCache] = {}
        self._embedded_server = ExitStack()
        self._holds_embedded_server = False
        weakref.finalize(self, self._embedded_server.close)  # it also runs when the interpreter exits

    def __repr__(self) -> str:
        return f"{type(self).__name__}(home={str(self.settings.home)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the embedded server unless another process uses it. A later call starts it again."""
        self._holds_embedded_server = False
        self._embedded_server.close()

    def execute[Result](self, request: Operation[Result]) -> Result:
        """Runs a long operation in this process. `submit_job` queues one for a worker instead."""
        return request.execute(self)

    @contextmanager
    def open_database(self) -> Iterator[Database]:
        """The migrated database. The embedded server then runs until `close`, so that later calls start quickly."""
        with self.settings.database() as database:
            if database.server_directory and not self._holds_embedded_server:
                self._embedded_server.enter_context(self.settings.database())
                self._holds_embedded_server = True
            yield database

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A psycopg connection in autocommit mode."""
        if self._connection is not None:
            yield self._connection
            return
        with self.open_database() as database, database.connect() as conn:
            yield conn

    def with_connection(self, conn: Connection) -> Self:
        """A view of the project whose methods use `conn`, and so take part in its transaction."""
        view = copy.copy(self)
        view._connection = conn
        return view

    def get_cache(self, name: str, max_size: int) -> LruCache:
        return self._caches.setdefault(name, LruCache(max_size))

    @property
    def reports_steps(self) -> bool:
        """If false, an operation can skip work that only a progress bar needs."""
        return self._on_event is not None or can_show_bar()

    @contextmanager
    def report_progress(self) -> Iterator[Listener]:
        """The listener for the events of one operation."""
        if self._on_event:
            yield self._on_event
            return
        with closing(ProgressDisplay()) as display:
            yield display
