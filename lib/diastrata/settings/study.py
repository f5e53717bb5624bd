"""Settings of the jobs from raw files to validated subtypes."""

from typing import Literal

from pydantic import Field, PositiveInt

from diastrata.settings.section import Section

Scheme = Literal["S1", "S2", "S3", "S4", "S5", "S6", "S7"]
Hormone = Literal["insulin", "c_peptide"]


class Simulate(Section):
    surveys: tuple[Literal["nhanes", "nhanes3", "ensanut", "nfhs", "visits"], ...] = (
        "nhanes",
        "nfhs",
        "visits",
    )
    """Whose files to write. `visits` is a clinic's table with repeat visits and complications, for `--input`."""
    size: float = Field(0.2, gt=0, le=10)
    """People in NHANES and ENSANUT releases, as a multiple of the real number."""
    nfhs_size: float = Field(0.02, gt=0, le=10)
    """People in NFHS releases, as a multiple of the real number."""


class Ingest(Section):
    overlap: Literal["mortality", "larger"] = "mortality"
    """Where two releases hold the same people, keep the one that links to mortality, or the larger."""
    columns: dict[str, dict[str, str]] = Field({})
    """Other raw column names, by survey or release and then by variable: `{nfhs: {thyroid: sm622x}}`."""


class Prepare(Section):
    minimum_age: int = Field(20, ge=0, le=120)
    """Younger people stay out of the cohort. NFHS has its own age limits."""
    bridge_assays: bool = True
    """Put glucose, insulin and creatinine on the latest assay's scale, with CDC's equations."""
    fasting_only: bool = True
    """Use glucose and hormones only after 8 to under 24 hours without food, where the time is recorded."""
    diagnose_by_glucose: bool = True
    """Count fasting glucose of 7.0 mmol/L or more as diabetes."""
    exclude_pregnant: bool = True
    """Exclude pregnant women."""
    exclude_type_1: bool = True
    """Exclude likely type 1: GAD positive, or diagnosed before 30, on insulin and not on pills."""
    doubt_childhood_diagnosis: bool = True
    """Treat a diagnosis before age 10 as missing in someone who is not on insulin."""
    hide_injected_insulin: bool = True
    """Treat insulin as missing in people who inject it."""
    undiagnosed_onset: Literal["age", "impute"] = "age"
    """Age at diagnosis of people who were never diagnosed: their age, or imputed."""
    imputation: Literal["boosted", "six_stages", "none"] = "boosted"
    """XGBoost on whatever is known, or Ordoñez-Guillen's six stages with the median of four regressors."""
    select_on_imputed: bool = False
    """Let an imputed HbA1c count as diabetes."""
    compare_imputation: bool = True
    """Measure each imputation method's error on masked values."""
    egfr: Literal["ckd_epi", "japanese"] = "ckd_epi"
    """The equation for eGFR."""
    fit_rows: PositiveInt = 60_000
    """Imputation is fitted on a seeded sample of at most this many adults."""


class Labelling(Section):
    hormone: Hormone
    """Whose HOMA2 is clustered."""
    requires: tuple[Hormone, ...] = ()
    """Hormones that a person must also have. Outliers are deleted on the first one's HOMA2."""
    scaling: Literal["z_score", "min_max"] = "z_score"
    """How the five variables are scaled."""
    sexes: Literal["scaled_apart", "pooled", "clustered_apart"] = "scaled_apart"
    """Scale within sex and cluster together, ignore sex, or cluster each sex on its own."""
    outliers: Literal["cap", "delete", "keep"] = "cap"
    """Cap HOMA2-B at 300 and HOMA2-IR at 10, delete people beyond 5 SD repeatedly, or do neither."""
    use_imputed: bool = False
    """Include people with an imputed value among the variables."""
    consensus: bool = False
    """Cluster by the consensus of many k-means runs, not by one."""
    force_names: bool = False
    """Name all four clusters, even one that is tiny or nearer another subtype's centroid."""


class Cluster(Section):
    labellings: dict[str, Labelling | None] = Field(
        {"insulin": Labelling(hormone="insulin"), "c_peptide": Labelling(hormone="c_peptide")}
    )
    """The labellings to make, by name; null removes one."""
    starts: PositiveInt = 100
    """k-means++ starts of each k-means."""
    consensus_runs: PositiveInt = 51
    """k-means runs that vote in a consensus."""
    stability_resamples: PositiveInt = 2000
    """Bootstraps behind Jaccard stability."""
    null_datasets: PositiveInt = 20
    """Cluster-free data sets to set beside the real one, for each k from 2 to 8."""
    strategies: bool = True
    """Compare Ordoñez-Guillen's ten strategies, agglomerative clustering and DBSCAN."""
    fit_rows: int = Field(10_000, ge=100, le=100_000)
    """Centroids are fitted on a seeded sample of at most this many people; everyone is then assigned."""


class Validate(Section):
    bootstraps: int = Field(1000, ge=2, le=100_000)
    """Bootstrap resamples of each scheme."""
    folds: int = Field(10, ge=2, le=100)
    """Folds of the cross-validation."""
    schemes: tuple[Scheme, ...] = Field(("S1", "S2", "S3", "S4", "S5", "S6", "S7"), min_length=1)
    """The sets of inputs to compare."""
    labellings: tuple[str, ...] | None = None
    """The labellings to validate; all if unset."""
    comparators: tuple[str, ...] = ("logistic", "xgboost")
    """Models from the catalogue that join each scheme's best in the cross-validation."""
    grid_search: bool = False
    """Tune the SVMs and networks once, before the bootstraps. It sees every row, so it flatters a little."""
    summary: Literal["mean", "median"] = "mean"
    """The estimate over bootstraps."""
    voters: Literal["refit", "luckiest"] = "refit"
    """The models that vote: fitted on everyone, or on the bootstrap with the best out-of-bag accuracy."""
    fit_rows: int = Field(5000, ge=100, le=8000)
    """Each scheme uses a seeded sample of at most this many people, so that its Gram matrices fit a task."""
