"""`score`, `inspect` and `assign_subtypes` in each format, at one size and at ten times that.

    python benchmarks/score.py [ROWS]

ROWS is the larger size, a million by default; workbooks and wide tables have a tenth as many, or a fiftieth.

There is no peer. A short script could give HOMA2 and the nearest ANDIS centroid, but only for people with nothing
missing. The probabilities, sets and cautions are the model itself, and most of the time, so a script that gave them
would be a copy of our code. The last row is a floor, not a race: polars reads the file and writes our finished result.
"""

import logging
import subprocess
import sys
import tempfile
from functools import partial

import polars as pl
from limits import widened
from released import with_gaps
from study import gauged, timed

import diastrata
from diastrata.sources.table.writing import write_table

# How each kind of input is saved, its suffix, and by how much it has fewer rows.
INPUTS = {
    "CSV": (lambda table, path: table.to_csv(path, index=False), "csv", 1),
    "CSV with decimal commas": (
        lambda table, path: table.to_csv(path, sep=";", decimal=",", index=False),
        "csv",
        1,
    ),
    "Parquet": (lambda table, path: table.to_parquet(path), "parquet", 1),
    "Excel": (lambda table, path: write_table(table, path, table.shape[1]), "xlsx", 10),
    "CSV of 500 columns": (
        lambda table, path: widened(table, [f"protein_{n}" for n in range(486)]).to_csv(path, index=False),
        "csv",
        50,
    ),
}


def command(*arguments):
    """Seconds and peak gigabytes."""
    run = partial(
        subprocess.run, [sys.executable, "-m", "diastrata", *arguments], check=True, capture_output=True
    )
    return gauged(lambda process: arguments[-1] in process.cmdline(), run)


def row(what, rows, small, large, peak=None):
    memory = f"{peak:.1f}" if peak else ""
    print(f"| {what} | {rows:,} | {small:.1f} | {large:.1f} | {large / small:.1f}× | {memory} |", flush=True)


def main(folder, most):
    print("| what | rows | a tenth, s | all, s | growth | peak GB |\n|---|---|---|---|---|---|")
    people = with_gaps(most).reset_index()
    for name, (save, suffix, fewer) in INPUTS.items():
        scored, inspected, rows = [], [], most // fewer
        for size in (rows // 10, rows):
            save(people.head(size), path := f"{folder}/{name} {size}.{suffix}")
            scored += command("score", f"--to={folder}/scored {name} {size}.{suffix}", f"--input={path}")
            inspected += command("inspect", f"--input={path}")
        for what, (small, _, large, peak) in {
            f"`score`, {name} in and out": scored,
            f"`inspect`, {name}": inspected,
        }.items():
            row(what, rows, small, large, peak)
    logging.disable(logging.INFO)
    seconds = [timed(diastrata.assign_subtypes, people.head(size))[0] for size in (1000, most // 10, most)]
    row("`assign_subtypes`, pandas", most, *seconds[1:])

    def floor(size):
        result = pl.read_csv(f"{folder}/scored CSV {size}.csv", infer_schema_length=None)
        return (
            timed(pl.read_csv, f"{folder}/CSV {size}.csv")[0]
            + timed(result.write_csv, f"{folder}/floor.csv")[0]
        )

    row("polars reads and writes that CSV, and scores nobody", most, floor(most // 10), floor(most))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
