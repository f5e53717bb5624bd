"""`ingest` against polars scripts that give the same table, each already imported and warm.

    python benchmarks/ingest.py NHANES_FOLDER [NFHS_SIZE]

NFHS-4 is simulated. Its size is a share of the real files' rows and columns: at 1, the default, 5.6 GB go to a
temporary folder. We are charged for a new output, with its MLflow store and its commits.
"""

import sys
import tempfile
from functools import partial

import polars as pl
from growth import patients
from peers import nfhs, nhanes
from polars.testing import assert_frame_equal
from study import gauged, race, table, timed

from diastrata import pipeline
from diastrata.settings import Settings
from diastrata.sources.surveys.simulate import nfhs as simulate


def check_same(output, parquet):
    """Every column that either side fills, in every row."""
    ours, theirs = (
        people.select(column for column in people if column.count()).sort("cycle", "person_id")
        for people in (pl.from_pandas(table(output, "participants")), pl.read_parquet(parquet))
    )
    assert_frame_equal(ours, theirs, check_column_order=False, rel_tol=1e-9, abs_tol=1e-9)
    print(f"Both sides give the same {ours.height:,} people in {ours.width} columns.")


def ingest_race(what, data, peer):
    for _ in ("warming", "timed"):
        with tempfile.TemporaryDirectory() as folder:
            theirs = timed(peer, f"{folder}/peer.parquet")[0]
            ours, peak = gauged(
                bool, pipeline.execute, "ingest", Settings(data=data, output=f"{folder}/ours")
            )
            check_same(f"{folder}/ours", f"{folder}/peer.parquet")
    print(f"The process peaked at {peak:.1f} GB.")
    race(f"`ingest`, {what}", "polars", ours, theirs)


def main(folder, data, size=1):
    ingest_race("NHANES", data, partial(nhanes.ingest, data))
    simulate.write(files := f"{folder}/nfhs", float(size), seed=1, rounds=["nfhs4"])
    ingest_race(
        f"simulated NFHS-4 at {float(size):.0%} of its size", files, partial(nfhs.ingest, files, "2015-2016")
    )
    patients(20).assign(diabetes=True).to_csv(few := f"{folder}/few.csv")
    for turn in ("warming", "timed"):
        floor = timed(pipeline.execute, "ingest", Settings(input=few, output=f"{folder}/{turn}"))[0]
    print(f"The job's floor, on a table of 20 people: {floor:.2f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch, *sys.argv[1:])
