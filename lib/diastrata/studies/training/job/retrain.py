"""Judge new data and a challenger against the champion, and move the alias only if every gate passes."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd

from diastrata.clinical.subtypes import RESCALED, SUBTYPES
from diastrata.errors import InputError, NotApplicable
from diastrata.report import disclosure
from diastrata.runtime import registry
from diastrata.runtime.ledger import Record
from diastrata.runtime.output import Output
from diastrata.runtime.run import Run
from diastrata.scoring.model import Loaded
from diastrata.scoring.subtype_model import SubtypeModel
from diastrata.sources.release import titles
from diastrata.stats import metrics
from diastrata.stats.resampling import Row
from diastrata.studies.clustering import words
from diastrata.studies.cohort.job.ingest import holds_simulated
from diastrata.studies.cohort.tables import COHORT
from diastrata.studies.training import analysis, drift
from diastrata.studies.training.job import lineage, train
from diastrata.studies.training.report.retrain import variables_in_words
from diastrata.studies.training.settings import Retrain, Train
from diastrata.studies.training.subtype_models import HIDDEN, Labelled, single_split
from diastrata.studies.training.tables import DRIFT, GATES
from diastrata.tables import METRICS

log = logging.getLogger(__name__)


def has_nothing_new(intended: Record, output: Output, settings: Train) -> bool:
    """Whether the champion was made by this code, with these settings, from today's tables."""
    if not (champion := registry.champion(output.settings, settings.model_name)):
        return False
    made = champion.provenance
    same_data = all(made["data"].get(table) == output.version(table) for table in ("cohort", "subtypes"))
    same_settings = all(made["settings"][key] == intended.settings[key] for key in ("seed", "train"))
    return same_data and same_settings and made["code"] == intended.code


def execute(run: Run, limits: Retrain, options: Train) -> None:
    champion = lineage.champion_to_beat(run, options)
    name, data = _labelling(run, options, champion)
    gates, version = [], None
    if champion and holds_simulated(run) and not champion.provenance["simulated"]:
        raise InputError(
            "The data is simulated, and the champion is of real people. Choose another --output."
        )
    if champion:
        shifts = pd.DataFrame(_drift(run, champion, data, limits), columns=[*DRIFT.types])
        run.write(DRIFT, shifts)
        failed = shifts[shifts["passed"].eq(False)]
        for row in failed.itertuples():
            run.note(
                f"Drift in {row.release}: the {row.measure} of {variables_in_words(row.variable)} "
                f"is {row.observed:.3g}, not {row.reference:.3g}."
            )
        gates.append(_at_most("Measures that drifted too far", len(failed), 0))
    gates.append(_at_most("Lack of a labelling with all four subtypes", int(data is None), 0))
    if data:
        kind = options.winner or (champion.provenance["kind"] if champion else options.models[0])
        challenger = analysis.fit_for_registry(kind, data, options, run.settings.seed)
        if champion:
            gates += _contest(run, name, data, champion.model, challenger, limits)
        version = train.register(
            run, options, challenger, kind, name, data, champion.version if champion else None
        )
    verdict = pd.DataFrame(gates).assign(champion=champion.version if champion else None, challenger=version)
    run.write(GATES, verdict)
    if version and verdict["passed"].all():
        run.promote(options.model_name, version)
        run.record.outcome = "promoted"
        run.note(f"Every gate passed: version {version} of {options.model_name} is the champion.")
    else:
        reasons = "; ".join(
            f"{row.gate}: {row.value:.2g}" for row in verdict[~verdict["passed"]].itertuples()
        )
        run.record.outcome = "refused"
        run.note(f"The champion is unchanged. Failed gates: {reasons}.")


def _labelling(run: Run, options: Train, champion: Loaded | None) -> tuple[str, Labelled | None]:
    """The champion's labelling while it has all four subtypes, or else the one that `train` would learn."""
    theirs = champion.provenance["labelling"] if champion else ""
    try:
        labellings = train.read_labellings(run, options)
        if theirs == RESCALED and theirs not in labellings and not options.labellings:
            labellings = train.read_labellings(run, options.model_copy(update={"labellings": (RESCALED,)}))
    except NotApplicable:
        if not champion:
            raise
        return theirs, None
    name = theirs if theirs in labellings else analysis.largest(labellings)
    if champion and name != theirs:
        run.note(
            f"The champion's labelling, {words.title(theirs)}, no longer has all four subtypes, so the "
            f"challenger learns {words.title(name)}. To accept however many people this moves, set "
            "`retrain.most_changed=1` and `retrain.least_kept=0`."
        )
    return name, labellings[name]


def _drift(run: Run, champion: Loaded, data: Labelled | None, options: Retrain) -> Iterator[Row]:
    """Each new release is judged by itself: pooled with the old ones, a small bad batch would pass."""
    known = champion.provenance
    for release, fingerprint in lineage.releases(run).items():
        if known["releases"].get(release) == fingerprint:
            continue
        whose = {"release": release, "fingerprint": fingerprint}
        survey, _, cycle = release.partition(" ")
        batch = lineage.watched(run, run.rows(COHORT).where(survey=survey, cycle=cycle))
        for row in drift.drift(known["reference"], batch, options.largest_shift, options.largest_decay):
            yield whose | dict(row)
        if data and (new := (titles(data.people) == release).to_numpy()).any():
            shares = (
                np.bincount(_likeliest(champion.model, data.rows(new)), minlength=len(SUBTYPES)) / new.sum()
            )
            for subtype, share in zip(SUBTYPES, shares, strict=True):
                values = {"reference": known["shares"][subtype], "observed": share, "people": new.sum()}
                yield whose | {"measure": "share", "variable": subtype, **values}


def _contest(
    run: Run, name: str, data: Labelled, champion: SubtypeModel, challenger: SubtypeModel, options: Retrain
) -> list[Row]:
    judged = pd.concat(
        single_split(pd.DataFrame(analysis.on_hold_out(model, data))).assign(model=role, dataset=name)
        for role, model in (("champion", champion), ("challenger", challenger))
    )
    moves = metrics.confusion(_likeliest(champion, data), _likeliest(challenger, data), len(SUBTYPES))
    transitions = pd.DataFrame(
        {
            "dataset": name,
            "features": SUBTYPES[was],
            "subgroup": SUBTYPES[now],
            "metric": "people",
            "estimate": count,
        }
        for (was, now), count in np.ndenumerate(moves)
    )
    run.write(METRICS, pd.concat([judged, transitions.assign(validation="champion_to_challenger")]))
    changed, everyone = disclosure.count(moves.sum() - moves.trace()), disclosure.count(moves.sum())
    run.note(f"{changed} of {everyone} people would change subtype.")

    hidden = judged[(judged["features"] == HIDDEN) & (judged["metric"] == "accuracy")]
    accuracy = hidden.set_index("model")["estimate"]
    kept = np.nanmin(metrics.by_class(moves)["sensitivity"])
    return [
        _at_most(
            "Accuracy lost on the hold-out",
            accuracy["champion"] - accuracy["challenger"],
            options.largest_accuracy_loss,
        ),
        _at_most("Share who change subtype", 1 - moves.trace() / moves.sum(), options.most_changed),
        _at_most("Largest share to leave one subtype", 1 - kept, 1 - options.least_kept),
    ]


def _likeliest(model: SubtypeModel, data: Labelled) -> np.ndarray:
    return model.predict_proba(data.people).argmax(axis=1)


def _at_most(gate: str, value: float, allowed: float) -> Row:
    return {"gate": gate, "value": float(value), "allowed": float(allowed), "passed": bool(value <= allowed)}
