"""Growing a tree, and Breiman's random forest of them, for classes and for several numbers at once.

A class is a row of zeros with a one, whose variance is Gini's impurity, so one rule splits both. A library
sorts each node's rows; here a variable is cut once into BINS ranges, and a node visits only those that it fills.
With no more distinct values than that, the splits are scikit-learn's.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from diastrata.errors import InputError
from diastrata.estimators.lanes import aligned_zeros, lane, lowest_bit, of_width, store, summed

BINS = 256
BLOCK = 256
UNLIMITED = 2**30
TERMS, WEIGHT, COUNT, FIRST_TARGET = 16, 0, 1, 2  # the lanes of a row, and their places
ONE_ROW = (np.arange(TERMS) == COUNT).astype(np.float32)
IS_TARGET = (np.arange(TERMS) >= FIRST_TARGET).astype(np.float32)
load, repeated = of_width(TERMS)


class Tree(NamedTuple):
    """Each node's children, which are -1 for a leaf, its split and its mean targets."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        return leaves(self.left, self.right, self.feature, self.threshold, values, np.arange(len(values)))


@dataclass(frozen=True)
class Forest:
    trees: list[Tree]
    # Each variable's mean share of a tree's fall in impurity. Neither of these is saved.
    importances: Any = None
    # If asked for, each fitted row's summed values from the trees that did not draw it.
    out_of_bag: Any = None

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        targets: np.ndarray,
        trees: int,
        seed: int,
        *,
        max_features: float | None = None,
        max_samples: float | None = 1,
        min_samples_leaf: int = 1,
        max_leaf_nodes: int = UNLIMITED,
        max_depth: int = UNLIMITED,
        out_of_bag: bool = False,
    ) -> "Forest":
        """`targets` are classes numbered from 0, or a column for each number. The options are scikit-learn's.

        `max_features` is a share, by default the square root's; so is `max_samples`, whose None draws nobody twice.
        """
        values, (rows, width) = single_precision(values), values.shape
        targets = np.eye(targets.max() + 1)[targets] if targets.ndim == 1 else np.ascontiguousarray(targets)
        if targets.shape[1] > TERMS - FIRST_TARGET:
            raise ValueError(f"A forest learns at most {TERMS - FIRST_TARGET} classes or numbers.")
        # Single precision would lose the differences among numbers that lie far from zero.
        (bins, lows, highs), terms = binned(values), as_terms(targets - targets[0])
        tried = max(1, int(width * max_features if max_features else np.sqrt(width)))
        limits, random = (tried, min_samples_leaf, max_leaf_nodes, max_depth), np.random.default_rng(seed)
        grown, importances, unseen = [], np.zeros(width), np.zeros(targets.shape)
        for _ in range(trees):
            drawn = random.integers(rows, size=round(rows * max_samples)) if max_samples else np.arange(rows)
            counts = np.bincount(drawn, minlength=rows)
            left, feature, threshold, reached, falls = grow(bins, lows, highs, terms, counts, limits, random)
            tree = Tree(left, left + (left >= 0), feature, threshold, _means(left, reached, counts, targets))
            grown.append(tree)
            importances += falls / (falls.sum() or 1) / trees
            if out_of_bag:
                _add_values(unseen, np.flatnonzero(counts == 0), tree, values)
        return cls(grown, importances, unseen if out_of_bag else None)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The leaf that each row reaches, a tree a row."""
        values = single_precision(values)
        return np.array([tree.apply(values) for tree in self.trees])

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Each class's probability, or each number."""
        values, rows = single_precision(values), np.arange(len(values))
        total = np.zeros((len(values), self.trees[0].value.shape[1]))
        for tree in self.trees:
            _add_values(total, rows, tree, values)
        return total / len(self.trees)

    def to_list(self) -> list[dict[str, list[Any]]]:
        return [{name: part.tolist() for name, part in tree._asdict().items()} for tree in self.trees]

    @classmethod
    def from_list(cls, saved: list[dict[str, list[Any]]], width: int) -> "Forest":
        """Compiled code checks no bounds, so a damaged file must be caught here."""
        trees = [Tree(**{name: np.array(part) for name, part in tree.items()}) for tree in saved]
        for tree in trees:
            splits = np.flatnonzero(tree.left >= 0)
            children, used = np.array([tree.left, tree.right])[:, splits], tree.feature[splits]
            inside = (splits < children) & (children < len(tree.left)) & (used >= 0) & (used < width)
            if (
                not inside.all()
                or len(set(map(len, tree))) > 1
                or tree.value.shape[1:] != trees[0].value.shape[1:]
            ):
                raise InputError("The model's trees are damaged.")
        return cls(trees)


