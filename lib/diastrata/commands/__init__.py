"""The list of jobs, and those of them that belong to no study."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    summary: str
    module: str = ""  # under `diastrata`; its `execute` takes the run and then each of `sections`
    sections: tuple[str, ...] = ()  # of the settings: all that can change its results, with the seed
    flags: tuple[str, ...] = ()
    uses_tables: bool = True
    uses_spark: bool = True  # if not, it uses no cluster, and Spark only if a table or an input needs it
    fans_out: bool = True  # if so, and it uses Spark, it needs that however small its tables are
    registers: tuple[str, ...] = ()  # the sections whose `model_name` it adds versions to


OWN_TABLE = ("input", "columns")
LABELLED = (*OWN_TABLE, "target")

JOBS = {
    "demo": Job(
        "simulate surveys, then run everything on them with the quick profile", registers=("train", "detect")
    ),
    "run": Job(
        "every job that the data allows, then the report",
        flags=(*OWN_TABLE, "omop", "download"),
        registers=("train", "detect"),
    ),
    "download": Job(
        "fill --data with CDC's NHANES and mortality files",
        "commands.download",
        ("download",),
        uses_tables=False,
        uses_spark=False,
    ),
    "simulate": Job(
        "fill --data with simulated files in the surveys' formats",
        "commands.simulate",
        ("simulate",),
        uses_tables=False,
        uses_spark=False,
    ),
    "ingest": Job(
        "raw files, or a table of your own, to participants",
        "studies.cohort.job.ingest",
        ("ingest",),
        (*OWN_TABLE, "omop"),
        fans_out=False,
    ),
    "prepare": Job(
        "cleanse, select, impute and derive indices",
        "studies.cohort.job.prepare",
        ("prepare",),
        fans_out=False,
    ),
    "cluster": Job("find and name subtypes by k-means", "studies.clustering.job", ("cluster",)),
    "validate": Job(
        "bootstrap and cross-validate classifiers of the subtypes", "studies.validation.job", ("validate",)
    ),
    "train": Job(
        "compare and register models that subtype without insulin",
        "studies.training.job.train",
        ("train",),
        OWN_TABLE,
        registers=("train",),
    ),
    "outcomes": Job(
        "characteristics, prevalence and survival by subtype", "studies.outcomes.job", ("outcomes",)
    ),
    "subpopulations": Job(
        "groups among people described by mixed types of feature",
        "studies.subpopulations.job",
        ("subpopulations",),
        ("input",),
    ),
    "detect": Job(
        "an ensemble that detects diabetes without glucose",
        "studies.detection.job.detect",
        ("detect",),
        LABELLED,
        registers=("detect",),
    ),
    "compare": Job(
        "rank feature selectors and classifiers", "studies.detection.job.compare", ("compare",), LABELLED
    ),
    "evaluate": Job(
        "validate a registered detection model on a labelled table",
        "studies.detection.job.evaluate",
        ("evaluate",),
        (*LABELLED, "model"),
        uses_spark=False,
    ),
    "retrain": Job(
        "take in new data, and replace the champion model if a challenger passes",
        "studies.training.job.retrain",
        ("retrain", "train"),
        (*OWN_TABLE, "omop"),
        fans_out=False,
        registers=("train",),
    ),
    "rollback": Job(
        "give the champion alias back to the model that had it before",
        "studies.training.job.rollback",
        ("train",),
        ("model",),
        uses_spark=False,
    ),
    "status": Job(
        "what is current, stale, pending or locked, and the champions",
        "commands.status",
        ("train",),
        ("json",),
        uses_tables=False,
        uses_spark=False,
    ),
    "report": Job("write report.html", "commands.report", ("report",), uses_spark=False),
    "export": Job(
        "write the manuscript, its tables and its figures",
        "commands.export",
        ("report",),
        flags=("to", "people"),
        uses_spark=False,
    ),
    "inspect": Job(
        "say how each column of a table would be read, and draft a --columns file",
        "commands.inspect",
        flags=(*OWN_TABLE, "to"),
        uses_tables=False,
        uses_spark=False,
    ),
    "score": Job(
        "subtypes for a table of your own",
        "commands.score",
        ("score", "prepare", "train"),
        (*OWN_TABLE, "to", "model"),
        uses_tables=False,
        uses_spark=False,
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
