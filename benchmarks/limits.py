"""`score` and `inspect` at and just past each limit of docs/your-table.md, with 4 GB of memory.

    python benchmarks/limits.py [columns] [visits] [sheets] [cells] [bytes]

At a limit the command must succeed, and past it the command must stop with the message that names the limit.
`cells` and `bytes` take a few minutes each. The cap is on the data segment, as Linux counts it.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from openpyxl import Workbook
from released import with_gaps
from study import gauged

from diastrata.sources.table.cells import MAX_BYTES
from diastrata.sources.table.grid import MAX_COLUMNS
from diastrata.sources.table.identity import MAX_ROWS
from diastrata.sources.table.workbook import MAX_CELLS, MAX_SHEETS
from diastrata.sources.table.writing import EXCEL_ROWS, write_table

CAP = 4 * 2**30
# Arrow's allocator reserves addresses a gigabyte at a time, which the cap would count though they are unused.
ENVIRONMENT = os.environ | {"MIMALLOC_ARENA_RESERVE": "64MiB"}


def attempt(what, path, job, to=None, refusal=None):
    target = [f"--to={tempfile.mkdtemp(dir=path.parent)}/scored.{to}"] if to else []
    command, ended = [sys.executable, "-m", "diastrata", job, f"--input={path}", *target], []

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    def run():
        ended.append(subprocess.run(command, env=ENVIRONMENT, preexec_fn=cap, capture_output=True, text=True))

    seconds, peak = gauged(lambda process: path.name in " ".join(process.cmdline()), run)
    status, said = ended[0].returncode, ended[0].stderr
    assert (status == 1 and refusal in said) if refusal else status == 0, f"{what}: {said[-1000:]}"
    result = "refused" if refusal else "done"
    print(
        f"| {what} | `{job}`{f' to .{to}' if to else ''} | {result} | {seconds:.1f} | {peak:.1f} |",
        flush=True,
    )


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def widened(people, names):
    values = np.random.default_rng(0).normal(7.5, 0.8, (len(people), len(names))).round(2)
    return people.join(pd.DataFrame(values, people.index, names))


def columns(folder):
    people = with_gaps(500).reset_index()
    table = widened(people, [f"protein_{n}" for n in range(MAX_COLUMNS - people.shape[1])])
    at, past = saved(table, folder / "at.csv"), saved(table.assign(more=1), folder / "past.csv")
    attempt(f"{MAX_COLUMNS:,} columns of 500 rows", at, "score", "csv")
    attempt(f"{MAX_COLUMNS:,} columns of 500 rows", at, "inspect")
    attempt("one more column", past, "score", "csv", f"at most {MAX_COLUMNS:,}")


def visits(folder):
    def of_one_person(count):
        days = pd.date_range("1990-01-01", periods=count)
        return pd.DataFrame({"ID": 1, "Visit date": days, "DOB": "1950-01-01", "BMI": 30, "HbA1c (%)": 7.5})

    attempt(
        f"{MAX_ROWS:,} visits of one person", saved(of_one_person(MAX_ROWS), folder / "at.csv"), "inspect"
    )
    past = saved(of_one_person(MAX_ROWS + 1), folder / "past.csv")
    attempt("one more visit", past, "inspect", refusal="the most that one person may have")
    beside = widened(with_gaps(500), [f"HbA1c at {month}M" for month in range(1, 1000)])
    attempt("1,000 visits side by side, of 500 people", saved(beside, folder / "beside.csv"), "inspect")


def sheets(folder):
    book, path = Workbook(), folder / "book.xlsx"
    for row in [("Age", "BMI", "HbA1c (%)"), *[(60, 30, 7.5)] * 3]:
        book.active.append(row)
    for _ in range(MAX_SHEETS - 1):
        book.create_sheet().append(["Notes"])
    book.save(path)
    attempt(f"{MAX_SHEETS} sheets", path, "score", "csv")
    book.create_sheet()
    book.save(path)
    attempt("one more sheet", path, "score", "csv", "Name the one to read")
    attempt("one more sheet, with one named", folder / "book.xlsx#Sheet", "score", "csv")
    for cell in ("CQ1048576", "XFD1048576"):
        book.active[cell] = "x"
        book.save(path)
        attempt(f"a stray cell at {cell}", folder / "book.xlsx#Sheet", "score", "csv", "stray cell")


def cells(folder):
    width = 32
    people = with_gaps(MAX_CELLS // width - 1).reset_index()
    table = widened(people, [f"protein_{n}" for n in range(width - people.shape[1])])
    write_table(table, str(at := folder / "at.xlsx"), width)
    attempt(f"a sheet of {MAX_CELLS:,} cells", at, "score", "csv")
    write_table(table.assign(more=1), str(past := folder / "past.xlsx"), width + 1)
    attempt("one more column in it", past, "score", "csv", f"over {MAX_CELLS:,} cells")
    rows = saved(with_gaps(EXCEL_ROWS + 1), folder / "rows.csv")
    attempt("one more row than a sheet holds", rows, "score", "xlsx", "An Excel sheet holds")


def file_bytes(folder):
    header, rows = with_gaps(100_000).to_csv(index=False).encode().split(b"\n", 1)
    with (path := folder / "large.csv").open("wb") as file:
        file.writelines([header + b"\n", *[rows] * (copies := (MAX_BYTES - len(header) - 1) // len(rows))])
    attempt(f"a CSV file of 1 GB, {copies * 100_000:,} rows", path, "score", "csv")
    with path.open("ab") as file:
        file.write(rows)
    attempt("100,000 more rows", path, "score", "csv", "the most that is read on one machine")


LIMITS = {"columns": columns, "visits": visits, "sheets": sheets, "cells": cells, "bytes": file_bytes}

if __name__ == "__main__":
    print("| input | job | result | seconds | peak GB |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or LIMITS:
        with tempfile.TemporaryDirectory() as scratch:
            LIMITS[name](Path(scratch))
