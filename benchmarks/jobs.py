"""Whole jobs against the scripts in peers/, on the same cores.

    python benchmarks/jobs.py NHANES_FOLDER WORK [JOB ...]

WORK keeps the outputs that the races start from, which are made if they are not there. Each side first runs as a
command from a cold start, and then twice in this process. The second of those is the race: libraries are imported,
kernels compiled and workers started. We are charged for the whole job, with its commits and its MLflow run; each
peer's docstring says what it leaves out.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import homogeneity_score
from study import race, table, timed

from diastrata import pipeline
from diastrata.clinical.dictionary import PERSON, VARIABLES
from diastrata.clinical.measured import without_imputed
from diastrata.settings.loading import load

HERE = Path(__file__).parent
RETRAIN = ("train.winner=xgboost", "train.labellings=[rescaled]")


def execute(job, output, assignments=(), **flags):
    return pipeline.execute(job, load((), assignments, output=str(output), **flags))


def nhanes(data, output):
    execute("run", output, data=data)


def nfhs(_data, output):
    """About as many people with diabetes as Bej et al. studied."""
    data = f"{output}-data"
    execute("simulate", output, ["simulate.surveys=[nfhs]", "simulate.nfhs_size=0.35"], data=data)
    for job in ("ingest", "prepare"):
        execute(job, output, data=data)


def new_cycle(data, output):
    """A champion that has not seen NHANES 2017-2018, and tables that have it."""
    own = f"{output}-data"
    shutil.copytree(data, own, ignore=shutil.ignore_patterns("*_[JL].*", "P_*"))
    execute("retrain", output, RETRAIN, data=own)
    shutil.copytree(data, own, ignore=shutil.ignore_patterns("*_L.*", "P_*"), dirs_exist_ok=True)
    for job in ("ingest", "prepare", "cluster"):
        execute(job, output, RETRAIN, data=own)


def limits(_start, folder):
    (folder / "limits.json").write_text(json.dumps({name: v.plausible for name, v in VARIABLES.items()}))


def as_csv(start, folder):
    """R has no reader of Delta tables here, so it is given measured values and each labelling as CSV."""
    subtypes = table(start, "subtypes").pivot(index=list(PERSON), columns="labelling", values="subtype")
    people = without_imputed(table(start, "cohort")).join(subtypes.add_prefix("by_"), on=list(PERSON))
    people.drop(columns="imputed").dropna(axis=1, how="all").to_csv(folder / "cohort.csv", index=False)
    ratios = table(start, "hazard_ratios")
    (folder / "datasets.txt").write_text(f"{ratios['datasets'].max():.0f}\n")


def champion(start, folder):
    import_module("peers.retrain").first_champion(start, folder)


def same_cohort(output, folder):
    ours = table(output, "cohort").set_index("person_id").sort_index()
    theirs = pd.read_parquet(folder / "cohort.parquet").set_index("person_id").sort_index()
    assert ours["exclusion"].isna().ne(theirs["exclusion"].isna()).mean() < 0.001
    measured = without_imputed(ours)
    for name in ("glucose", "insulin", "hba1c", "homa2_ir", "mets_vf", "egfr"):
        known = measured[name].notna().to_numpy()
        assert np.allclose(measured[name][known], theirs[name][known], 1e-4), name
        assert abs(ours[name].median() / theirs[name].median() - 1) < 0.01, name
    errors = table(output, "metrics").query("job == 'prepare' and metric == 'mean_absolute_error'")
    errors = errors.groupby(["model", "features"])["estimate"].last()
    ratio = errors / pd.read_parquet(folder / "errors.parquet").set_index(["model", "features"])["error"]
    assert abs(ratio.mean() - 1) < 0.05
    return f"the same measured values; our error of imputation is {ratio.mean():.2f} of its"


def same_estimates(output, folder):
    keys, theirs = ["outcome", "analysis", "subtype"], pd.read_csv(folder / "ratios.csv")
    ours = pd.concat(
        table(output, f"{kind}_ratios").rename(columns={f"{kind}_ratio": "ours"})
        for kind in ("odds", "hazard")
    )
    both = ours.merge(theirs[~theirs["analysis"].str.startswith("imputed")], on=keys)
    assert len(both) > 90 and np.allclose(both["ours"], both["ratio"], 1e-4)
    shares = table(output, "prevalence").query("measure == 'diagnosed' and by == 'all'")
    shares = shares.merge(pd.read_csv(folder / "prevalence.csv"), on=["measure", "cycle", "subgroup"])
    assert len(shares) > 9 and np.allclose(
        shares[["estimate", "standard_error"]], shares[["mean", "se"]], 1e-4
    )
    return f"the same {len(both)} ratios, and the same prevalence of diagnosis with its errors"


def same_page(output, folder):
    ours, theirs = (Path(place, "report.html").read_text() for place in (output, folder))
    ratios = re.findall(r"<td>(\d+\.\d\d \(\d+\.\d\d–\d+\.\d\d\))", theirs)
    assert ratios and sum(ratio in ours for ratio in ratios) > 0.9 * len(ratios)
    assert ours.count("<img") == theirs.count("<img")
    return f"{ours.count('<img')} figures each; {ours.count('<tr>'):,} rows of tables to its {theirs.count('<tr>'):,}"


def same_groups(output, folder):
    both = table(output, "subpopulations").merge(pd.read_parquet(folder / "people.parquet"), on=list(PERSON))
    nested = homogeneity_score(both["subpopulation"], both["class"])
    assert nested > 0.8
    groups = both["subpopulation"].max()
    return f"{len(both):,} people; its classes divide our {groups} groups, with homogeneity {nested:.2f}"


def same_verdict(output, folder):
    ours = table(output, "gates").groupby("gate")[["value", "passed"]].last()
    theirs = pd.read_parquet(folder / "gates.parquet").set_index("gate")
    ours = ours.loc[theirs.index]
    assert ours["passed"].equals(theirs["passed"]) and np.allclose(ours["value"], theirs["value"], atol=0.03)
    return f"the same verdict at {len(theirs)} gates"


@dataclass(frozen=True)
class Race:
    what: str
    peer: str
    start: Callable  # makes the output that both sides start from
    agree: Callable  # checks the results, and says how they compare
    give: Callable = lambda _start, _folder: None  # what else the peer finds in its folder
    assignments: tuple[str, ...] = ()


RACES = {
    "prepare": Race("NHANES", "pandas, XGBoost and scikit-learn", nhanes, same_cohort, limits),
    "outcomes": Race("NHANES", "R's survey and survival", nhanes, same_estimates, as_csv),
    "report": Race("NHANES", "matplotlib and pandas", nhanes, same_page),
    "subpopulations": Race("simulated NFHS", "umap-learn and scikit-learn", nfhs, same_groups),
    "retrain": Race("a new NHANES cycle", "XGBoost and MLflow", new_cycle, same_verdict, champion, RETRAIN),
}


def ours(job, output, cold):
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # a peer's `set_tracking_uri` sets it
    assignments = RACES[job].assignments
    if not cold:
        return timed(execute, job, output, assignments)[0]
    options = [word for assignment in assignments for word in ("--set", assignment)]
    return timed(
        subprocess.check_call, [sys.executable, "-m", "diastrata", job, "--output", output, *options]
    )[0]


def theirs(job, start, folder, cold):
    if (script := HERE / "peers" / f"{job}.R").exists():  # it prints its time after loading its libraries
        seconds, printed = timed(subprocess.check_output, ["Rscript", script, folder])
        return seconds if cold else float(printed)
    if not cold:
        return timed(import_module(f"peers.{job}").main, start, folder)[0]
    return timed(subprocess.check_call, [sys.executable, "-m", f"peers.{job}", start, folder], cwd=HERE)[0]


def main(data, work, *jobs):
    for job in jobs or RACES:
        entry, seconds = RACES[job], {}
        if not (start := Path(work, entry.start.__name__).resolve()).exists():
            entry.start(data, start)
        with tempfile.TemporaryDirectory() as scratch:
            for turn in ("cold", "warming", "warm"):
                output, folder = shutil.copytree(start, f"{scratch}/{turn}"), Path(scratch, f"{turn}-peer")
                folder.mkdir()
                entry.give(start, folder)
                seconds[turn] = ours(job, output, turn == "cold"), theirs(job, start, folder, turn == "cold")
            print(f"{job}: {entry.agree(output, folder)}")
        race(f"`{job}`, {entry.what}", entry.peer, *seconds["warm"])
        race("the same, as commands from a cold start", entry.peer, *seconds["cold"])


if __name__ == "__main__":
    main(*sys.argv[1:])
