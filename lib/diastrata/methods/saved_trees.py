"""A scikit-learn forest as plain numbers, which any later version of the libraries can load."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class SavedTrees:
    trees: list[dict[str, np.ndarray]]

    @classmethod
    def load(cls, saved: list[dict[str, list[Any]]]) -> "SavedTrees":
        return cls([{name: np.array(values) for name, values in tree.items()} for tree in saved])

    def predict(self, values: np.ndarray) -> np.ndarray:
        """The mean over the trees of the value of each row's leaf."""
        values = values.astype(np.float32)  # as scikit-learn does before it compares
        total = np.zeros((len(values), self.trees[0]["value"].shape[1]))
        for tree in self.trees:
            node = np.zeros(len(values), dtype=np.intp)
            while len(rows := np.flatnonzero(tree["left"][node] >= 0)):
                at = node[rows]
                goes_left = values[rows, tree["feature"][at]] <= tree["threshold"][at]
                node[rows] = np.where(goes_left, tree["left"][at], tree["right"][at])
            total += tree["value"][node]
        return total / len(self.trees)

    predict_proba = predict


def save_trees(forest: Any) -> list[dict[str, list[Any]]]:
    if isinstance(forest, SavedTrees):
        trees = forest.trees
    else:
        trees = [
            {
                "left": tree.children_left,
                "right": tree.children_right,
                "feature": tree.feature,
                "threshold": tree.threshold,
                "value": tree.value.reshape(tree.node_count, -1),
            }
            for tree in (estimator.tree_ for estimator in forest.estimators_)
        ]
    return [{name: values.tolist() for name, values in tree.items()} for tree in trees]
