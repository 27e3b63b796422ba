import importlib.util
import itertools
import os

import pytest

from tests.sql import server

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def postgres_server():
    if server.programs() is None or importlib.util.find_spec("psycopg") is None:
        reason = "needs the PostgreSQL server (apt-get install postgresql) and psycopg"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with server.postgres() as url:
        yield server.Place(url)


@pytest.fixture
def postgres(postgres_server):
    """An empty PostgreSQL database."""
    name = f"shop{next(NUMBERS)}"
    postgres_server.run(f"CREATE DATABASE {name}")
    return server.Place(f"{postgres_server.url.rpartition('/')[0]}/{name}")


@pytest.fixture(params=server.ENGINES)
def place(request, tmp_path):
    """An empty database of each engine."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres")
    return server.Place(f"{request.param}:///{tmp_path}/shop data.db")
