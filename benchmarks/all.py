"""Run every race against a peer, and end with the table of ratios.

    python benchmarks/all.py OUTPUT PIMA.csv

OUTPUT is the folder of a default run on NHANES. It needs the `benchmarks` extra, R's caret, 16 GB of memory
for pandas' Stata reader and an idle machine.
"""

import re
import subprocess
import sys
from pathlib import Path

output, pima = sys.argv[1:]
RACES = {
    "validate": [output, "--peers"],
    "fan_out": [output],
    "clustering": [output],
    "score": [output],
    "compare": [pima],
    "embedding": [],
    "nfhs_ingest": ["--assign"],
}

ratios = []
for name, arguments in RACES.items():
    command = [sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(printed, flush=True)
    ratios += [
        f"{name:12} {line.strip()}" for line in printed.splitlines() if re.search(r"\d[x×]\b|\d×", line)
    ]
print(*ratios, sep="\n")
