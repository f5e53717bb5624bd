"""A simulated OMOP database: `ingest` against a pandas script and DuckDB, and `run` at a tenth and at full size.

    python benchmarks/omop.py [PEOPLE] [--ingest-only]

PEOPLE is 1,000,000 by default, with about 100 measurements each; that takes 1 GB in a temporary folder, and the
pandas script needs about 10 GB of memory. Each time is of a whole process, with the start of Spark, and each peer
writes its tables as Parquet. The driver is the Python process and its JVM, which here also runs the executors' tasks.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import pandas as pd
import psutil
from peers import omop as peers

DIASTRATA = (sys.executable, "-m", "diastrata")


def measured(*command):
    """Seconds, and the peak resident GB of the driver and of all processes, with Spark's Python workers."""
    started, driver, everything = time.perf_counter(), 0, 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            drivers, family = [process, *process.children()], [process, *process.children(recursive=True)]
            driver = max(driver, sum(member.memory_info().rss for member in drivers))
            everything = max(everything, sum(member.memory_info().rss for member in family))
        time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - started, driver / 1e9, everything / 1e9


def run_peer(name, database, to):
    defined = pd.read_pickle(f"{to}/definitions.pickle")
    if name == "DuckDB":
        connection = peers.with_duckdb(database, defined)
        for table in peers.RESULTS:
            connection.table(table).write_parquet(f"{to}/{name}-{table}.parquet")
    else:
        for table, rows in peers.with_pandas(database, defined).items():
            rows.to_parquet(f"{to}/{name}-{table}.parquet")


def main(people, ingest_only, scratch):
    from omop_definitions import definitions
    from pyarrow import dataset

    from diastrata.sources.surveys.simulate import omop as simulator

    def show(what, figures):
        print("| {} | {:.1f} | {:.2f} | {:.2f} |".format(what, *figures), flush=True)
        return figures[0]

    database = f"{scratch}/full/omop"
    simulator.write(f"{scratch}/full", people, seed=1)
    print(f"{people:,} people, {dataset.dataset(f'{database}/measurement').count_rows():,} measurements\n")
    print("| what | seconds | driver, GB | all processes, GB |\n|---|---|---|---|")
    ours = show(
        "`ingest`", measured(*DIASTRATA, "ingest", f"--omop={database}", f"--output={scratch}/ingested")
    )
    entered = pd.read_parquet(f"{scratch}/ingested/tables/participants", columns=["person_id"])["person_id"]
    pd.to_pickle(definitions(), f"{scratch}/definitions.pickle")
    ratios = []
    for name in ("pandas", "DuckDB"):
        theirs = show(name, measured(sys.executable, __file__, "--peer", name, database, scratch))
        found = pd.read_parquet(f"{scratch}/{name}-entered.parquet").reset_index()["person_id"]
        assert set(found) == set(entered.astype(int)), f"{name} finds another cohort"
        ratios.append(f"{name} takes {theirs / ours:.2f} times as long as `ingest`.")
    if not ingest_only:
        simulator.write(f"{scratch}/tenth", people // 10, seed=1)
        tenth, full = (
            show(
                f"`run`, {size}",
                measured(
                    *DIASTRATA, "run", f"--omop={scratch}/{size}/omop", f"--output={scratch}/{size}/output"
                ),
            )
            for size in ("tenth", "full")
        )
        ratios.append(f"`run` takes {full / tenth:.1f} times as long at full size as at a tenth.")
    print("", *ratios, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("people", nargs="?", type=int, default=1_000_000)
    parser.add_argument("--ingest-only", action="store_true")
    parser.add_argument("--peer", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        run_peer(*arguments.peer)
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(arguments.people, arguments.ingest_only, folder)
