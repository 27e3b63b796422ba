"""Mining from databases: against the usual route, strategy against strategy, and calibration.

Parts, for --only: route, strategies, growth and calibrate. The last runs only when it is named.
"""

import contextlib
import signal
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import fim
import numpy as np
import pyarrow as pa
import scipy.optimize

import tidemine as tm
from benchmarks.datasets import Data, journey
from benchmarks.harness import Comparison, Timing, best_of, duration, markdown
from benchmarks.peers import digest, pyfim_digest
from tests.sql.server import ENGINES, Place, postgres
from tidemine.data.rows import Roles
from tidemine.sql import costs, levels
from tidemine.sql.address import Address
from tidemine.sql.engines import connect
from tidemine.sql.relation import Relation
from tidemine.sql.scratch import Scratch

SINGLE = (
    "kway",
    "subquery",
    "gather-join",
    "gather-count",
    "gather-prune",
    "horizontal",
    "vertical",
)
COUPLINGS = ("udf", "procedure", "cursor", "cache")
ROUTE = {"Journey by product": 50, "Journey by category": 1557, "Quest 1M": 1000}
CASES = {"groceries": 10, "retail": 441, "chess": 2877}
GROWTH = {"Quest 5k x 6": 25, "Quest 20k x 6": 100, "Quest 5k x 12": 50}
CALIBRATION = {"Quest 12k x 5": 24, "Quest 3k x 12": 30, "mushroom": 3600, "BMS-WebView-1": 120}
PATIENCE = 3.0
"""Seconds before a strategy is stopped."""


def rows_of(data: Data, case: str) -> pa.Table:
    if case.startswith("Journey"):
        item = "product_id" if case.endswith("product") else "product_category"
        return journey(item).select(["basket_id", item]).rename_columns(["tid", "item"])
    if case == "groceries":
        loaded = tm.transactions(data.folder / "raw" / "groceries.csv", layout="lines")
    elif " x " in case:
        thousands, length = case.removeprefix("Quest ").split("k x ")
        loaded = tm.synthetic.quest(1000 * int(thousands), length=int(length), seed=2)
    else:
        loaded = data.transactions(case)
    sets = loaded.baskets
    items = sets.labels.take(sets.codes) if case == "groceries" else sets.codes
    return pa.table(
        {"tid": np.repeat(np.arange(len(sets), dtype=np.int32), sets.lengths), "item": items}
    )


def fill(data: Data, place: Place, case: str) -> None:
    if (case,) not in place.run(
        "SELECT name FROM sqlite_master"
        if place.engine == "sqlite"
        else "SELECT table_name FROM information_schema.tables"
    ):
        rows = rows_of(data, case)
        place.fill(case, rows.set_column(1, "item", _plain(rows["item"])))


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column if pa.types.is_integer(column.type) else column.cast(pa.string())


def mine(place: Place, case: str, count: int, method: str) -> Any:
    inside = method in levels.METHODS
    db = tm.database(place.url, case, basket="tid", item="item", in_database=inside)
    return tm.itemsets(db, min_count=count, method=method)


def usual_route(place: Place, case: str, count: int) -> Any:
    baskets = defaultdict(list)
    with place.connect() as connection:
        for tid, item in connection.execute(f'SELECT tid, item FROM "{case}"').fetchall():
            baskets[tid].append(item)
    return fim.eclat([*baskets.values(), []], supp=-count)


