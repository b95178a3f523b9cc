"""A private Postgres that runs for as long as any command uses it.

Three file locks coordinate the commands, and the kernel releases them however a process ends:

- `gate` is held to start or stop the server.
- `users` is held, shared, by every command that uses it.
- `running` is held by the server's own processes.

The last command to exit stops the server. A supervisor process, this module run as a script, does so if that command
was killed.
"""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from db.errors import StoreError
from db.postgres_binaries import DEFAULT_MAJOR_VERSION, ensure_binaries
from derlem_core.locks import lock_path

USER = "derlem"
PORT = 5432  # only part of the socket's name
_NOBODY_UID = 65534
_MAX_SOCKET_DIRECTORY_BYTES = 103 - len(f"/.s.PGSQL.{PORT}")  # sun_path has 104 bytes on macOS, 108 on Linux
_START_TIMEOUT_SECONDS = 300  # recovery after a crash replays the log
_SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_directories": ".",  # the data directory
    "unix_socket_permissions": "0700",
    "dynamic_shared_memory_type": "mmap",  # keeps its files out of /dev/shm
    "max_parallel_workers_per_gather": "0",
    "shared_buffers": "256MB",  # holds the indexes of two million reviews
    "max_wal_size": "2GB",
    "wal_level": "minimal",  # it has no replicas
    "max_wal_senders": "0",
    "wal_buffers": "16MB",
    "wal_init_zero": "off",
}
# Postgres refuses to run as root. Each of these changes the user that it sees, and nothing on the machine.
_NAMESPACE_LAUNCHER = ["unshare", "--user", f"--map-user={_NOBODY_UID}"]
# Containers often forbid namespaces. Here it is `nobody`, but may still traverse root's private directories.
_CAPABILITY_LAUNCHER = [
    "setpriv",
    f"--reuid={_NOBODY_UID}",
    f"--regid={_NOBODY_UID}",
    "--clear-groups",
    "--securebits=+no_setuid_fixup",
    "--inh-caps=-all,+dac_override",
    "--ambient-caps=+dac_override",
]


class EmbeddedServer:
    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute()  # the server has another working directory
        self.data_directory = self.directory / "data"
        self.log_path = self.directory / "server.log"

    @contextmanager
    def keep_running(self) -> Iterator[str]:
        """Keeps the server running inside the context, and yields its socket directory."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.callback(self.stop_if_unused)
            with self._acquire_lock("gate"):
                stack.enter_context(self._acquire_lock("users", shared=True))
            self.ensure_running()
            yield self._get_socket_directory(stack)

    def get_major_version(self) -> int:
        """The Postgres version that created the data directory, or that will create it."""
        if not self.data_directory.exists():
            return DEFAULT_MAJOR_VERSION
        return int((self.data_directory / "PG_VERSION").read_text())

    def ensure_running(self) -> None:
        with self._acquire_lock("gate"):
            supervisor = None
            deadline = time.monotonic() + _START_TIMEOUT_SECONDS
            while time.monotonic() < deadline:
                if not self._is_locked("running"):
                    if supervisor:
                        break
                    supervisor = self._start_server()
                    deadline = time.monotonic() + _START_TIMEOUT_SECONDS  # `_start_server` may have downloaded Postgres
                elif self._read_pid_file()[7:8] == ["ready"]:
                    return
                time.sleep(0.01)
        log_tail = self.log_path.read_text(errors="replace").strip().splitlines()[-3:]
        raise StoreError(f"the embedded Postgres did not start ({self.log_path}): {' '.join(log_tail)}")

    def stop_if_unused(self) -> None:
        with self._acquire_lock("gate"):
            if self._is_locked("users") or not self._is_locked("running"):
                return
            if pid_lines := self._read_pid_file():
                with suppress(ProcessLookupError):
                    os.kill(int(pid_lines[0]), signal.SIGINT)  # Postgres's "fast" shutdown
                with self._acquire_lock("running"):
                    pass  # granted once the server and its supervisor have exited

    def _acquire_lock(self, name: str, *, shared: bool = False, blocking: bool = True) -> AbstractContextManager[int]:
        path = self.directory / f"{name}.lock"
        return lock_path(path, shared=shared, blocking=blocking, open_flags=os.O_RDWR | os.O_CREAT)

    def _is_locked(self, name: str) -> bool:
        try:
            with self._acquire_lock(name, blocking=False):
                return False
        except BlockingIOError:
            return True

    def _read_pid_file(self) -> list[str]:
        """Returns the lines of postmaster.pid. The first is the process id, and the eighth is the server's state."""
        try:
            return [line.strip() for line in (self.data_directory / "postmaster.pid").read_text().splitlines()]
        except FileNotFoundError:
            return []

    def _get_socket_directory(self, stack: ExitStack) -> str:
        # libpq reads a comma as a list of hosts.
        if len(os.fsencode(self.data_directory)) <= _MAX_SOCKET_DIRECTORY_BYTES and "," not in str(self.data_directory):
            return str(self.data_directory)
        if sys.platform != "linux":
            # Without /proc, a symbolic link gives the short path. macOS's own TMPDIR takes half of sun_path.
            link = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="derlem-", dir="/tmp")), "data")
            link.symlink_to(self.data_directory.resolve())
            return str(link)
        descriptor = os.open(self.data_directory, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        return f"/proc/{os.getpid()}/fd/{descriptor}"

    def _start_server(self) -> subprocess.Popen[bytes]:
        launcher = select_launcher()
        binary_directory = ensure_binaries(self.get_major_version())
        if not self.data_directory.exists():
            self._create_data_directory(launcher, binary_directory)
        _transfer_ownership(self.data_directory, launcher)
        # No server holds `running`, so these are left from a crash, and their process id may have been reused.
        for stale_filename in ("postmaster.pid", f".s.PGSQL.{PORT}.lock"):
            (self.data_directory / stale_filename).unlink(missing_ok=True)
        command = [*launcher, str(binary_directory / "postgres"), "-D", str(self.data_directory)]
        command += [f"--{name}={value}" for name, value in _SETTINGS.items()]
        with self._acquire_lock("running") as lock_descriptor, self.log_path.open("wb") as log_file:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(self.directory), str(lock_descriptor), *command],
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                pass_fds=[lock_descriptor],
                cwd="/",
                env=_build_environment(),
                start_new_session=True,  # Ctrl-C on one command must not stop a server that others use
            )

    def _create_data_directory(self, launcher: list[str], binary_directory: Path) -> None:
        temporary_directory = self.directory / "data.new"
        shutil.rmtree(temporary_directory, ignore_errors=True)
        temporary_directory.mkdir(mode=0o700)
        _transfer_ownership(temporary_directory, launcher)
        options = ["--auth=trust", "--encoding=UTF8", "--locale=C", f"--username={USER}", str(temporary_directory)]
        result = subprocess.run(
            [*launcher, str(binary_directory / "initdb"), *options],
            capture_output=True,
            text=True,
            cwd="/",
            env=_build_environment(),
        )
        if result.returncode:
            raise StoreError(f"the embedded Postgres could not be created in {self.directory}: {result.stderr}")
        temporary_directory.rename(self.data_directory)


