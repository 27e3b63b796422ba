"""``tidemine demo``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tidemine.cli.command import Option, command
from tidemine.cli.output import show
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import log

if TYPE_CHECKING:
    import pyarrow as pa

_SUPPORT = "0.5%"


@command("Start")
def demo(
    save: Annotated[
        str | None, Option("Also keep the sales, in a new .csv or .parquet file.", "PATH")
    ] = None,
) -> None:
    """Find the rules in a year of a synthetic shop's sales. Needs no data."""
    from tidemine.data import synthetic
    from tidemine.data.loading import transactions
    from tidemine.verbs.rules import rules

    log.info("Making a year of sales for a synthetic shop.")
    sales = synthetic.shop()
    if save is not None:
        _save(sales, save)
    orders = transactions(sales, basket="order_id", item="product", customer="customer")
    found = rules(orders, min_support=_SUPPORT)
    show(found, found.highlights())
    keep = "" if save else "\n    tidemine demo --save shop.csv"
    log.info(
        f"To ask your own questions of these sales:{keep}\n    tidemine rules "
        f"{shlex.quote(save or 'shop.csv')} --basket order_id --item product "
        f"--customer customer --min-support {_SUPPORT}"
    )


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