@contextlib.contextmanager
def stopped_after(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with contextlib.suppress(TimeoutError):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def timed(place: Place, case: str, count: int, method: str) -> tuple[Timing, int | None]:
    """The time, and the most rows in working tables."""
    runs: list[float] = []
    while len(runs) < 3 and sum(runs) < 1:
        found, started = None, time.perf_counter()
        with stopped_after(PATIENCE):
            found = mine(place, case, count, method)
        runs.append(time.perf_counter() - started)
    if found is not None:
        assert digest(found) == digest(mine(place, case, count, "cache"))
        return Timing(min(runs)), found.provenance.work.get("scratch_rows", 0)
    return Timing(PATIENCE, failure="stopped"), None


def shown(timing: Timing) -> str:
    return "> " * bool(timing.failure) + duration(timing.seconds)


def route(data: Data, places: list[Place]) -> None:
    place, table = places[1], Comparison("From PostgreSQL")
    for case, count in ROUTE.items():
        fill(data, place, case)
        mine(place, case, count, "auto")  # loads the kernels, and warms the server's cache for both
        ours = best_of(lambda case=case, count=count: mine(place, case, count, "auto"), digest)
        usual = best_of(
            lambda case=case, count=count: usual_route(place, case, count), pyfim_digest
        )
        table.add(f"{case}, {count:,}", ours.answer[0], [ours], {"psycopg and pyfim": usual})
    table.print()


def strategies(data: Data, places: list[Place]) -> None:
    rows, gains = [], []
    for place in places:
        for case, count in CASES.items():
            fill(data, place, case)
            longest = max(len(row["items"]) for row in mine(place, case, count, "cache"))
            times = {m: timed(place, case, count, m)[0] for m in ("hybrid", *SINGLE)}
            hybrid = times["hybrid"].seconds
            best = min(times[method].seconds for method in SINGLE)
            gains += [times["kway"].seconds / hybrid] * (longest >= 4)
            cells = [*map(shown, times.values()), f"{hybrid / best:.2f}"]
            rows.append([place.engine, f"{case}, {count:,}", str(longest), *cells])
    header = ["Engine", "Case", "Longest", "hybrid", *SINGLE, "hybrid / best"]
    print(f"\n### Strategies\n\n{markdown(header, rows)}\n")
    print(f"kway / hybrid, geometric mean: {statistics.geometric_mean(gains):.1f}x", flush=True)


def growth(data: Data, places: list[Place]) -> None:
    place, rows = places[1], []
    for case in GROWTH:
        fill(data, place, case)
    for method in ("cache", "hybrid", *SINGLE, *COUPLINGS[:-1]):
        mine(place, next(iter(GROWTH)), 100, method)
        (base, space), *larger = (timed(place, *case, method) for case in GROWTH.items())
        factors = ("> " * bool(t.failure) + f"{t.seconds / base.seconds:.1f}x" for t, _ in larger)
        rows.append([method, shown(base), "" if space is None else f"{space:,}", *factors])
    header = ["Method", "Time", "Working rows", "4x the baskets", "2x the length"]
    print(f"\n### Growth\n\n{markdown(header, rows)}", flush=True)


class Measured(levels.Search):
    """Records the cost model's terms and the time of each pass."""

    samples: dict[str, list[tuple[float, ...]]]

    def choose(self, step: Any, shape: Callable[[], costs.Shape]) -> tuple[str, str]:
        chosen = self.method if self.method in (*costs.choices(step.length), "udf") else "udf"
        self.terms = costs.terms(chosen, step, shape())
        return chosen, ""

    def count(self, strategy: str, step: Any, room: int) -> Any:
        started = time.perf_counter()
        found = super().count(strategy, step, room)
        sample = (*self.terms, (time.perf_counter() - started) * 1e9)
        if strategy == "vertical" and step.length > 2:  # undo the discount on building
            sample = (2 * sample[0], sample[1], 2 * sample[2], sample[3])
        self.samples[costs.key(strategy, step.length)].append(sample)
        return found


class VerticalLater(Measured):
    def choose(self, step: Any, shape: Callable[[], costs.Shape]) -> tuple[str, str]:
        self.method = "gather-count" if step.length == 2 else "vertical"
        return super().choose(step, shape)


def calibrate(data: Data, places: list[Place]) -> None:
    """Print the `costs` of each dialect: non-negative least squares on relative errors."""
    for place in places:
        Measured.samples = defaultdict(list)
        for case, count in CALIBRATION.items():
            fill(data, place, case)
            mine(place, case, count, "cache")
            for method in ("kway", "subquery", "horizontal", "gather-prune", "udf", "vertical"):
                search = VerticalLater if method == "vertical" else Measured
                with stopped_after(PATIENCE / 2), connect(Address.parse(place.url)) as session:
                    relation = Relation(session, case, Roles(("tid",), "item"), None)
                    search(relation, Scratch(session), count, method).run(5, 10**6)
        print(f"\n{place.engine}")
        for name, samples in sorted(Measured.samples.items()):
            *terms, nanoseconds = np.array(samples).T
            scaled = np.array(terms).T / (nanoseconds + 2e7)[:, None]  # short passes matter less
            weights = scipy.optimize.nnls(scaled, nanoseconds / (nanoseconds + 2e7))[0]
            rounded = tuple(float(f"{weight:.2g}") for weight in weights)
            print(f'"{name}": {rounded},', flush=True)


def run(data: Data) -> None:
    with postgres() as url, tempfile.TemporaryDirectory() as folder:
        places = [Place(url if e == "postgresql" else f"{e}:///{folder}/{e}.db") for e in ENGINES]
        for part in (route, strategies, growth, calibrate):
            if data.wants(part.__name__) and (data.only or part is not calibrate):
                part(data, places)
