"""k-means for many restarts on a few variables: Lloyd's algorithm from greedy k-means++ starts.

Rows carry weights, so a bootstrap is its repeat counts. Points are held one variable a row, which lets the
distance loops run on vector instructions, and the sums behind the centroids change only as people move.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from diastrata.estimators.lanes import (
    if_positive,
    lowest_bit,
    of_width,
    positive_lanes,
    smaller,
    store,
    summed,
)
from diastrata.estimators.nearest import nearest

MAX_ITERATIONS = 300
BLOCK = 32  # rows that are taken at once
load, repeated = of_width(BLOCK)


@dataclass(frozen=True)
class Clustering:
    centroids: np.ndarray
    labels: np.ndarray  # of every row, whatever its weight
    inertia: float


def kmeans(
    points: np.ndarray, k: int, seed: int, starts: int, weights: np.ndarray | None = None
) -> Clustering:
    """The best of `starts` runs."""
    weights = np.ones(len(points)) if weights is None else weights
    used = np.flatnonzero(weights)
    draws = np.random.default_rng(seed).random((starts, k, 2 + int(np.log(k))))
    centroids, inertia = _best_run(*_in_blocks(points.take(used, axis=0), weights[used]), draws)
    return Clustering(centroids, nearest(points, centroids), inertia)


def converge(points: np.ndarray, initial: np.ndarray) -> Clustering:
    """One run from given centroids."""
    centroids = np.array(initial, np.float64, order="C")
    inertia = _lloyd(*_in_blocks(points, np.ones(len(points))), centroids)
    return Clustering(centroids, nearest(points, centroids), inertia)


def _in_blocks(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A variable a row, and the weights. The last block is filled with the first point, at no weight."""
    size = -(-len(points) // BLOCK) * BLOCK
    columns, padded = np.empty((points.shape[1], size), np.float32), np.zeros(size, np.float32)
    columns[:, : len(points)], columns[:, len(points) :], padded[: len(points)] = (
        points.T,
        points[:1].T,
        weights,
    )
    return columns, padded


@njit(cache=True)
def _best_run(columns: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, float]:
    best, least = np.zeros((draws.shape[1], len(columns))), np.inf
    for run in range(len(draws)):
        centroids = _plus_plus(columns, weights, draws[run])
        inertia = _lloyd(columns, weights, centroids)
        if inertia < least:
            best, least = centroids, inertia
    return best, least


@njit(inline="always")
def _distances(columns: np.ndarray, start: int, centres: np.ndarray, which: int) -> Any:
    """Squared, from a block of points to one of the centres."""
    total = repeated(0)
    for variable in range(len(columns)):
        offset = load(columns, variable * columns.shape[1] + start) - centres[np.uint64(which), variable]
        total = total + offset * offset
    return total


@njit(fastmath=True)
def _plus_plus(columns: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    n, points = len(weights), columns.T
    centroids, closest = np.empty((len(draws), len(columns))), np.full(n, np.float32(1e20))
    running = np.zeros(n // BLOCK + 1)  # weight times distance, summed up to each block
    for cluster in range(len(draws)):
        for block in range(n // BLOCK):
            own = summed(load(weights, block * BLOCK) * load(closest, block * BLOCK))
            running[block + 1] = running[block] + own
        best, chosen = 1e300, 0
        for turn in range(1 if cluster == 0 else draws.shape[1]):
            wanted, block = draws[cluster, turn] * running[-1], 0
            while block < n // BLOCK - 1 and running[block + 1] < wanted:
                block += 1
            candidate, reached = block * BLOCK - 1, running[block]
            while candidate < block * BLOCK or (reached < wanted and candidate < (block + 1) * BLOCK - 1):
                candidate += 1
                reached += weights[candidate] * closest[candidate]
            potential = repeated(0)
            for start in range(0, n, BLOCK):
                distance = smaller(load(closest, start), _distances(columns, start, points, candidate))
                potential = potential + load(weights, start) * distance
            if summed(potential) < best:
                best, chosen = summed(potential), candidate
        for variable in range(len(columns)):
            centroids[cluster, variable] = columns[variable, chosen]
        for start in range(0, n, BLOCK):
            store(closest, start, smaller(load(closest, start), _distances(columns, start, points, chosen)))
    return centroids


@njit(cache=True, fastmath=True, error_model="numpy")
def _lloyd(columns: np.ndarray, weights: np.ndarray, centroids: np.ndarray) -> float:
    """Move the centroids until nobody changes cluster, and give the inertia."""
    n, (k, variables) = len(weights), centroids.shape
    sums, sizes = np.zeros((k + 1, variables)), np.zeros(k + 1)  # everyone starts in a spare last cluster
    labels, closest, centres = (
        np.full(n, np.float32(k)),
        np.empty(n, np.float32),
        centroids.astype(np.float32),
    )
    proposed, movers = np.empty(n, np.float32), np.empty(n + 1, np.uint32)
    for _ in range(MAX_ITERATIONS):
        moved = 0
        for start in range(0, n, BLOCK):
            least, label = _distances(columns, start, centres, 0), repeated(0)
            for cluster in range(1, k):
                distance = _distances(columns, start, centres, cluster)
                least, label = smaller(distance, least), if_positive(least - distance, cluster, label)
            store(closest, start, least)
            store(proposed, start, label)
            changes = label - load(labels, start)
            flags = positive_lanes(changes * changes)
            while flags:
                movers[moved], flags, moved = (
                    start + lowest_bit(flags),
                    flags & (flags - np.uint64(1)),
                    moved + 1,
                )
        if not moved:
            break
        for mover in range(moved):
            i = movers[mover]
            old, new, labels[i] = np.uint32(labels[i]), np.uint32(proposed[i]), proposed[i]
            for variable in range(variables):
                value = np.float64(weights[i]) * columns[variable, i]
                sums[old, variable] -= value
                sums[new, variable] += value
            sizes[old] -= weights[i]
            sizes[new] += weights[i]
        for cluster in range(k):
            for variable in range(variables if sizes[cluster] > 0 else 0):
                centres[cluster, variable] = centroids[cluster, variable] = (
                    sums[cluster, variable] / sizes[cluster]
                )
    inertia = 0.0
    for i in range(n):
        inertia += np.float64(weights[i]) * closest[i]
    return inertia
