"""A PostgreSQL server of our own, on loopback in a temporary folder, and tables in any engine."""

import contextlib
import io
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.csv

ENGINES = ("duckdb", "postgresql", "sqlite")
TYPES = {"int32": "INTEGER", "int64": "BIGINT", "string": "TEXT", "double": "DOUBLE PRECISION"}
TYPES |= {"timestamp[us]": "TIMESTAMP", "date32[day]": "DATE", "bool": "BOOLEAN"}


def programs():
    """The folder of the server's programs, or None."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).parent if found else None


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextlib.contextmanager
def postgres():
    """Yield the URL of a new server. Users other than its owner need a password."""
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="tidemine-pg-") as folder:
        if user:
            shutil.chown(folder, user)
        data, port = Path(folder, "data"), free_port()

        def run(program, *words):
            command = [programs() / program, "-D", data, *words]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=user, cwd=folder)

        run("initdb", "-U", "owner", "-E", "UTF8", "--locale=C", "--no-sync", "-A", "trust")
        rules = "host all owner 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (data / "pg_hba.conf").write_text(rules)
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F -c autovacuum=off"
        run("pg_ctl", "-o", options, "-l", Path(folder, "log"), "-w", "start")
        try:
            yield f"postgresql://owner@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Place:
    """A database as its owner sees it."""

    def __init__(self, url):
        self.url, self.engine, self.path = url, url.split(":")[0], url.partition(":///")[2]

    def connect(self):
        if self.engine == "postgresql":
            import psycopg

            return psycopg.connect(self.url, autocommit=True)
        if self.engine == "duckdb":
            return duckdb.connect(self.path)
        return sqlite3.connect(self.path, isolation_level=None)

    def run(self, *statements):
        with contextlib.closing(self.connect()) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def fill(self, table, rows, **types):
        """Create a table from Arrow. `types` overrides the SQL types of columns."""
        kinds = [types.get(field.name) or TYPES[str(field.type)] for field in rows.schema]
        columns = ", ".join(map("{} {}".format, map(quoted, rows.column_names), kinds))
        table = quoted(table)
        with contextlib.closing(self.connect()) as connection:
            connection.execute(f"CREATE TABLE {table} ({columns})")
            if self.engine == "duckdb":
                connection.execute(f"INSERT INTO {table} SELECT * FROM rows")
            elif self.engine == "sqlite":
                texts = [
                    c.cast("string") if pa.types.is_temporal(c.type) else c for c in rows.columns
                ]
                connection.execute("BEGIN")
                connection.executemany(
                    f"INSERT INTO {table} VALUES ({', '.join('?' * len(kinds))})",
                    zip(*(column.to_pylist() for column in texts), strict=True),
                )
                connection.execute("COMMIT")
            else:
                text = io.BytesIO()
                pyarrow.csv.write_csv(rows, text)
                with connection.cursor().copy(
                    f"COPY {table} FROM STDIN (FORMAT csv, HEADER)"
                ) as copy:
                    copy.write(text.getvalue())
                connection.execute(f"VACUUM ANALYZE {table}")
