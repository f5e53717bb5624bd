import numpy as np
import pandas as pd
import pytest

from diastrata.methods.survey_estimates import count_units, proportion


def sample():
    """Six strata of three units and one of a single unit; one unit has nobody from the domain."""
    i = np.arange(60)
    weight = 1.0 + i * 7 % 5
    return pd.DataFrame(
        {
            "stratum": np.minimum(i // 9, 6),
            "psu": np.where(i >= 54, 0, i % 3),
            "weight": weight,
            "total": weight * (i * i % 7) / 6,
            "in_domain": (i % 4 != 0) & ~((i < 9) & (i % 3 == 1)),
        }
    )


def test_a_domain_with_an_empty_unit_and_a_lonely_one_matches_r():
    people = sample()
    found = proportion(people[people.in_domain], count_units(people))
    # survey 4.5: svyciprop on subset(design), with survey.lonely.psu = "adjust"
    assert (found.estimate, found.standard_error, found.lower, found.upper) == pytest.approx(
        (0.3490813649, 0.0438301485, 0.2596790654, 0.4505318708), abs=1e-8
    )
    assert found.degrees_of_freedom == 11


def test_unit_totals_and_rescaled_weights_give_the_same_estimate():
    people = sample()
    totals = (people.groupby(["stratum", "psu"])[["weight", "total"]].sum() * 1e4).reset_index()
    units = count_units(people)
    assert vars(proportion(totals, units)) == pytest.approx(vars(proportion(people, units)))


def test_intervals_cover_the_truth_in_clustered_samples():
    random = np.random.default_rng(0)
    units = pd.DataFrame({"stratum": np.repeat(range(15), 2), "psu": [1, 2] * 15, "weight": 80.0})
    found = [
        proportion(units.assign(total=random.binomial(80, random.beta(4, 16, 30))), count_units(units))
        for _ in range(200)
    ]
    assert 0.91 < np.mean([one.lower < 0.2 < one.upper for one in found]) < 0.99
