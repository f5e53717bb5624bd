"""What the two races of `ingest` share: the check that a peer's table is our `participants`."""

import polars as pl
from polars.testing import assert_frame_equal

from diastrata.runtime.output import Output
from diastrata.settings import Settings


def check_same(output, parquet):
    """Every column that either side fills, in every row."""
    ours = pl.from_pandas(Output(Settings(output=str(output))).collect("participants"))
    ours, theirs = (
        people.select(column for column in people if column.count()).sort("cycle", "person_id")
        for people in (ours, pl.read_parquet(parquet))
    )
    assert_frame_equal(ours, theirs, check_column_order=False, rel_tol=1e-9, abs_tol=1e-9)
    print(f"Both sides give the same {ours.height:,} people in {ours.width} columns.")
