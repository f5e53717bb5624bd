"""The report of a default NHANES run, by matplotlib and pandas: the same figures and panels, as SVG, on all cores.

Its tables are the stored ones, pivoted and rounded. It writes no findings or Methods, does no disclosure control,
and has no numbers at risk under its curves.
"""

import base64
import io
import sys
from pathlib import Path

import matplotlib
import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from peers.stored import read

MEASURES = ["auroc", "accuracy", "kappa", "sensitivity", "specificity", "log_loss"]


def boxes(axis, rows):
    names = {"p5": "whislo", "p25": "q1", "p50": "med", "p75": "q3", "p95": "whishi", "subtype": "label"}
    axis.bxp(rows.rename(columns=names).to_dict("records"), showfliers=False, patch_artist=True)


def lines(axis, rows, x, y, by, band=False, style="-"):
    for name, own in rows.groupby(by):
        axis.plot(own[x], own[y], style, label=name)
        if band:
            axis.fill_between(own[x], own["lower"], own["upper"], alpha=0.15)
    axis.set(xlabel=x, ylabel=y)
    axis.legend(loc="lower right")


def forest(axis, rows):
    rows = rows.dropna(subset="lower").assign(name=rows["outcome"] + " " + rows["subtype"])
    for analysis in ("age_sex", "adjusted"):
        own = rows[rows["analysis"] == analysis]
        axis.hlines(own["name"], own["lower"], own["upper"])
        axis.plot(own["estimate"], own["name"], "s", label=analysis)
    for name, text in zip(own["name"], interval(own), strict=True):
        axis.text(1.02, name, text, transform=axis.get_yaxis_transform())
    axis.set_xscale("log")
    axis.legend(loc="lower right")


def heat_map(axis, cells, across, down, text=None):
    axis.imshow(cells, cmap="Blues", aspect="auto", interpolation="none")
    axis.set_xticks(range(len(across)), across, rotation=45)
    axis.set_yticks(range(len(down)), down)
    for (row, column), value in np.ndenumerate(cells) if text else ():
        axis.text(column, row, format(value, text), ha="center")


def bars(axis, names, values, vertical=False):
    (axis.bar if vertical else axis.barh)(names, values)


def flow(axis, rows):
    for row in rows.itertuples():
        text = f"{row.rule}: {row.remaining:,}"
        axis.text(0.3, 0.9 - row.Index / len(rows), text, bbox={"fill": False})
    axis.set_axis_off()


def svg(panels):
    """Each panel is a title, a function that draws it, and that function's arguments."""
    across = next(count for count in (5, 4, 3, 2, 1) if len(panels) % count == 0)
    down, file = len(panels) // across, io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "font.size": 9}):
        figure = Figure((9, 3 * down))
        for axis, (title, draw, *arguments) in zip(
            figure.subplots(down, across, squeeze=False).flat, panels, strict=True
        ):
            draw(axis, *arguments)
            axis.set_title(title)
        figure.tight_layout()
        figure.set_layout_engine(None)
        figure.savefig(file, format="svg")
    return f'<img src="data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}">'


def each(rows, by, draw, *arguments):
    return [(str(name), draw, own, *arguments) for name, own in rows.groupby(by, sort=False)]


def curves(rows, column):
    """A table's column of arrays, as rows."""
    rows = rows.dropna(subset=column).explode(column)
    return rows.assign(x=rows.groupby(level=0).cumcount(), y=rows[column].astype(float))