def single_precision(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)  # as in scikit-learn


def binned(values: np.ndarray, most: int = BINS) -> tuple[np.ndarray, ...]:
    """Each value's bin, and each bin's lowest and highest value, with a row for each variable."""
    return tuple(map(np.array, zip(*(_binned(column, most) for column in values.T), strict=True)))


def _binned(column: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    distinct, places = np.unique(column, return_inverse=True)
    firsts = np.arange(most) * len(distinct) // min(most, len(distinct))
    lows, highs = (
        distinct.take(firsts, mode="clip"),
        distinct.take(np.r_[firsts[1:] - 1, len(column)], mode="clip"),
    )
    return np.searchsorted(highs, distinct).astype(np.uint8)[places], lows.astype(float), highs.astype(float)


@njit(cache=True)
def as_terms(targets: np.ndarray) -> np.ndarray:
    """TERMS numbers for each row: its weight, a place to count it, and its targets. A split depends on their sums."""
    terms = aligned_zeros(len(targets) * TERMS).reshape(-1, TERMS)
    for row in range(len(targets)):
        terms[row, WEIGHT] = 1
        for k in range(targets.shape[1]):
            terms[row, FIRST_TARGET + k] = targets[row, k]
    return terms


@njit(cache=True, fastmath=True, error_model="numpy")
def grow(
    bins: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    limits: tuple[int, int, int, int],
    random: np.random.Generator,
) -> tuple:
    """Each node's left child, variable and threshold; each drawn row's leaf; and each variable's fall in impurity.

    A right child follows its left one. A node's rows are `rows[first[node] : last[node]]`.
    """
    tried, min_leaf, max_leaves, max_depth = limits
    rows, weights, drawn = np.empty(len(counts) + 1, np.uint32), np.empty(len(counts), np.float32), 0
    for row in range(len(counts)):
        rows[drawn], weights[row] = row, counts[row]
        drawn += counts[row] > 0
    most, tries_all = 2 * min(drawn, max_leaves), tried == len(bins)
    first, last, depth, cut = np.zeros((4, most), np.uint32)
    left, feature, gain, threshold = np.full(most, -1), np.full(most, -2), np.zeros(most), np.zeros(most)
    histogram, filled = aligned_zeros(lows.shape[1] * TERMS), np.zeros(BINS // 64, np.uint64)
    one_row, is_target = load(ONE_ROW, 0), load(IS_TARGET, 0)
    order, falls = np.arange(len(bins)), np.zeros(len(bins))
    last[0], nodes, searched, parent = drawn, 1, 0, -1
    while True:
        for node in range(searched, nodes):
            size, own = np.int64(last[node]) - first[node], range(first[node], last[node])
            if size < 2 * min_leaf or depth[node] >= max_depth or (tries_all and nodes + 1 >= 2 * max_leaves):
                continue
            total, spread, example = repeated(0), repeated(0), load(terms, rows[first[node]] * TERMS)
            for i in own:
                term = load(terms, rows[i] * TERMS)
                total, spread = total + weights[rows[i]] * term, spread + (term - example) * (term - example)
            if summed(spread) == 0:
                continue
            weight, splittable, best = lane(total, WEIGHT), False, np.float32(0)
            mean = total / weight
            for turn in range(len(order)):
                if turn >= tried and splittable:
                    break
                other = turn if tries_all else turn + int(random.random() * (len(order) - turn))
                order[turn], order[other] = order[other], order[turn]
                variable, previous, below = np.uint32(order[turn]), -1, repeated(0)
                for i in own:
                    row = rows[i]
                    place = bins[variable, row]
                    filled[place >> 6] |= np.uint64(1) << np.uint64(place & 63)
                    term = weights[row] * load(terms, row * TERMS) + one_row
                    store(histogram, place * TERMS, load(histogram, place * TERMS) + term)
                for word in range(len(filled)):
                    bits, filled[word] = filled[word], 0
                    while bits:
                        at = 64 * word + lowest_bit(bits)
                        bits &= bits - np.uint64(1)
                        splittable |= previous >= 0
                        weight_below, rows_below = lane(below, WEIGHT), lane(below, COUNT)
                        excess = (below - weight_below * mean) * is_target
                        squares, sizes = (
                            summed(excess * excess) * weight,
                            weight_below * (weight - weight_below),
                        )
                        if (
                            (squares > best * sizes)
                            & (rows_below >= min_leaf)
                            & (rows_below <= size - min_leaf)
                        ):
                            gain[node] = best = squares / sizes
                            feature[node], cut[node] = variable, previous
                            threshold[node] = (highs[variable, previous] + lows[variable, at]) / 2
                        below, previous = below + load(histogram, at * TERMS), at
                        store(histogram, at * TERMS, repeated(0))
        searched = nodes
        # With a limit on leaves, the best split comes first.
        parent = int(np.argmax(gain[:nodes])) if max_leaves < UNLIMITED else parent + 1
        while parent < nodes and gain[parent] <= 0:
            parent += 1
        if parent == nodes or nodes + 1 >= 2 * max_leaves:
            break
        variable, highest, middle = np.uint32(feature[parent]), cut[parent], np.uint64(first[parent])
        for i in range(first[parent], last[parent]):
            row = rows[i]
            rows[i], rows[middle] = rows[middle], row
            middle += np.uint64(bins[variable, row] <= highest)
        first[nodes], last[nodes] = first[parent], middle
        first[nodes + 1], last[nodes + 1] = middle, last[parent]
        depth[nodes] = depth[nodes + 1] = depth[parent] + 1
        falls[variable] += gain[parent]
        left[parent], gain[parent], nodes = nodes, 0, nodes + 2
    reached = np.zeros(len(counts), np.uint32)
    for node in range(nodes):
        for i in range(first[node], last[node] if left[node] < 0 else first[node]):
            reached[rows[i]] = node
    return left[:nodes].copy(), feature[:nodes].copy(), threshold[:nodes].copy(), reached, falls


@njit(cache=True)
def _means(left: np.ndarray, reached: np.ndarray, counts: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each node's mean targets, in double precision."""
    sums, weights = np.zeros((len(left), targets.shape[1])), np.zeros(len(left))
    for row in range(len(counts)):  # one that was not drawn adds nothing, wherever it goes
        weights[reached[row]] += counts[row]
        for k in range(targets.shape[1]):
            sums[reached[row], k] += counts[row] * targets[row, k]
    for node in range(len(left) - 1, -1, -1):
        child = left[node]
        if child >= 0:
            weights[node] = weights[child] + weights[child + 1]
            for k in range(targets.shape[1]):
                sums[node, k] = sums[child, k] + sums[child + 1, k]
    for node in range(len(left)):
        for k in range(targets.shape[1]):
            sums[node, k] /= weights[node]
    return sums


@njit(cache=True)
def _add_values(total: np.ndarray, rows: np.ndarray, tree: Tree, values: np.ndarray) -> None:
    reached = leaves(tree.left, tree.right, tree.feature, tree.threshold, values, rows)
    for i, row in enumerate(rows):
        for k in range(total.shape[1]):
            total[row, k] += tree.value[reached[i], k]


@njit(cache=True)
def leaves(
    left: np.ndarray,
    right: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """Rows descend side by side, a level at a time, so that none waits on a guess about its next step."""
    reached, moving = np.zeros(len(rows), np.uint32), np.empty(BLOCK, np.uint32)
    for start in range(0, len(rows) if left[0] >= 0 else 0, BLOCK):
        count = min(BLOCK, len(rows) - start)
        for i in range(count):
            moving[i] = start + i
        while count:
            still = np.uint64(0)
            for i in range(count):
                place = moving[i]
                node = reached[place]
                is_above = values[np.uint64(rows[place]), np.uint64(feature[node])] > threshold[node]
                node = np.uint32(left[node] + is_above * (right[node] - left[node]))
                reached[place], moving[still] = node, place
                still += np.uint64(left[node] >= 0)
            count = int(np.int64(still))
    return reached
