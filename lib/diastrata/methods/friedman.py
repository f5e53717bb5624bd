"""Rank tests of several classifiers over several blocks (Demšar 2006; García and Herrera 2008)."""

import numpy as np
import pandas as pd
from scipy import stats


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Rows are blocks and columns classifiers; the highest score ranks 1, and ties share their ranks."""
    return scores.round(12).rank(axis=1, ascending=False).mean()


def friedman(ranks: pd.Series, blocks: int) -> dict[str, float]:
    """Friedman's chi-square, and Iman and Davenport's less conservative F, from mean ranks."""
    k = len(ranks)
    chi_square = 12 * blocks / (k * (k + 1)) * float(((ranks - (k + 1) / 2) ** 2).sum())
    disagreement = blocks * (k - 1) - chi_square
    f = (blocks - 1) * chi_square / disagreement if disagreement > 1e-9 else np.inf
    return {
        "friedman": chi_square,
        "friedman_p": float(stats.chi2.sf(chi_square, k - 1)),
        "iman_davenport": f,
        "iman_davenport_p": float(stats.f.sf(f, k - 1, (k - 1) * (blocks - 1))),
    }


def against_the_best(ranks: pd.Series, blocks: int) -> pd.DataFrame:
    """Each classifier against the best ranked, with p-values adjusted four ways; the best has none."""
    from statsmodels.stats.multitest import multipletests

    ranks = ranks.sort_values(kind="stable")
    z = (ranks.iloc[1:] - ranks.iloc[0]) / np.sqrt(len(ranks) * (len(ranks) + 1) / (6 * blocks))
    p = 2 * stats.norm.sf(z)
    # Holland and Copenhaver's procedure is the step-down form of Šidák's.
    methods = {
        "bonferroni": "bonferroni",
        "holm": "holm",
        "hochberg": "simes-hochberg",
        "holland": "holm-sidak",
    }
    with np.errstate(divide="ignore"):
        adjusted = {f"p_{name}": multipletests(p, method=method)[1] for name, method in methods.items()}
    return ranks.to_frame("mean_rank").join(pd.DataFrame({"z": z, "p": p, **adjusted}))
