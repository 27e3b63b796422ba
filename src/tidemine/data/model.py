"""The model contract: whatever follows it can be windowed, tracked, saved and compared.

To write a model:

1. Subclass `Model`, beside ``BaseEstimator`` if it is an estimator. The base keeps no state and
   has no constructor. Yours keeps each argument in an attribute of the same name, which is how
   `settings` and `fresh` find them; override `settings` if it does not.
2. Set `reads` to the method of `Block` that gives you rows. A model of tables calls
   ``block.features()``, ``block.target()`` or ``block.values()``, which obey the ``features``,
   ``target`` and ``column`` of a window or a warehouse. Expect empty blocks.
3. Write `_update` and `result`. If blocks can be taken out exactly, write `_remove` and set
   `can_remove`, as a property if it depends on the settings. To treat several changes as one,
   write `_change` instead of both. Check and compute first, and assign last: a change that fails
   must leave the model as it was. Refuse to remove a block that was never added
   (``blocks.without`` does).
4. To read old rows again, keep the `Block`, never its rows. A model that is saved alone takes
   what it reads of its blocks with it. A warehouse stores only their ids.
5. Write `_state` and `_restore`, which `copy`, `save` and `load` are built on. A state is a tree
   of dicts with text keys and lists, whose leaves are None, booleans, numbers, text, fractions,
   timedeltas, NumPy arrays of any type but object, Arrow arrays and tables, `Sets`, blocks and
   other models. Settings may hold the same. Tuples come back as lists. When the layout changes,
   raise `state_version` and go on reading the old one.
6. Add the class to ``data/model_names.py``, and a file to ``tests/contract/members/``, which puts
   it through the tests that every model passes.
"""

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from tidemine.data.blocks import Block, Periods, Reads, as_block, blocks_of
from tidemine.runtime.errors import TidemineError

State: TypeAlias = dict[str, Any]


class Model(ABC):
    """Something learned from blocks of data, and kept up to date as they come and go."""

    state_version: ClassVar[int] = 1
    """The layout of `_state`. A file with a higher one is refused."""

    reads: Reads = "table"

    can_remove: bool = False
    """Whether `remove` and `replace` work. If not, windows and warehouses do without them."""

    keeps_order: ClassVar[bool] = False
    """Whether the order of the blocks shows in the result even though they can be removed."""

    def update(self, block: Any) -> None:
        """Take in a block: transactions for a model of patterns, and otherwise a table."""
        self.change(add=[block])

    def remove(self, block: Any) -> None:
        """Take out a block that was added before."""
        self.change(remove=[block])

    def replace(self, old: Any, new: Any) -> None:
        """Exchange a block for a corrected one."""
        self.change(add=[new], remove=[old])

    def change(self, add: Iterable[Any] = (), remove: Iterable[Any] = ()) -> None:
        """Remove and add several blocks in one step. If it fails, the model is as it was."""
        added, removed = ([as_block(each, self.reads) for each in side] for side in (add, remove))
        if removed and not self.can_remove:
            raise TidemineError(
                f"This {type(self).__name__} cannot remove a block. To forget old blocks, put it "
                "in a tm.Window; otherwise give the remaining blocks to its fresh()."
            )
        if added or removed:
            self._change(added, removed)

    def follow(self, before: Periods, after: Periods) -> None:
        """Go from being a model of the blocks `before` to being one of the blocks `after`.

        This is how a warehouse keeps a model up to date, and it starts one with ``before={}``.
        Blocks are told apart by id, and those that leave must stay readable until the model has
        been written. A model that cannot remove them is rebuilt. To be sure that nothing of a row
        lingers, not even an item's name, let a `fresh` model follow instead.
        """
        old, new = ({block.id: block for block in blocks_of(side)} for side in (before, after))
        staying = [id for id in old if id in new]
        if self.keeps_order:  # the blocks behind a new one leave, and come again
            pairs = enumerate(zip(staying, new, strict=False))
            staying = staying[: next((at for at, (a, b) in pairs if a != b), None)]
        kept = set(staying)
        removed = [block for id, block in old.items() if id not in kept]
        if removed and not self.can_remove:
            rebuilt = self.fresh()
            rebuilt.change(add=new.values())
            self._become(rebuilt)
        else:
            self.change([block for id, block in new.items() if id not in kept], removed)

    @abstractmethod
    def result(self) -> Any:
        """What has been learned. Later changes to the model do not change it."""

    def settings(self) -> dict[str, Any]:
        """The arguments of the constructor, with arrays as lists, which can be compared."""
        given = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        return {
            name: np.asarray(value).tolist() if hasattr(value, "__array__") else value
            for name, value in given.items()
        }

    def fresh(self) -> Self:
        """A model with the same settings and no data."""
        return type(self)(**self.settings())

    def copy(self) -> Self:
        """A model that can change independently. Blocks are shared, since they never change."""
        twin = self.fresh()
        twin._restore(_copied(self._state()), self.state_version)
        return twin

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with the rows that it may need again, to one file that `load` reads."""
        from tidemine.data import model_files

        model_files.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model of this class that `save` wrote."""
        from tidemine.data import model_files

        model = model_files.load(path)
        if not isinstance(model, cls):
            raise TidemineError(
                f"{os.fspath(path)} holds a model of type {type(model).__name__}, not "
                f"{cls.__name__}. tm.load reads any model."
            )
        return model

    def _change(self, added: Sequence[Block], removed: Sequence[Block]) -> None:
        draft = self if len(added) + len(removed) == 1 else self.copy()
        for block in removed:
            draft._remove(block)
        for block in added:
            draft._update(block)
        self._become(draft)

    def _become(self, other: Self) -> None:
        self.__dict__ = other.__dict__

    def _update(self, block: Block) -> None:
        raise NotImplementedError

    def _remove(self, block: Block) -> None:
        raise NotImplementedError

    @abstractmethod
    def _state(self) -> State:
        """All that has been learned. The arrays need not be copies."""

    @abstractmethod
    def _restore(self, state: State, version: int) -> None:
        """Give a fresh model this state, whose NumPy arrays it may keep and write to."""


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that ``save`` wrote. Nothing in the file is run or unpickled."""
    return Model.load(path)


def _copied(value: Any) -> Any:
    if isinstance(value, np.ndarray | Model):
        return value.copy()
    if isinstance(value, Mapping):
        return {key: _copied(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_copied(each) for each in value]
    return value
