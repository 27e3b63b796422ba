"""A cluster as a few rectangles: greedy growth, and then removal of those that add nothing."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from tidemine.runtime.arrays import Int32s, Int64s

Cell: TypeAlias = tuple[int, ...]
Box: TypeAlias = list[tuple[int, int]]
"""The first and the last interval in each column."""


@dataclass(frozen=True)
class Rectangle:
    """A part of a cluster. Those of one cluster may overlap."""

    bounds: dict[str, tuple[float, float]]
    """For each column, the lowest value inside and the lowest above."""
    conditions: tuple[str, ...]
    rows: int

    def __str__(self) -> str:
        return " and ".join(self.conditions)


@dataclass(frozen=True)
class SubspaceCluster:
    """Connected dense cells in some `columns`. Its rectangles cover exactly those cells."""

    columns: tuple[str, ...]
    rows: int
    cells: int
    rectangles: tuple[Rectangle, ...]
    """From the most rows to the fewest."""

    def __str__(self) -> str:
        if len(self.rectangles) == 1:
            return str(self.rectangles[0])
        return " or ".join(f"({each})" for each in self.rectangles)


def cover(intervals: Int32s, counts: Int64s) -> list[tuple[Box, int]]:
    """Boxes that cannot grow and of which none can go, each with its rows, the fullest first."""
    rows = dict(zip(map(tuple, intervals.tolist()), counts.tolist(), strict=True))
    boxes, covered = [], Counter[Cell]()
    for cell in sorted(rows, key=rows.__getitem__, reverse=True):
        if cell not in covered:
            boxes.append(_grown(cell, rows))
            covered.update(_cells(boxes[-1]))
    needed = []
    for box in sorted(boxes, key=lambda box: math.prod(last - first + 1 for first, last in box)):
        if all(covered[cell] > 1 for cell in _cells(box)):
            covered.subtract(_cells(box))
        else:
            needed.append((box, sum(map(rows.__getitem__, _cells(box)))))
    return sorted(needed, key=lambda each: -each[1])


def _grown(cell: Cell, dense: dict[Cell, int]) -> Box:
    box = [(at, at) for at in cell]

    def fits(column: int, at: int) -> bool:
        return all(map(dense.__contains__, _cells([*box[:column], (at, at), *box[column + 1 :]])))

    for column, (first, last) in enumerate(box):
        while fits(column, first - 1):
            first -= 1
        while fits(column, last + 1):
            last += 1
        box[column] = first, last
    return box


def _cells(box: Box) -> Iterator[Cell]:
    return itertools.product(*(range(first, last + 1) for first, last in box))
