"""Full-size NFHS-4: the `ingest` job, with Spark already started, against pandas.read_stata and a merge.

Writes 5.6 GB of simulated files to a temporary folder. pandas needs about 12 GB of memory unless it reads in
chunks. With --assign, also runs `prepare`, and `subpopulations` on everyone who is eligible.
"""

import argparse
import multiprocessing
import os
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from diastrata import pipeline
from diastrata.runtime.session import session
from diastrata.settings import Settings
from diastrata.sources.nfhs import KEY
from diastrata.sources.nfhs_items import RECODES, items
from diastrata.sources.simulate import nfhs as simulate


def with_pandas(folder, chunk):
    parts = {}
    for part, recode in RECODES.items():
        names = {item.column: item.name for item in items("nfhs4", part).values()}
        path = f"{folder}/IA{recode}74FL.DTA"
        read = pd.read_stata(path, columns=list(names), convert_categoricals=False, chunksize=chunk)
        parts[part] = (pd.concat(read) if chunk else read).rename(columns=names)
    pd.concat([parts["women"], parts["men"]]).merge(parts["members"], "left", KEY)


def gigabytes(process):
    """The memory of a process and all its descendants, with shared pages counted once. Linux only."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024 / 1e9
        lists = Path(f"/proc/{process}/task").glob("*/children")
        return own + sum(gigabytes(child) for each in lists for child in each.read_text().split())
    return 0


@contextmanager
def measured(name, results):
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.5):
            peak.append(gigabytes(os.getpid()))

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    yield
    results[name] = time.perf_counter() - started
    done.set()
    print(f"{name:32}{results[name]:7.1f} s{max(peak):6.1f} GB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the size")
    parser.add_argument("--assign", action="store_true")
    options, seconds = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        simulate.write(f"{folder}/full", 0.05 if options.quick else 1, seed=1, rounds=["nfhs4"])
        simulate.write(f"{folder}/small", 0.002, seed=1, rounds=["nfhs4"])
        for name, chunk in {"pandas.read_stata": None, "pandas.read_stata, in chunks": 20_000}.items():
            with multiprocessing.get_context("fork").Pool(1) as pool, measured(name, seconds):
                pool.apply(with_pandas, (f"{folder}/full", chunk))
        baselines = dict(seconds)

        settings = Settings(
            data=f"{folder}/full", output=f"{folder}/out", subpopulations={"people": "everyone"}
        )
        session(settings)
        # A started Spark has its Python workers and its classes loaded.
        pipeline.execute("ingest", Settings(data=f"{folder}/small", output=f"{folder}/warm"))
        for job in ["ingest", *["prepare", "subpopulations"] * options.assign]:
            with measured(job, seconds):
                pipeline.execute(job, settings)
        for name, theirs in baselines.items():
            print(f"ingest is {theirs / seconds['ingest']:.1f}x as fast as {name}")


if __name__ == "__main__":
    main()
