"""What loading met."""

from dataclasses import dataclass

from tidemine.runtime.messages import counted


@dataclass(frozen=True)
class Report:
    """The size of the data, and what was merged or left out on the way in."""

    baskets: int
    items: int
    rows: int
    repeated_rows: int = 0
    """Mentions of an item that its basket already held. Each item counts once."""
    missing_cells: int = 0
    """Empty item cells. Their baskets still count."""
    rows_without_basket: int = 0
    """Rows with no basket id, which are left out."""
    returns: int = 0
    """Rows with a negative quantity."""
    emptied_baskets: int = 0
    """Baskets left out because no item in them has a net quantity above zero."""
    notes: tuple[str, ...] = ()
    """What may make the answer differ from the one expected, and what to do about it."""

    def summary(self) -> str:
        """The counts on one line."""
        size = f"{counted(self.baskets, 'basket')} and {counted(self.items, 'item')}"
        met = [
            f"{counted(number, noun)} {fate}"
            for number, noun, fate in (
                (self.repeated_rows, "repeated row", "counted once"),
                (self.missing_cells, "missing cell", "skipped"),
                (self.rows_without_basket, "row", "without a basket left out"),
                (self.returns, "return", "netted"),
                (self.emptied_baskets, "emptied basket", "left out"),
            )
            if number
        ]
        return "; ".join([f"{size} from {counted(self.rows, 'row')}", *met]) + "."

    def __str__(self) -> str:
        return "\n".join([self.summary(), *self.notes])
