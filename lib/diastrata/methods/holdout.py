"""The fixed fifth of people that no registered model is fitted on, kept to judge later challengers."""

from hashlib import sha256

import numpy as np
import pandas as pd


def held_out(people: pd.DataFrame) -> np.ndarray:
    """By a hash of survey and person, so that nobody changes side when data is added or the seed changes."""
    keys = (
        f"{survey}/{person}" for survey, person in zip(people["survey"], people["person_id"], strict=True)
    )
    return np.array([int.from_bytes(sha256(key.encode()).digest()[:8]) % 5 == 0 for key in keys], dtype=bool)