def _build_environment() -> dict[str, str]:
    # On macOS a postmaster without a valid locale dies with "became multithreaded during startup".
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")} | {"LC_ALL": "C"}


def select_launcher() -> list[str]:
    # initdb also refuses a user id that has no name, as under `docker run --user 1234`.
    with suppress(KeyError):
        if pwd.getpwuid(os.geteuid()).pw_uid != 0:
            return []
    for launcher in (_NAMESPACE_LAUNCHER, _CAPABILITY_LAUNCHER):
        if shutil.which(launcher[0]) and not subprocess.run([*launcher, "true"], capture_output=True).returncode:
            return launcher
    raise StoreError(
        "Postgres can't run as root or as a user with no name, and neither unshare nor setpriv works here: "
        "run derlem as another user, or set DERLEM_DATABASE_URL"
    )


def _transfer_ownership(data_directory: Path, launcher: list[str]) -> None:
    """Postgres must own its data directory. Only root can enter the parent, which excludes other `nobody` processes."""
    owner = _NOBODY_UID if launcher is _CAPABILITY_LAUNCHER else os.geteuid()
    if not launcher or data_directory.stat().st_uid == owner:
        return
    if data_directory.stat().st_uid not in (0, _NOBODY_UID):
        raise StoreError(f"{data_directory} belongs to another user: run derlem as that user, or change DERLEM_HOME")
    for path in (*data_directory.rglob("*"), data_directory):
        os.chown(path, owner, owner, follow_symlinks=False)


def _supervise_server(directory: str, lock_descriptor: str, *command: str) -> None:
    server = subprocess.Popen(command, pass_fds=[int(lock_descriptor)])

    def stop_when_unused() -> None:
        with suppress(FileNotFoundError):
            while True:
                time.sleep(0.5)
                EmbeddedServer(Path(directory)).stop_if_unused()
        server.send_signal(signal.SIGQUIT)  # the server's directory was deleted

    threading.Thread(target=stop_when_unused, daemon=True).start()
    server.wait()


if __name__ == "__main__":
    _supervise_server(*sys.argv[1:])
