"""Records the paths of exports, runs and work directories, so that an erasure can find them."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

from db.connection import Connection


@dataclass(frozen=True)
class Dataset:
    path: Path
    name: str
    recipe: str
    sources: list[str]
    reviews: int
    created_at: dt.datetime
    temporary: bool = False


@dataclass(frozen=True)
class Run:
    path: Path
    dataset: str


def _to_stored_path(home: Path, path: Path) -> str:
    """A path inside `home` is stored relative to it, so that `home` can be moved."""
    home = home.resolve()
    path = path.resolve()
    return str(path.relative_to(home) if path.is_relative_to(home) else path)


def record_dataset(
    conn: Connection,
    home: Path,
    path: Path,
    *,
    name: str,
    recipe: str,
    sources: list[str],
    reviews: int,
    temporary: bool = False,
) -> None:
    conn.execute(
        """INSERT INTO dataset (path, name, recipe, sources, reviews, temporary) VALUES (%s, %s, %s, %s, %s, %s)
           ON CONFLICT (path) DO UPDATE SET name = excluded.name, recipe = excluded.recipe,
               sources = excluded.sources, reviews = excluded.reviews, created_at = excluded.created_at,
               temporary = dataset.temporary AND excluded.temporary""",
        [_to_stored_path(home, path), name, recipe, list(sources), reviews, temporary],
    )


def list_datasets(conn: Connection, home: Path) -> list[Dataset]:
    rows = conn.execute(
        "SELECT path, name, recipe, sources, reviews, created_at, temporary FROM dataset ORDER BY created_at"
    )
    return [Dataset(home / path, *columns) for path, *columns in rows]


def delete_dataset(conn: Connection, home: Path, path: Path) -> None:
    conn.execute("DELETE FROM dataset WHERE path = %s", [_to_stored_path(home, path)])


def record_run(conn: Connection, home: Path, path: Path, *, dataset: str) -> None:
    conn.execute(
        "INSERT INTO run (path, dataset) VALUES (%s, %s) ON CONFLICT (path) DO UPDATE SET dataset = excluded.dataset",
        [_to_stored_path(home, path), dataset],
    )


def delete_run(conn: Connection, home: Path, path: Path) -> None:
    conn.execute("DELETE FROM run WHERE path = %s", [_to_stored_path(home, path)])


def record_work_directory(conn: Connection, home: Path, path: Path) -> None:
    """Call it before creating temporary files in `path`, outside a transaction that a kill would roll back."""
    conn.execute("INSERT INTO work_directory VALUES (%s) ON CONFLICT DO NOTHING", [_to_stored_path(home, path)])


def list_work_directories(conn: Connection, home: Path) -> list[Path]:
    return [home / path for (path,) in conn.execute("SELECT path FROM work_directory")]


def list_runs(conn: Connection, home: Path) -> list[Run]:
    return [Run(home / path, dataset) for path, dataset in conn.execute("SELECT path, dataset FROM run ORDER BY id")]
