"""``tidemine demo``."""

import shlex
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tidemine.cli.command import Option, command
from tidemine.cli.output import show
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import log

if TYPE_CHECKING:
    import pyarrow as pa

_SUPPORT = "1%"
_SLICE = "region IN ('north', 'west') AND bought_at >= '2025-02-01'"
_WEEK = "2025-07-07", "2025-07-14"
"""The first whole week after the shop's planted change."""


@command("Start")
def demo(
    save: Annotated[
        str | None, Option("Also keep a year of the sales, in a new .csv or .parquet file.", "PATH")
    ] = None,
    warehouse: Annotated[
        str | None, Option("Also keep the warehouse, in a new folder.", "PATH")
    ] = None,
) -> None:
    """Build a synthetic shop's warehouse, append a week, and see what changed. Needs no data."""
    from tidemine.data import synthetic

    log.info("Making sales for a synthetic shop.")
    sales = synthetic.shop()
    if save is not None:
        _save(sales, save)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        _tour(sales, warehouse or Path(scratch, "shop.tm"))
    if save is None or warehouse is not None:
        source = shlex.quote(warehouse or "shop.tm") + ' --where "store = 7"'
    else:
        source = f"{shlex.quote(save)} --basket order_id --item product --customer customer"
    keep = "" if save or warehouse else "\n    tidemine demo --warehouse shop.tm"
    log.info(
        f"To ask your own questions of these sales:{keep}\n"
        f"    tidemine rules {source} --min-support {_SUPPORT}"
    )


def _tour(sales: "pa.Table", folder: str | Path) -> None:
    from tidemine.data import conditions
    from tidemine.runtime.arrays import to_arrow
    from tidemine.verbs.compare import compare
    from tidemine.verbs.rules import rules
    from tidemine.warehouse import Warehouse

    def rows(condition: str) -> "pa.Table":
        return sales.filter(to_arrow(conditions.mask(condition, sales.column_names, sales.column)))

    roles: dict[str, Any] = {"basket": "order_id", "item": "product", "customer": "customer"}
    log.info("\n1. Build a warehouse of weekly blocks.")
    shop = Warehouse.create(folder, **roles, time="bought_at", every="week")
    shop.append(rows(f"bought_at < '{_WEEK[0]}'"), "history")

    log.info("\n2. Append a week.")
    shop.append(rows(f"bought_at >= '{_WEEK[0]}' AND bought_at < '{_WEEK[1]}'"), "new week")

    log.info("\n3. Ask about a slice.")
    found = rules(shop.where(_SLICE), min_support="0.5%")
    show(found, found.highlights())

    log.info("\n4. See what changed in the new week.")
    before, after = (shop.where(f"_append = '{name}'") for name in ("history", "new week"))
    changes = compare(before, after, min_support="2%")
    show(changes, changes.head(5))


def _save(sales: "pa.Table", target: str) -> None:
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    from tidemine.results.files import replacing

    path = Path(target).expanduser()
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise TidemineError(f"`save` must end in .csv or .parquet; got {target}.")
    if path.exists():
        raise TidemineError(f"{target} exists, and may hold real sales; choose another name.")
    with replacing(target) as stream:
        if path.suffix.lower() == ".parquet":
            pyarrow.parquet.write_table(sales, stream)
        else:
            at = sales.column_names.index("bought_at")
            seconds = sales.set_column(at, "bought_at", sales[at].cast(pa.timestamp("s")))
            pyarrow.csv.write_csv(seconds, stream)
    log.info(f"Wrote the sales to {target}.")
