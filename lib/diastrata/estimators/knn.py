"""Nearest-neighbour votes on many bootstraps, from one list of each person's neighbours."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy.spatial import KDTree


def neighbour_counts(people: int) -> list[int]:
    """Ordoñez-Guillen's seven values of K, around the square root of the number of people."""
    middle = max(int(people**0.5), 4)
    return list(range(middle - 3, middle + 4))


class ResampledKnn:
    def __init__(self, points: np.ndarray, labels: np.ndarray, ks: Sequence[int]) -> None:
        # The draws among this many neighbours fall short of the largest K less than once in 10^15.
        reach = min(len(points), 2 * max(ks) + 70)
        self.neighbours = KDTree(points).query(points, reach)[1].astype(np.int32)
        self.labels, self.ks = labels, np.array(ks)

    def out_of_bag(self, counts: np.ndarray) -> np.ndarray:
        """For each K, in rising order, the predictions for the rows whose count is zero."""
        return _walk(self.neighbours, self.labels, counts, self.ks, self.labels.max() + 1)


@njit(cache=True)
def _walk(
    neighbours: np.ndarray, labels: np.ndarray, counts: np.ndarray, ks: np.ndarray, classes: int
) -> np.ndarray:
    left_out = np.flatnonzero(counts == 0)
    predicted, votes = np.zeros((len(ks), len(left_out)), np.int64), np.zeros(classes, np.int64)
    for place in range(len(left_out)):
        votes[:] = 0
        seen, k = 0, 0
        for neighbour in neighbours[left_out[place]]:
            label, copies = labels[neighbour], counts[neighbour]
            if k == 0 and 2 * (votes[label] + min(copies, ks[0] - seen)) > ks[-1]:  # a majority for every K
                for each in range(len(ks)):
                    predicted[each, place] = label
                break
            while k < len(ks) and seen + copies >= ks[k]:
                votes[label] += ks[k] - seen
                copies, seen = copies - (ks[k] - seen), ks[k]
                for other in range(1, classes):
                    if votes[other] > votes[predicted[k, place]]:
                        predicted[k, place] = other
                k += 1
            if k == len(ks):
                break
            votes[label] += copies
            seen += copies
    return predicted
