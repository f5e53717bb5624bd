"""Real NHANES: the `ingest` job against a polars script that gives the same table, each already imported and warm.

python benchmarks/nhanes_ingest.py NHANES_FOLDER
"""

import sys
import tempfile

from participants import check_same
from peers import nhanes as peer
from study import race, timed

from diastrata import pipeline
from diastrata.settings import Settings


def main(data, folder):
    for turn in ("warm", "timed"):
        theirs = timed(peer.ingest, data, f"{folder}/peer.parquet")[0]
        ours = timed(pipeline.execute, "ingest", Settings(data=data, output=f"{folder}/{turn}"))[0]
    check_same(f"{folder}/timed", f"{folder}/peer.parquet")
    race("`ingest`, NHANES", "polars with polars-readstat", ours, theirs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