def figures(t):
    yield [("Participants", flow, t["cohort_flow"])]
    profiles = t["subtype_profiles"]
    for pattern in ("andis", "rescaled", "insulin", "c_peptide", r"strategy 1\.", r"strategy 2\."):
        yield each(profiles[profiles["labelling"].str.match(pattern)], ["labelling", "variable"], boxes)
    yield each(t["vote_profiles"], "variable", boxes)
    for name in ("odds_ratios", "hazard_ratios"):
        yield [(name, forest, t[name])]
    yield each(
        t["survival_curves"].query("subtype != 'all'"),
        "outcome",
        lines,
        "years",
        "incidence",
        "subtype",
        True,
    )
    trends = t["prevalence"].query("by == 'all' and cycle != 'pooled' and measure != 'share'")
    yield [
        ("Diabetes", lines, trends.query("subtype == 'all'"), "cycle", "estimate", "measure", True),
        ("Subtypes", lines, trends.query("subtype != 'all'"), "cycle", "estimate", "subtype", True),
        ("Insulin", lines, t["insulin_drift"], "cycle", "estimate", "survey", True),
    ]
    silhouettes = t["metrics"].query("metric == 'silhouette' and validation in ['observed', 'cluster_free']")
    yield each(
        silhouettes.dropna(subset="subgroup"), "dataset", lines, "subgroup", "estimate", "validation", True
    )
    for _, best in t["validation_summary"].groupby("dataset"):
        yield [
            (r.features, heat_map, r.confusion.reshape(4, 4), r.classes, r.classes, "g")
            for r in best.itertuples()
        ]
    yield each(curves(t["validation_summary"], "roc"), "dataset", lines, "x", "y", "features")
    votes = t["metrics"].query("features == 'vote' and metric.str.startswith('people')")
    yield [("Vote", bars, votes["metric"] + votes["subgroup"], votes["estimate"])]
    yield from training(dict(iter(t["train_figures"].groupby("figure"))))
    for dataset, results in t["detect_results"].groupby("dataset"):
        first = results.head(6)
        yield [
            (name, lines, curves(first, name), "x", "y", "model")
            for name in ("roc", "observed", "net_benefit")
        ]
        used = t["detect_features"][t["detect_features"]["dataset"] == dataset]
        yield [(dataset, heat_map, np.vstack(used["correlations"]), used["feature"], used["feature"])]
    folds = t["compare_folds"].query("selector != 'chosen_in_fold' and classifier != 'chosen_in_fold'")
    means = {name: folds.pivot_table(name, "selector", "classifier") for name in MEASURES}
    surfaces = [
        (name, heat_map, cells.to_numpy(), cells.columns, cells.index) for name, cells in means.items()
    ]
    yield [(*surfaces[0], ".3f")]
    yield surfaces
    yield [(name, bars, cells.columns, cells.mean()) for name, cells in means.items()]


def training(points):
    yield [("Calibration", lines, points["reliability"], "x", "y", "series")]
    for model in ("integrated", "rf15"):
        roc = points["roc"][points["roc"]["series"] == model]
        yield each(roc, ["validation", "features"], lines, "x", "y", "label")
    errors = [
        (name, bars, own["x"], own["people"], True) for name, own in points["imputed_error"].groupby("series")
    ]
    yield each(points["imputed"], "series", lines, "x", "y", "series", False, "o") + errors
    yield [(name, bars, own["label"], own["y"]) for name, own in points["importance"].groupby("series")]
    omitted = points["omission"].fillna({"label": "nothing"})
    yield each(omitted, omitted["series"].str.isupper(), lines, "label", "y", "series")
    yield each(points["proximity"], "series", lines, "x", "y", "label", False, "o")


def interval(rows):
    return [
        f"{e:.2f} ({low:.2f}–{high:.2f})" for e, low, high in rows[["estimate", "lower", "upper"]].to_numpy()
    ]


def tables(t):
    def wide(rows, index, columns):
        rows = rows.dropna(subset="lower")
        return (
            rows.assign(text=interval(rows)).fillna("").groupby([*index, columns])["text"].first().unstack()
        )

    for name in ("odds_ratios", "hazard_ratios"):
        yield wide(t[name], ["outcome", "analysis"], "subtype")
    yield (
        t["characteristics"]
        .fillna({"level": ""})
        .pivot_table("centre", ["analysis", "variable", "level"], "subtype")
    )
    yield t["pairwise_tests"].pivot_table("holm_p", "variable", ["subtype", "other"])
    yield t["prevalence"].pivot_table("estimate", ["measure", "cycle", "subgroup"], "subtype")
    yield t["labelling_estimates"].pivot_table("estimate", ["measure", "outcome", "labelling"], "subtype")
    for _, rows in t["metrics"].groupby("job"):
        overall = rows[rows["subgroup"].isna()].fillna({"features": "", "model": "", "dataset": ""})
        yield overall.pivot_table("estimate", ["dataset", "features", "model", "validation"], "metric")
    for name in ("cohort_flow", "prevalence_trends", "detect_subgroups", "compare_features", "compare_ranks"):
        yield t[name]


def main(output, folder):
    names = (
        "cohort_flow subtype_profiles vote_profiles odds_ratios hazard_ratios survival_curves prevalence "
        "prevalence_trends insulin_drift metrics validation_summary train_figures detect_results detect_features "
        "detect_subgroups compare_folds compare_features compare_ranks characteristics pairwise_tests "
        "labelling_estimates"
    )
    ratios = dict.fromkeys(["odds_ratio", "hazard_ratio"], "estimate")
    t = {name: read(output, name).rename(columns=ratios) for name in names.split()}
    drawn = Parallel(-1, pre_dispatch="all", batch_size=1, max_nbytes=None, return_as="generator")(
        map(delayed(svg), figures(t))
    )
    parts = [table.to_html(float_format="{:.3g}".format, na_rep="–") for table in tables(t)]
    Path(folder, "report.html").write_text("<meta charset='utf-8'>" + "\n".join([*parts, *drawn]))


if __name__ == "__main__":
    main(*sys.argv[1:])
