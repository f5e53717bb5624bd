"""Simulated NFHS-4: the `ingest` job against a polars script that gives the same table, each already warm.

    python benchmarks/nfhs_ingest.py [SIZE]

SIZE is a share of the real files' rows and columns. At 1, the default, 5.6 GB go to a temporary folder.
"""

import sys
import tempfile

from participants import check_same
from peers import nfhs as peer
from study import gauged, race, timed

from diastrata import pipeline
from diastrata.settings import Settings
from diastrata.sources.surveys.simulate import nfhs as simulate

CYCLE = "2015-2016"


def main(folder, size):
    # The small turn leaves Spark with its Python workers and its classes loaded.
    for turn, share in {"warm": 0.002, "timed": size}.items():
        data, output = f"{folder}/{turn}/data", f"{folder}/{turn}/output"
        simulate.write(data, share, seed=1, rounds=["nfhs4"])
        theirs = timed(peer.ingest, data, CYCLE, f"{folder}/peer.parquet")[0]
        ours, peak = gauged(bool, pipeline.execute, "ingest", Settings(data=data, output=output))
    check_same(output, f"{folder}/peer.parquet")
    print(f"ingest's peak memory, workers included: {peak:.1f} GB")
    race(f"`ingest`, simulated NFHS-4 at {size:.0%} of its size", "polars with polars-readstat", ours, theirs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch, float(sys.argv[1]) if sys.argv[1:] else 1)
