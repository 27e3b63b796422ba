"""Places for the nodes of a small graph, the same on every run."""

import numpy as np

from tidemine.runtime.arrays import Floats

_ROUNDS = 200
_GAP = 1.0


def place(nodes: int, links: list[tuple[int, int, float]], width: float) -> Floats:
    """An x and a y for each node, from links of given lengths, about `width` across."""
    distances = np.full((nodes, nodes), np.inf)
    np.fill_diagonal(distances, 0)
    for a, b, length in links:
        distances[a, b] = distances[b, a] = min(length, distances[a, b])
    for via in range(nodes):
        np.minimum(distances, distances[:, via, None] + distances[via], out=distances)
    firsts = np.isfinite(distances).argmax(axis=1)
    groups = [np.flatnonzero(firsts == first) for first in np.unique(firsts)]
    shapes = [_spread(distances[np.ix_(group, group)]) for group in groups]
    places = np.zeros((nodes, 2))
    for group, shape, corner in zip(groups, shapes, _shelves(shapes, width), strict=True):
        places[group] = shape + corner
    return places


def _spread(distances: Floats) -> Floats:
    """One connected group, upright: classical scaling, then stress majorisation."""
    size = len(distances)
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    places = vectors[:, -2:] * np.sqrt(values[-2:].clip(0))
    if size > 3:
        places += np.random.default_rng(0).normal(0, 0.05, places.shape)  # parts equal nodes
        weights = 1 / (distances + np.eye(size)) ** 2 - np.eye(size)
        for _ in range(_ROUNDS):
            apart = places[:, None] - places
            wanted = places + apart * (distances / np.hypot(*apart.T).clip(1e-9))[..., None]
            places = (places + (weights[..., None] * wanted).sum(1) / weights.sum(1)[:, None]) / 2
    places[:, 1] *= 1 if places[0, 1] <= places[:, 1].mean() else -1
    places[:, 0] *= size > 3
    return places - places.min(axis=0)


def _shelves(shapes: list[Floats], width: float) -> Floats:
    """A corner for each shape: the tallest first, in centred rows."""
    sizes = np.array([shape.max(axis=0) for shape in shapes]) + _GAP
    width = max(width, sizes[:, 0].max()) + 0.01
    rows: list[list[int]] = [[]]
    for shape in np.argsort(-sizes[:, 1].round(1), kind="stable").tolist():
        if sizes[[*rows[-1], shape], 0].sum() > width:
            rows.append([])
        rows[-1].append(shape)
    corners, top = np.zeros_like(sizes), 0.0
    for row in rows:
        widths, heights = sizes[row].T
        corners[row, 0] = widths.cumsum() - widths - widths.sum() / 2
        corners[row, 1] = top + (heights.max() - heights) / 2
        top += heights.max()
    return corners
