"""Installs Postgres from a conda channel. `postgres_binaries` runs it with: CHANNEL MAJOR_VERSION PREFIX."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

from db.errors import StoreError
from db.postgres_binaries import has_server
from derlem_core.locks import lock_path


def install_postgres(channel: str, major_version: int, prefix: Path) -> None:
    """`prefix` appears atomically, so an interrupted installation is never mistaken for a complete one."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with lock_path(prefix.with_suffix(".lock"), open_flags=os.O_RDWR | os.O_CREAT):
        if has_server(prefix / "bin", major_version):
            return  # another process installed it while this one waited for the lock
        work_directory = prefix.with_suffix(".partial")
        shutil.rmtree(work_directory, ignore_errors=True)
        try:
            staged_prefix = asyncio.run(_download_packages(channel, major_version, work_directory, prefix))
            if not has_server(staged_prefix / "bin", major_version):
                raise StoreError("the downloaded server does not run on this machine")
            shutil.rmtree(prefix, ignore_errors=True)
            staged_prefix.rename(prefix)
        finally:
            shutil.rmtree(work_directory, ignore_errors=True)


async def _download_packages(channel: str, major_version: int, work_directory: Path, final_prefix: Path) -> Path:
    """Returns a prefix inside `work_directory` whose hard-coded paths already name `final_prefix`."""
    records = await rattler.solve(
        [channel],
        [f"postgresql {major_version}.*"],
        gateway=rattler.Gateway(cache_dir=work_directory / "repodata", show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    staged_prefix = work_directory / "prefix"
    await rattler.install(
        records,
        staged_prefix,
        cache_dir=work_directory / "packages",
        alternative_target_prefix=final_prefix,
        execute_link_scripts=False,
        show_progress=True,
    )
    return staged_prefix


if __name__ == "__main__":
    try:
        install_postgres(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # rattler's error types share no base class
        print(" ".join(str(error).split()))
        sys.exit(1)
