"""Whole commands against the same commands of version 0.2.0, on the same machine and libraries.

    python benchmarks/released.py NHANES_FOLDER [run] [score] [run_study]

Each side first runs on a small input or with few resamples, so that its kernels are compiled.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from growth import patients
from study import race, timed

RELEASED, PEER = "874aeed", "version 0.2.0"
ROOT = Path(__file__).resolve().parents[1]


def checked_out(folder):
    """The environment in which `diastrata` is the released code."""
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASED, "lib", "conf"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    (folder / "conf").rename(folder / "lib/diastrata/conf")
    return os.environ | {"PYTHONPATH": str(folder / "lib")}


def seconds(folder, environment, *arguments):
    command = [sys.executable, *arguments]
    return timed(subprocess.run, command, cwd=folder, env=environment, check=True, capture_output=True)[0]


def with_gaps(rows):
    """Patients with diabetes, a tenth of whose other values are missing besides those who did not fast."""
    table = patients(rows).assign(diabetes=True)
    optional = ["sex", "age_at_diagnosis", "glucose", "insulin", "c_peptide", "hdl", "waist"]
    table[optional] = table[optional].mask(np.random.default_rng(0).random((rows, len(optional))) < 0.1)
    return table.rename(columns={"insulin": "insulin (pmol/L)"})


def main(folder, data, races):
    sides = {
        "ours": partial(seconds, folder, os.environ),
        "theirs": partial(seconds, folder, checked_out(folder)),
    }
    with_gaps(1000).to_csv(folder / "clinic.csv")

    def both(*arguments):
        return [side("-m", "diastrata", *(a.format(name) for a in arguments)) for name, side in sides.items()]

    if "score" in races:
        with_gaps(1_000_000).to_csv(folder / "million.csv")
        both("score", "--input=clinic.csv", "--to=few-{}.csv")
        race(
            "`score`, a million rows of CSV",
            PEER,
            *both("score", "--input=million.csv", "--to=million-{}.csv"),
        )
    if {"run", "run_study"} & races:
        both("run", "--config=quick", f"--data={Path(data).resolve()}", "--output=warm-{}")
    if "run_study" in races:
        ours = sides["ours"]("-c", "import diastrata; print(diastrata.run_study('clinic.csv'))")
        theirs = sides["theirs"]("-m", "diastrata", "run", "--input=clinic.csv", "--output=clinic")
        race("`run_study`, 1,000 people", f"{PEER}'s `run --input`", ours, theirs)
    if "run" in races:
        race("`run` on NHANES", PEER, *both("run", f"--data={Path(data).resolve()}", "--output=nhanes-{}"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1], set(sys.argv[2:]) or {"run", "score", "run_study"})
