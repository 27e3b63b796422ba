import functools

import pyarrow.parquet as pq
import pytest

import tidemine as tm
from tests.distributed.conftest import cluster_of_threads
from tests.grid.places import PLACES, RECORDS, ROLES, SALES, SMALL, narrowed
from tests.sql import server
from tests.sql.conftest import postgres_server  # noqa: F401


@pytest.fixture(scope="package")
def client():
    with cluster_of_threads(2) as (_, client):
        yield client


@pytest.fixture(scope="package")
def opener(request, tmp_path_factory):
    """``opener(place, condition)`` is a slice of the shop; with `records`, of its plain table."""
    folder = tmp_path_factory.mktemp("grid")

    @functools.cache
    def url(scheme):
        if scheme == "postgresql":
            owner, name = request.getfixturevalue("postgres_server"), folder.name
            owner.run(f"CREATE DATABASE {name}")
            place = server.Place(f"{owner.url.rpartition('/')[0]}/{name}")
        else:
            place = server.Place(f"{scheme}:///{folder}/{scheme}.db")
        place.fill("sales", SALES)
        return place.url

    @functools.cache
    def files(records):
        table, path = RECORDS if records else SALES, folder / f"files{records}"
        path.mkdir()
        for at, rows in enumerate((table[:301], table[301:])):  # the cut goes through a basket
            pq.write_table(rows, path / f"{at}.parquet")
        return path

    @functools.cache
    def opened(place, records):
        reading = {"layout": "records"} if records else ROLES
        if "database" in place.traits:
            scheme, inside = place.name.removesuffix("-inside"), "in-database" in place.traits
            return tm.database(url(scheme), "sales", **ROLES, in_database=inside)
        if "partitions" in place.traits:
            memory = SMALL if "past the budget" in place.traits else None
            client = request.getfixturevalue("client") if "dask" in place.traits else None
            return tm.partitions(files(records), **reading, memory=memory, client=client)
        if "warehouse" in place.traits:
            shop = tm.Warehouse.create(folder / "shop.tm", **ROLES, every="month")
            for rows in (SALES.filter(SALES["store"].to_numpy() % 2 == odd) for odd in (0, 1)):
                shop.append(rows)
            return shop
        return tm.transactions(RECORDS if records else SALES, **reading)

    @functools.cache
    def sliced(place, condition=None, records=False):
        source = opened(place, records and not place.traits & {"warehouse", "database"})
        source = narrowed(source, condition)
        return source.persist() if "dask" in place.traits else source  # which spares round trips

    return sliced


@pytest.fixture(params=PLACES, ids=lambda place: place.name)
def place(request):
    return request.param
