"""``tidemine explore``."""

import contextlib
import sys
import threading
from typing import Annotated

from tidemine.cli.command import Argument, Option, command
from tidemine.cli.extensions import TaxonomyOptions
from tidemine.cli.sources import ReadingOptions


@command("Start")
def explore(
    source: Annotated[str, Argument("A warehouse, a file, a glob or a database URL.")],
    reading: ReadingOptions,
    tree: TaxonomyOptions,
    port: Annotated[int | None, Option("Default: 8765, or any free one if that is taken.")] = None,
    no_browser: Annotated[bool, Option("Only print the address.")] = False,
) -> None:
    """Look at rules, changes and sequences in your browser.

    The page is served to this machine alone, needs no network, and only reads.

      tidemine explore shop.tm
      tidemine explore sales.csv --basket order_id --item product --time bought_at
      tidemine explore shop.tm --taxonomy products.csv --levels category,department
    """
    import webbrowser

    from tidemine.explorer import Explorer
    from tidemine.explorer.categories import Categories
    from tidemine.language import spelling
    from tidemine.warehouse import Warehouse

    opened = reading.open(source)
    options = {} if isinstance(opened, Warehouse) else reading.given()
    origin = f"{spelling.text(source)} {spelling.reading(options)}".strip()
    categories = None
    if chosen := tree.keywords(source, reading):
        categories = Categories(chosen["taxonomy"], chosen["level"], tree.clause())
    explorer = Explorer(opened, origin, port, categories)
    print(explorer.url, flush=True)
    print("Open that address in a browser. Ctrl-C stops the explorer.", file=sys.stderr)
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[explorer.url], daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        explorer.serve()
