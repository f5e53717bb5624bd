"""What an analysis is given besides its tables and settings."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from diastrata.runtime.rows import Rows
from diastrata.stats.resampling import FanOut, serial

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Context:
    job: str
    seed: int
    fan_out: FanOut = serial
    note: Callable[[str], None] = log.info  # tells the user now, and again in `runs` and the report
    on_threads: FanOut = serial  # a fan-out for a few tasks, which would be over before a cluster had begun

    def sample(self, people: Rows, limit: int) -> pd.DataFrame:
        """At most `limit` of the people, in a seeded order that does not depend on where they are held."""
        rows = people.first_by_hash(limit + 1, self.seed)
        if len(rows) > limit:
            self.note(f"`{self.job}` was fitted on a seeded sample of {limit:,} people.")
        return rows.head(limit)
