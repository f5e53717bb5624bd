"""Boruta (Kursa and Rudnicki, 2010): a variable matters if it outranks shuffled copies of them all."""

import numpy as np
import pandas as pd


def boruta(values: np.ndarray, labels: np.ndarray, rounds: int, seed: int, trees: int = 30) -> pd.DataFrame:
    """For each column: its `hits`, its mean `importance`, and the `decision` of a binomial test at 5%."""
    from scipy.special import bdtr
    from sklearn.ensemble import RandomForestClassifier

    random = np.random.default_rng(seed)
    count = values.shape[1]
    importances = np.empty((rounds, 2 * count))
    for turn in range(rounds):
        forest = RandomForestClassifier(
            trees, max_depth=7, max_samples=min(len(values), 1000), random_state=int(random.integers(2**31))
        )
        forest.fit(np.hstack([values, random.permuted(values, axis=0)]), labels)
        importances[turn] = forest.feature_importances_
    hits = (importances[:, :count] > importances[:, count:].max(axis=1, keepdims=True)).sum(axis=0)
    level = 0.05 / count  # Bonferroni
    verdicts = [bdtr(rounds - hits, rounds, 0.5) < level, bdtr(hits, rounds, 0.5) < level]
    return pd.DataFrame(
        {
            "hits": hits,
            "importance": importances[:, :count].mean(axis=0),
            "decision": np.select(verdicts, ["confirmed", "rejected"], "tentative"),
        }
    )
