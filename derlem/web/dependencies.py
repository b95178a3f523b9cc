"""The dependencies of routes: the project, bound to a pooled connection."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import contextmanager_in_threadpool

from db.connection import Database
from db.pool import ConnectionPool
from derlem.api.cache import LruCache
from derlem.api.project import Project

POOL_SIZE = 10
_MAX_MODEL_REQUESTS = 3
_MAX_PREVIEW_REQUESTS = 2
_MAX_STORED_SUBMISSIONS = 100


class ServerState:
    def __init__(self, project: Project, database: Database) -> None:
        self.project = project
        self.database = database
        self.pool = ConnectionPool(database, POOL_SIZE)
        self.connection_semaphore = asyncio.Semaphore(POOL_SIZE)
        self.model_semaphore = asyncio.Semaphore(_MAX_MODEL_REQUESTS)
        self.preview_semaphore = asyncio.Semaphore(_MAX_PREVIEW_REQUESTS)
        self.submissions = LruCache(_MAX_STORED_SUBMISSIONS)
        """The results of posted forms, by the id in the URL that shows each."""


def get_server_state(request: Request) -> ServerState:
    state: ServerState = request.app.state.server
    return state


@asynccontextmanager
async def borrow_project(request: Request) -> AsyncIterator[Project]:
    """Requests wait in the event loop. Waiting in the pool, they would occupy the threads that its holders need."""
    state = get_server_state(request)
    async with state.connection_semaphore, contextmanager_in_threadpool(state.pool.borrow_connection()) as conn:
        yield state.project.with_connection(conn)


async def _borrow_pooled_project(request: Request) -> AsyncIterator[Project]:
    async with borrow_project(request) as project:
        yield project


async def _borrow_model_project(request: Request) -> AsyncIterator[Project]:
    """Inference takes seconds and runs under a lock, so its waiting requests must not hold every connection."""
    async with get_server_state(request).model_semaphore, borrow_project(request) as project:
        yield project


async def _borrow_preview_project(request: Request) -> AsyncIterator[Project]:
    """A preview may wait minutes for a slow site."""
    async with get_server_state(request).preview_semaphore, borrow_project(request) as project:
        yield project


PreviewProject = Annotated[Project, Depends(_borrow_preview_project, scope="function")]
PooledProject = Annotated[Project, Depends(_borrow_pooled_project, scope="function")]
ModelProject = Annotated[Project, Depends(_borrow_model_project, scope="function")]
