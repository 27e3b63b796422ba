"""`Window`: any model, over only the recent periods or the selected ones.

GEMM (Ganti, Gehrke and Ramakrishnan) needs no deletion. It keeps a model for each window that has
begun, of the selected blocks seen so far, so the next answer is always one update away. Windows
that have seen the same blocks share a model.

Every model here is made in one way: copy the nearest one at hand, and change the copy. So late and
withdrawn blocks need nothing special, and a failure leaves everything as it was.
"""

import contextlib
import copy
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

from tidemine.data.blocks import Binding, Block, Periods, as_block, blocks_of, positions, unseen
from tidemine.data.model import Model, State
from tidemine.data.thresholds import whole
from tidemine.evolving.changes import Changes
from tidemine.evolving.digest import Digest, Moment
from tidemine.evolving.itemsets.model import ItemsetModel
from tidemine.evolving.sequences import SequenceModel
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted

_Digested: TypeAlias = ItemsetModel | SequenceModel

_Key: TypeAlias = tuple[Block, ...]
"""The blocks that a model has seen. The window holds one object for each, so they hash as such."""


class Window(Model):
    """A model of the latest periods, of selected periods, or both. Each `update` is one period.

    Args:
        model: The kind of model to keep, with its settings and no data.
        size: The number of periods in the window. Without it, none ever expires.
        select: A bit for each period, such as ``"1000000"`` for one day a week. It repeats.
        relative: Whether the bits belong to the window's positions, oldest first, and slide with
            it. Otherwise they belong to the periods, counted from the first.
        method: ``"gemm"`` never removes a block, and keeps up to `size` models. ``"slide"`` keeps
            one, and removes the blocks that expire. ``"auto"`` slides where the model can remove
            and the selection stays put.
        features: The columns that a learner sees.
        target: The column that it predicts.
        column: The column that a summary sees.
    """

    can_remove = True

    def __init__(
        self,
        model: Model,
        size: int | None = None,
        select: str | None = None,
        relative: bool = False,
        *,
        method: str = "auto",
        features: str | Iterable[str] | None = None,
        target: str | None = None,
        column: str | None = None,
    ) -> None:
        if not isinstance(model, Model) or isinstance(model, Window):
            raise TidemineError(
                f"A window needs a model, such as tm.ItemsetModel(0.01); got {model!r:.60}."
            )
        if getattr(model, "blocks", None):
            raise TidemineError("This model has data already. Give the window model.fresh().")
        self.size = None if size is None else whole("size", size)
        self._bits = _parse_selection(select, self.size, relative)
        check_choice("method", method, ("auto", "gemm", "slide"))
        if method == "slide" and not model.can_remove:
            raise TidemineError(
                f'This {type(model).__name__} cannot remove a block; use `method="gemm"`.'
            )
        self._binding = Binding.parse(features, target, column)
        self._binding.check(model.reads)
        self.model, self.reads = model.fresh(), model.reads
        self.select, self.relative, self.method = select, bool(relative), method
        self.features, self.target, self.column = self._binding.features, target, column
        shifts = self.relative and "0" in self._bits
        self._slides = method == "slide" or (method == "auto" and model.can_remove and not shifts)

        self._periods: dict[int, list[Block]] = {}
        """The selectable blocks of the periods in the window, without the empty ones."""
        self._first, self._now = 1, 0
        self._models: dict[_Key, Model] = {(): self.model}
        self._digest = Digest()
        self.work: Mapping[str, int] = {}
        """Of the last change: `updates` and `removals` of a block, `updates_before_answer`, and
        the `models` that are kept."""

    @property
    def blocks(self) -> list[Block]:
        """The selected blocks in the window now, oldest first."""
        return list(self._seen(self._now))

    @property
    def current(self) -> Model:
        """A copy of the model of the window as it is now, for that model's own questions."""
        return self._answering.copy()

    @property
    def _answering(self) -> Model:
        return self._models[self._seen(self._now)]

    def result(self, *args: Any, **options: Any) -> Any:
        """The result of the window's model, which takes any arguments."""
        return self._answering.result(*args, **options)

    def digest(self) -> Changes:
        """The patterns that the last change moved across the threshold, if by more than chance."""
        if not isinstance(self.model, _Digested):
            raise TidemineError(
                "Only a window over an ItemsetModel or a SequenceModel has a digest."
            )
        return self._digest.changes

    def update(self, block: Any, *, defer: bool = False) -> None:
        """Begin a new period with this block, or with None for a period without data.

        With `defer`, only the model that answers now is updated. Call `prepare` when there is
        time, or else the next change does that work.
        """
        if block is None:
            self._move(self._periods, self._first, self._now + 1, defer)
        else:
            self._change([as_block(block, self.reads)], (), defer)

    def prepare(self) -> None:
        """Bring the models of the coming windows up to date."""
        work = Counter(self.work)
        self._models = self._prepared(self._models, work)
        self.work = {**work, "models": len(self._models)}

    def follow(self, before: Periods, after: Periods) -> None:
        """Be the window that ends with the last period of `after`.

        A selection that is not `relative` gives its first bit to period 1.
        """
        held = {block.id: block for block in blocks_of(self._periods)}
        periods = {
            number: [held.get(block.id, block) for block in blocks]
            for number, blocks in after.items()
        }
        self._move(periods, min(after, default=1), max(after, default=0))

    def copy(self) -> Self:
        return copy.copy(self)

    def __repr__(self) -> str:
        span = "all periods" if self.size is None else f"the last {counted(self.size, 'period')}"
        chosen = f", selecting {self.select}" if self.select else ""
        return f"<Window of {span}{chosen}: {self._answering!r}>"

    def _change(
        self, added: Sequence[Block], removed: Sequence[Block], defer: bool = False
    ) -> None:
        """New blocks take the periods of the removed ones, and after those a new period each."""
        slots = [(number, block) for number, each in self._periods.items() for block in each]
        try:
            gone = positions([block for _, block in slots], removed)
        except TidemineError:
            raise TidemineError(
                "This block is not in the window: it was never added or selected, has expired, or "
                "has been removed."
            ) from None
        kept = [slot for at, slot in enumerate(slots) if at not in gone]
        numbers = itertools.chain((slots[at][0] for at in gone), itertools.count(self._now + 1))
        new = [copy.copy(block) for block in unseen([block for _, block in kept], added)]
        if not new and not gone:
            return
        periods: dict[int, list[Block]] = {self._now: []}
        for number, block in (*kept, *zip(numbers, new, strict=False)):
            periods.setdefault(number, []).append(block)
        self._move(periods, self._first, max(periods), defer)

    def _move(self, periods: Periods, first: int, now: int, defer: bool = False) -> None:
        draft, work = self.copy(), Counter(updates=0, removals=0)
        draft._first, draft._now = first, now
        draft._periods = {
            number: [block.bound(self._binding) for block in periods[number]]
            for number in sorted(periods)
            if periods[number]
            and number >= draft._start(now)
            and (self.relative or self._selects(number - 1))
        }
        at_hand, due = self._prepared(self._models, work), draft._seen(now)
        at_hand[due] = self._derived(due, at_hand, work)
        work["updates_before_answer"] = work["updates"]
        draft._models = at_hand if defer else draft._prepared(at_hand, work)
        draft._digest = Digest(self._snapshot(), draft._snapshot())
        draft.work = {**work, "models": len(draft._models)}
        self._become(draft)

    def _snapshot(self) -> Moment | None:
        model = self._answering
        return model.snapshot() if isinstance(model, _Digested) else None

    def _start(self, end: int) -> int:
        """The first period of the window that ends at `end`."""
        return self._first if self.size is None else max(self._first, end - self.size + 1)

    def _selects(self, position: int) -> bool:
        return self._bits[position % len(self._bits)] == "1"

    def _seen(self, end: int) -> _Key:
        """The blocks so far of the window that ends at `end`."""
        start = self._start(end)
        return tuple(
            block
            for number, blocks in self._periods.items()
            if number >= start and (not self.relative or self._selects(number - start))
            for block in blocks
        )

    def _prepared(self, at_hand: Mapping[_Key, Model], work: Counter[str]) -> dict[_Key, Model]:
        """The models of this window and the coming ones, and no others."""
        due = self._seen(self._now)
        models = {due: at_hand[due]}
        if self.size is None or self._slides:
            return models
        starts = range(self._start(self._now), max(self._periods, default=0) + 1)
        for key in dict.fromkeys(self._seen(start + self.size - 1) for start in starts):
            # Too few blocks may not make a model. One is then made when its window is due.
            with contextlib.suppress(TidemineError):
                if key and key not in models:
                    models[key] = self._derived(key, at_hand, work)
        return models

    def _derived(self, key: _Key, at_hand: Mapping[_Key, Model], work: Counter[str]) -> Model:
        """The model of these blocks, from whichever one needs the fewest changes."""
        if key in at_hand:
            return at_hand[key]
        wanted = set(key)
        usable = [each for each in at_hand if self._slides or wanted.issuperset(each)]
        if self.model.keeps_order or not self.model.can_remove:  # new blocks must come last
            staying = {each: tuple(filter(wanted.__contains__, each)) for each in usable}
            usable = [each for each, kept in staying.items() if key[: len(kept)] == kept]
        base = min([*usable, ()], key=lambda each: len(wanted.symmetric_difference(each)))
        model, held = at_hand[base].copy() if base else self.model.fresh(), set(base)
        added = [block for block in key if block not in held]
        removed = [block for block in base if block not in wanted]
        model.change(added, removed)
        work.update(updates=len(added), removals=len(removed))
        return model

    def _state(self) -> State:
        places = {block: at for at, block in enumerate(blocks_of(self._periods))}
        models = [
            {"blocks": [places[block] for block in key], "model": model}
            for key, model in self._models.items()
            if all(block in places for block in key)
        ]
        return {
            "first": self._first,
            "now": self._now,
            "periods": self._periods,
            "models": models,
            "work": self.work,
            "digest": self._digest.state() if isinstance(self.model, _Digested) else None,
        }

    def _restore(self, state: State, version: int) -> None:
        self._first, self._now, self.work = state["first"], state["now"], state["work"]
        self._periods = {n: list(map(copy.copy, each)) for n, each in state["periods"].items()}
        held = blocks_of(self._periods)
        self._models = {
            tuple(held[at] for at in each["blocks"]): each["model"] for each in state["models"]
        }
        self._digest = Digest.restored(state["digest"]) if state["digest"] else Digest()


def _parse_selection(select: str | None, size: int | None, relative: bool) -> str:
    if select is None:
        return "1"
    if not isinstance(select, str) or set(select) - {"0", "1"} or "1" not in select:
        raise TidemineError(
            f'`select` must be text of 0s and 1s with at least one 1, such as "1000000"; '
            f"got {select!r:.60}."
        )
    if relative and size is None:
        raise TidemineError("A `relative` selection slides with a window, so it needs `size`.")
    if relative and size is not None and size % len(select):
        raise TidemineError(
            f"`select` has {counted(len(select), 'bit')}, which do not fit a window of {size:,}. "
            "A `relative` selection needs a bit for each position, or bits that repeat evenly."
        )
    return select
