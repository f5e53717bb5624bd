"""Each job's time and memory at about 1,000 people, at the paper's size and at ten times that, on simulated files.

    python benchmarks/growth.py [SIZE ...]

A size is a multiple of the real NHANES, NHANES III and ENSANUT. Resampling is cut down by the quick
profile, since its cost does not grow with the rows; the samples for fitting keep their default sizes.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from study import table, timed

import diastrata
from diastrata import pipeline
from diastrata.runtime.session import session
from diastrata.settings.loading import load
from diastrata.sources.simulate.people import draw
from diastrata.steps import PIPELINE

RAW = ["sex", "age", "age_at_diagnosis", "bmi", "hba1c", "glucose", "insulin", "hdl", "triglycerides"]
DEFAULTS = load()
FULL_SAMPLES = [f"{job}.fit_rows={getattr(DEFAULTS, job).fit_rows}" for job in ("prepare", "detect")]


def seconds(size):
    with tempfile.TemporaryDirectory() as folder:
        chosen = [
            *FULL_SAMPLES,
            f"simulate.size={size}",
            "simulate.surveys=[nhanes,nhanes3,ensanut]",
            "skip_impossible=true",
        ]
        settings = load(["quick"], chosen, data=f"{folder}/data", output=folder)
        simulate = [sys.executable, "-m", "diastrata", "simulate", "--data", settings.data]
        subprocess.check_call([*simulate, *(f"--set={setting}" for setting in chosen)])
        times = {
            job: timed(pipeline.execute, job, settings)[0]
            for job in (*PIPELINE, "report")
            if job != "subpopulations"
        }
        return pd.Series(times, name=f"{table(folder, 'releases')['people'].sum():,} people")


def functions():
    """The two Python functions on a pandas table. Half of its people have no hormone."""
    times = {}
    for rows in (1000, 1000, 224_807, 2_248_070):  # the first is a warm-up
        random = np.random.default_rng(rows)
        people = (
            draw(100_000, random)
            .dropna(subset="planted")[RAW]
            .sample(rows, replace=True, random_state=random)
        )
        people[RAW[3:]] *= random.uniform(0.99, 1.01, (rows, len(RAW[3:])))
        times[f"{rows:,} rows"] = {
            "homa2": timed(diastrata.homa2, people["glucose"], people["insulin"])[0],
            "assign_subtypes": timed(diastrata.assign_subtypes, people)[0],
        }
    print("seconds:", pd.DataFrame(times).round(3), sep="\n")


def main(sizes):
    java = session(DEFAULTS).sparkContext._gateway.proc.pid
    seconds(sizes[0])  # imports, compilation and the JVM's warm-up
    times = pd.concat(map(seconds, sizes), axis=1)
    print(
        "seconds, with Spark already started:",
        times.assign(growth=times.iloc[:, -1] / times.iloc[:, -2]).round(1),
        sep="\n",
    )
    peak = next(
        int(line.split()[1])
        for line in Path(f"/proc/{java}/status").read_text().splitlines()
        if "VmHWM" in line
    )
    python = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"driver's peak memory: {peak / 2**20:.1f} GB in Java, {python / 2**20:.1f} GB in Python")
    functions()


if __name__ == "__main__":
    main([float(size) for size in sys.argv[1:]] or [0.005, 1, 10])
