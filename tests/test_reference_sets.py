"""Sets A, B and F of NHANES, against figures that were worked out independently in pandas and scikit-learn.

The sets are unbridged and scaled over both sexes, keep insulin users, and give the undiagnosed their age.
"""

import numpy as np
import pandas as pd
import pytest
from conftest import harmonised

from diastrata.cohort.completion import with_indices
from diastrata.methods import cluster_evidence as evidence
from diastrata.methods import labelling, scheme_results, schemes
from diastrata.methods.resampling import bootstrap, draws, evaluate
from diastrata.methods.subtypes import SUBTYPES, five_columns
from diastrata.settings.loading import load
from diastrata.variables import INGESTED

PAPER = load(["paper"]).cluster.labellings
SPECS = {
    "A": PAPER["A"],
    "B": PAPER["B"],
    "F": PAPER["A"].model_copy(update={"hormone": "insulin", "requires": ()}),
}
# Shares in %, silhouette, the same on cluster-free data, and Jaccard stability.
CLUSTERS = {
    "A": ([16.9, 22.8, 16.5, 43.8], 0.215, 0.215, [0.79, 0.65, 0.65, 0.79]),
    "B": ([15.7, 28.9, 9.3, 46.0], 0.276, 0.267, [0.89, 0.75, 0.77, 0.90]),
    "F": ([14.6, 19.6, 27.7, 38.1], 0.211, 0.198, [0.94, 0.92, 0.86, 0.92]),
}
# The best model's out-of-bag accuracy in %, for S1 to S7 and the baseline.
ACCURACY = {
    "A": [98.9, 81.4, 76.6, 96.1, 80.0, 80.7, 78.5, 75.3],
    "B": [95.9, 97.3, 88.5, 95.9, 97.3, 97.4, 96.2, 96.3],
}


@pytest.fixture(scope="module")
def sets(nhanes_folder):
    """For each set, the people left after each of its rules."""
    people = harmonised(nhanes_folder, "ingest.overlap=larger").reset_index(drop=True)
    adults = people[people["age"] >= 20]
    cases = adults[adults["diagnosed"].eq(True) | (adults["hba1c"] >= 6.5) | (adults["ogtt_glucose"] >= 11.1)]
    cases = with_indices(cases.reindex(columns=list(INGESTED)), "ckd_epi")
    onset = cases["age_at_diagnosis"].fillna(cases["age"].where(~cases["diagnosed"].eq(True)))
    type_1 = "age_at_diagnosis < 30 and on_insulin == True and on_pills != True"
    rules = {
        "A": ["c_peptide.notna()", "c_peptide > 0.021"],
        "F": [
            "glucose.notna() and insulin.notna()",
            "8 <= fasting_hours < 24",
            "pregnant != True",
            f"~({type_1})",
        ],
    }
    flows = {"cohort": [people, adults, cases]}
    for name, queries in rules.items():
        flow = flows[name] = [cases.assign(age_at_diagnosis=onset.where(onset <= cases["age"]))]
        for query in queries:
            flow.append(flow[-1].query(query))
        flow.append(flow[-1].dropna(subset=labelling.needed(SPECS[name])))
        for limits in labelling.outlier_limits(flow[-1], SPECS[name]):
            flow.append(
                flow[-1].query(" and ".join(f"{low} <= {n} <= {high}" for n, (low, high) in limits.items()))
            )
    return flows | {"B": flows["A"]}


def labelled(sets, name):
    people = sets[name][-1]
    return people.assign(
        subtype=labelling.fit_rule(people, SPECS[name], labelling.Search(0, 100, 5)).label(people)
    )


def test_counts(sets):
    counts = {name: [len(people) for people in flow] for name, flow in sets.items()}
    assert counts["cohort"] == [107_622, 58_744, 9_299]
    assert counts["A"][1:] == [751, 745, 705, 687, 674]
    assert counts["F"][1:] == [4_311, 3_916, 3_904, 3_851, 3_720, 3_630, 3_598]


@pytest.mark.parametrize("name", CLUSTERS)
def test_clusters(sets, name):
    people = labelled(sets, name)
    points = labelling.scaled(people, five_columns(SPECS[name].hormone), SPECS[name])
    labels, copula = pd.Index(SUBTYPES).get_indexer(people["subtype"]), evidence.cluster_free(points)
    nothing = [copula.draw(draw.seed).values for draw in draws(5, 0)]
    search = labelling.Search(0, 20, 1)
    rows = (
        row
        for r in bootstrap(len(points), 200, 0)
        for row in evidence.jaccard_stability(points, labels, SUBTYPES, r)
    )
    found = (
        100 * np.bincount(labels) / len(labels),
        evidence.silhouettes(points, [labels])[0],
        np.mean([evidence.silhouettes(drawn, [search.clusters(drawn, False)]) for drawn in nothing]),
        pd.DataFrame(rows).groupby("subgroup")["value"].mean()[list(SUBTYPES)].to_numpy(),
    )
    for ours, theirs, margin in zip(found, CLUSTERS[name], (1, 0.005, 0.02, 0.05), strict=True):
        assert ours == pytest.approx(theirs, abs=margin)


@pytest.mark.parametrize("name", ACCURACY)
def test_classifiers(sets, name):
    """On three of A's schemes the reference is level with our SVMs, and networks (scikit-learn's too) do better."""
    people = labelled(sets, name)
    for scheme, reference in zip(schemes.SCHEMES, ACCURACY[name], strict=True):
        problem = schemes.Problem.of(name, scheme, people, SPECS[name], 5000)
        rows = evaluate(schemes.out_of_bag(problem, bootstrap(len(problem.labels), 50, 0)))
        accuracy = 100 * scheme_results.with_accuracy(problem, rows).groupby("model")["accuracy"].mean()
        assert accuracy.max() > reference - 1
        assert min(abs(best - reference) for best in (accuracy.max(), accuracy[list(schemes.SVMS)].max())) < 2
