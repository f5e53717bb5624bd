"""A simulated clinic, in our variables and units."""

import numpy as np
import pandas as pd


def clinic(size, seed=0):
    random = np.random.default_rng(seed)

    def noise(spread):
        return np.exp(random.normal(0, spread, size))

    bmi, hba1c = 31 * noise(0.18), 5.2 + 2 * noise(0.6).clip(max=5)
    onset = random.normal(56, 11, size).clip(31, 85).round()
    c_peptide = 1.1 * (bmi / 31) * (hba1c / 7) ** -0.3 * noise(0.35)
    people = pd.DataFrame(
        {
            "person_id": [f"{number:05}" for number in range(size)],
            "sex": random.choice(["female", "male"], size),
            "age": onset + random.exponential(6, size).clip(max=25).round(),
            "age_at_diagnosis": onset,
            "bmi": bmi,
            "waist": 105 * (bmi / 31) ** 0.7 * noise(0.05),
            "hba1c": hba1c,
            "glucose": (1.15 * hba1c * noise(0.15)).clip(max=24),
            "c_peptide": c_peptide,
            "insulin": 80 * c_peptide**1.3 * noise(0.25),
            "hdl": 1.2 * noise(0.2),
            "triglycerides": 1.7 * c_peptide**0.3 * noise(0.4),
        }
    )
    return people.round(2)
