"""Run every race against a peer, and end with the table of ratios.

    python benchmarks/all.py NHANES_FOLDER PIMA.csv

It needs the `dev` and `benchmarks` extras, R with the packages that its scripts load, and an idle machine.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from study import HEADER


def main(data, pima, work):
    output = f"{work}/nhanes"
    subprocess.check_call([sys.executable, "-m", "diastrata", "run", "--data", data, "--output", output])
    races = {
        "validate": [output],
        "released": [data],
        "kernels": [],
        "ingest": [data],
        "jobs": [data, work],
        "compare": [pima],
        "embedding": [],
        "fan_out": [output],
    }
    rows = []
    for name, arguments in races.items():
        printed = subprocess.check_output(
            [sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments], text=True
        )
        print(printed, flush=True)
        rows += [line for line in printed.splitlines() if line.startswith("| ")]
    print(HEADER, *rows, sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(*sys.argv[1:], scratch)
