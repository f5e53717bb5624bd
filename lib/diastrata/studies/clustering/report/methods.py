"""The Methods of each labelling that was made."""

from collections.abc import Sequence

from diastrata.report import references
from diastrata.report.citations import cite
from diastrata.report.parts import listed
from diastrata.scoring.centroids import CAPS
from diastrata.scoring.uncertainty import THRESHOLD
from diastrata.scoring.variation import RETEST_CV
from diastrata.studies.clustering import words
from diastrata.studies.clustering.labelling import OUTLIER_SDS
from diastrata.studies.clustering.profiles import PROFILED_ROWS
from diastrata.studies.clustering.report.labellings import Described
from diastrata.studies.clustering.settings import Definition

MOOY = (
    "Mooy JM, et al. Intra-individual variation of glucose, specific insulin and proinsulin concentrations measured "
    "by two oral glucose tolerance tests in a general Caucasian population: the Hoorn Study. "
    "Diabetologia. 1996;39(3):298–305."
)
HORMONES = {"insulin": "insulin", "c_peptide": "C-peptide"}
SCALINGS = {"z_score": "z-scored", "min_max": "scaled to the range 0 to 1"}
SEXES = {
    "scaled_apart": "within sex",
    "pooled": "over both sexes",
    "clustered_apart": "and clustered within sex",
}
CAPPED = f"HOMA2-B capped at {CAPS['homa2_b']:.0f} and HOMA2-IR at {CAPS['homa2_ir']:.0f}"


def methods(labellings: Sequence[Described], starts: int, has_kappa: bool) -> str:
    """`starts` is the number of k-means++ starts of a labelling that does not record its own."""
    sentences = []
    for each in labellings:
        if each.spec.method == "andis":
            sentences.append(_published(each))
        elif each.spec.method == "rescaled":
            sentences.append(
                f"The {each.title} labelling applies the same centroids to this cohort's own z-scores within sex, "
                f"in people with all five variables, with HOMA2 from {HORMONES[each.spec.hormone]}."
            )
        else:
            sentences.append(_kmeans(each.title, each.spec, each.spec.starts or starts))
    clustered = [each for each in labellings if each.spec.method == "kmeans"]
    if any(each.is_named_by_trait for each in clustered):
        sentences.append(
            "A cluster was given a subtype's name only if it had that subtype's defining trait, at least half as "
            "far from the mean as in ANDIS; any other was named for its most marked trait."
        )
    if not all(each.is_named_by_trait for each in clustered):
        matched = listed([each.title for each in clustered if not each.is_named_by_trait])
        sentences.append(
            f"The clusters of {matched} were named by matching them with the centroids of Ahlqvist et "
            f"al.{cite(references.AHLQVIST)}, whatever their traits."
        )
    if has_kappa:
        sentences.append("Labellings were compared by Cohen's κ among the people in both.")
    return " ".join(sentences)


def _published(labelling: Described) -> str:
    sentences = [
        "Subtypes were assigned by the sex-specific centroids of the All New Diabetics in Scania (ANDIS) "
        f"cohort{cite(references.AHLQVIST)}, which are defined on age at diagnosis, BMI, HbA1c, and HOMA2-B and "
        f"HOMA2-IR from C-peptide{cite(references.LEVY)}. The means and SDs that scale these variables are "
        "unpublished, and were rebuilt for both sexes together from ANDIS's table of clusters."
    ]
    by_insulin, variation = labelling.profiled_hormone == "insulin", f"{RETEST_CV['hba1c']:.1%} for HbA1c"
    glucose = f"{RETEST_CV['glucose']:.0%} for glucose{cite(MOOY)}"
    if not labelling.with_homa2:
        sentences.append("Nobody had HOMA2.")
    elif by_insulin:
        sentences.append("Where C-peptide was not measured, insulin helped to predict it.")
        variation += f" and {glucose}"
    else:
        sentences.append(f"The rule was applied with {CAPPED}.")
        variation += f", {glucose} and {RETEST_CV['c_peptide']:.0%} for C-peptide"
    measured = labelling.profile.groupby("variable")["people"].sum()
    if by_insulin or measured.min() < min(labelling.sizes.sum(), PROFILED_ROWS):
        sentences.append(
            "The rule was integrated over each person's missing values, by a multivariate normal model of routine "
            "measurements that was fitted to NHANES 1999-2018."
        )
    sentences.append(
        "Probabilities allow for the day-to-day variation of blood tests, such as a coefficient of variation of "
        f"{variation}, and each person was given their likeliest subtype. They were also called undecidable if "
        f"its probability was under {THRESHOLD}, or a measured value was far outside its usual range."
    )
    return " ".join(sentences)


def _kmeans(title: str, spec: Definition, starts: int) -> str:
    variables = listed([words.variable(name) for name in spec.variables])
    if spec.uses_homa2:
        variables += f" (HOMA2 from {HORMONES[spec.hormone]})"
    text = (
        f"The {title} labelling is {'consensus k-means' if spec.consensus else 'k-means'} (k = {spec.k}, the best of "
        f"{starts:,} k-means++ starts) on {variables}, {SCALINGS[spec.scaling]} {SEXES[spec.sexes]}, "
        f"{'imputed values included' if spec.use_imputed else 'on measured values'}"
    )
    if spec.outliers == "delete":
        return f"{text}, after repeatedly deleting people beyond {OUTLIER_SDS} SD."
    return f"{text}, with {CAPPED}." if spec.outliers == "cap" and spec.uses_homa2 else f"{text}."
