"""Every setting, typed and checked before Spark starts."""

from pydantic import Field

from diastrata.settings.detection import Compare, Detect
from diastrata.settings.outcomes import Download, Outcomes
from diastrata.settings.platform import Spark, Tables, Tracking
from diastrata.settings.retraining import Retrain
from diastrata.settings.section import Section
from diastrata.settings.study import Cluster, Ingest, Prepare, Simulate, Validate
from diastrata.settings.subpopulations import Subpopulations
from diastrata.settings.subtyping import Score, Train


class Settings(Section):
    data: str | None = None
    """The folder of raw survey files (`--data`)."""
    output: str = "output"
    """The folder for the tables, the report and the MLflow store (`--output`)."""
    input: str | None = None
    """A table of your own (`--input`)."""
    columns: str | None = None
    """A YAML file that maps variables to its columns (`--columns`)."""
    target: str | None = None
    """Its column to predict (`--target`)."""
    to: str | None = None
    """The file that `score` writes (`--to`)."""
    model: str = "andis"
    """The model that `score` applies: `andis`, `champion` or an MLflow URI (`--model`)."""
    seed: int = Field(2018, ge=0, lt=2**31)
    """Every random choice derives from it."""
    skip_impossible: bool = False
    """Let a job that the data does not allow end quietly, as it does within `run`: for graphs of tasks."""

    spark: Spark = Spark()
    tables: Tables = Tables()
    tracking: Tracking = Tracking()
    download: Download = Download()
    simulate: Simulate = Simulate()
    ingest: Ingest = Ingest()
    prepare: Prepare = Prepare()
    cluster: Cluster = Cluster()
    # `validate` is the name of a pydantic method.
    validation: Validate = Field(Validate(), alias="validate")
    train: Train = Train()
    retrain: Retrain = Retrain()
    score: Score = Score()
    outcomes: Outcomes = Outcomes()
    subpopulations: Subpopulations = Subpopulations()
    detect: Detect = Detect()
    compare: Compare = Compare()
