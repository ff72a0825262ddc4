"""A temporary PostgreSQL server on loopback, from the system's installation."""

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pa_platform.servers import LOOPBACK, find_free_port


@dataclass(frozen=True)
class PostgresqlServer:
    url: str
    process_id: int

    def execute_sql(self, statements: str) -> str:
        """Return the rows of the results as text."""
        command = [_find_program("psql"), "-qAtX", "-v", "ON_ERROR_STOP=1", self.url]
        return subprocess.check_output(command, input=statements, text=True).strip()


@contextmanager
def run_postgresql() -> Iterator[PostgresqlServer]:
    """Run a server with default settings and an empty database during the block."""
    password, port = secrets.token_hex(12), find_free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run_program(name: str, *arguments: str) -> None:
            command = [_find_program(name), "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=directory, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(directory, "password").write_text(password)
        Path(directory, "password").chmod(0o644)
        login = ["--username=studio", "--pwfile=password", "--auth=scram-sha-256"]
        run_program("initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-h {LOOPBACK} -p {port} -k ''"
        run_program("pg_ctl", "start", "--log=server.log", "--options", options)
        try:
            process_id = int(Path(directory, "data", "postmaster.pid").read_text().split()[0])
            url = f"postgresql://studio:{password}@localhost:{port}/postgres"
            yield PostgresqlServer(url, process_id)
        finally:
            run_program("pg_ctl", "stop", "--mode=immediate")


def _find_program(name: str) -> str:
    """Debian keeps the server's programs off PATH."""
    directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = shutil.which(name, path=os.pathsep.join([*map(str, directories), os.environ["PATH"]]))
    if path is None:
        raise FileNotFoundError(f"{name} is not on PATH. Install PostgreSQL.")
    return path
