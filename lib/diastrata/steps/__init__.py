"""One module for each job, whose `execute(run)` reads tables, calls methods and writes tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    summary: str
    flags: tuple[str, ...] = ()
    uses_tables: bool = True
    uses_spark: bool = True  # if not, Spark starts only when a table or an input turns out to need it
    also_depends_on: tuple[str, ...] = ()  # settings outside the job's own section that change its results


OWN_TABLE = ("input", "columns")
LABELLED = ("input", "target")

JOBS = {
    "demo": Job("simulate surveys, then run everything on them with the quick profile"),
    "run": Job("every job that the data allows, then the report", (*OWN_TABLE, "download")),
    "download": Job("fill --data with CDC's NHANES and mortality files", uses_tables=False, uses_spark=False),
    "simulate": Job(
        "fill --data with simulated files in the surveys' formats", uses_tables=False, uses_spark=False
    ),
    "ingest": Job("raw files, or a table of your own, to participants", OWN_TABLE),
    "prepare": Job("cleanse, select, impute and derive indices"),
    "cluster": Job("find and name subtypes by k-means"),
    "validate": Job("bootstrap and cross-validate classifiers of the subtypes"),
    "train": Job("compare and register models that subtype without insulin", OWN_TABLE),
    "outcomes": Job("characteristics, prevalence and survival by subtype"),
    "subpopulations": Job("groups among people described by mixed types of feature", ("input",)),
    "detect": Job("an ensemble that detects diabetes without glucose", LABELLED, also_depends_on=("target",)),
    "compare": Job("rank feature selectors and classifiers", LABELLED, also_depends_on=("target",)),
    "retrain": Job(
        "take in new data, and replace the champion model if a challenger passes",
        OWN_TABLE,
        also_depends_on=("train",),
    ),
    "rollback": Job(
        "give the champion alias back to the model that had it before", uses_tables=False, uses_spark=False
    ),
    "report": Job("write report.html", uses_spark=False),
    "score": Job(
        "subtypes for a table of your own", (*OWN_TABLE, "to", "model"), uses_tables=False, uses_spark=False
    ),
}
PIPELINE = (
    "ingest",
    "prepare",
    "cluster",
    "validate",
    "train",
    "outcomes",
    "subpopulations",
    "detect",
    "compare",
)
