"""Score a user's table. Only a large table, or one in a catalog, starts Spark."""

import logging
from collections.abc import Iterable
from math import inf
from typing import TYPE_CHECKING

from diastrata import files
from diastrata.assignment import load_model
from diastrata.clinical.settings import Rules
from diastrata.errors import InputError
from diastrata.scoring.applying import apply, apply_to_source
from diastrata.scoring.model import Loaded
from diastrata.scoring.scorer import JOINED, outputs
from diastrata.scoring.settings import Score
from diastrata.sources import locations, stored
from diastrata.sources.table import catalog, large
from diastrata.sources.table.candidates import SUFFIX
from diastrata.sources.table.layout import Layout
from diastrata.sources.table.mapping import load_mapping
from diastrata.sources.table.questions import INSPECT
from diastrata.sources.table.writing import (
    check_replaceable,
    check_room,
    format_of,
    leave_receipt,
    write_table,
)
from diastrata.studies.training.settings import Train

if TYPE_CHECKING:
    from diastrata.runtime.run import Run

log = logging.getLogger(__name__)


def execute(run: "Run", options: Score, rules: Rules, train: Train) -> None:
    settings = run.settings
    if not settings.input or not settings.to:
        raise InputError("`score` needs --input FILE and --to FILE.")
    source, target = settings.input, settings.to
    suffix = "" if locations.in_catalog(target) else format_of(target)
    if files.absolute(source) == files.absolute(target):
        raise InputError("--to is the same file as --input.")
    if not suffix:
        if settings.tables.format != "delta":
            raise InputError("A table in a catalog needs tables.format=delta.")
        catalog.check_replaceable(run.spark, target)
    loaded = load_model(settings.model, settings, train.model_name)
    only_spark = large.needs_spark(source, above=inf)
    if only_spark and suffix and suffix != ".parquet":  # it must then be small enough to collect
        _on_this_machine(run, loaded, rules, source, target)
    elif large.needs_spark(source, options.spark_above_mb * 2**20):
        if suffix and (suffix != ".parquet" or files.exists(target)):
            raise _needs_large_target(source)
        _on_spark(run, loaded, rules, source, target)
    else:
        _on_this_machine(run, loaded, rules, source, target)


def _needs_large_target(source: str) -> InputError:
    return InputError(
        f"{source} is scored on Spark, so --to must be a new folder that ends in .parquet, "
        "or table:CATALOG.SCHEMA.NAME."
    )


def _on_this_machine(run: "Run", loaded: Loaded, rules: Rules, source: str, target: str) -> None:
    columns = run.settings.columns
    if not locations.in_catalog(target):
        check_replaceable(target, "score")
    table = large.read_source(source, load_mapping(columns).get("encoding"), above=inf)
    if large.IN_SAMPLE in table.left_out:
        raise _needs_large_target(source)
    check_room(target, len(table.cells))
    scored, scorer = apply_to_source(table, loaded, columns, rules)
    own = table.cells.shape[1]
    measured = scorer.layout.measured if isinstance(scorer.layout, Layout) else scorer.layout.columns
    if locations.in_catalog(target):
        catalog.save_from_driver(run.spark, lambda path: write_table(scored, path, own, measured), target)
    else:
        write_table(scored, target, own, measured)
        leave_receipt(target)

    added = dict(zip(outputs(loaded.model), scored.columns[own:], strict=True))
    if renamed := [name for name in added.values() if name.endswith(SUFFIX)]:
        log.info("The table has columns of the same name, so these are ours: %s", ", ".join(renamed))
    log.info(
        "Wrote %s rows to %s, by model %s, version %s",
        f"{len(scored):,}",
        target,
        loaded.name,
        loaded.version,
    )
    subtypes = scored[added["subtype"]].value_counts() if "subtype" in added else {}
    reasons = scored[added["reason"]].value_counts()
    lines = {**subtypes, **{f"not scored, {reason}": count for reason, count in reasons.items()}}
    for text, count in (
        lines | {f'left out by "{rule}"': rows for rule, rows in table.left_out.items()}
    ).items():
        log.info("  %9s  %s", f"{count:,}", text)
    if reasons.sum() == len(scored):
        raise _nobody_scored(reasons.index)


def _nobody_scored(reasons: Iterable[str]) -> InputError:
    commonest = [reason for reason in reasons if reason != JOINED][:3]
    return InputError(f"Nobody could be scored: {'; '.join(commonest)}. {INSPECT}")


def _on_spark(run: "Run", loaded: Loaded, rules: Rules, source: str, target: str) -> None:
    columns = run.settings.columns
    frame, left_out = large.read_frame(run.spark, source, load_mapping(columns).get("encoding"))
    scored = apply(frame, loaded, columns, rules)
    if locations.in_catalog(target):
        catalog.save(scored, target)
    else:
        scored.write.parquet(files.for_spark(files.absolute(target)))
    for rule, rows in left_out.items():
        log.info('%s rows were left out by "%s"', f"{rows:,}", rule)
    log.info("Wrote %s, by model %s, version %s", target, loaded.name, loaded.version)
    reason = scored.columns[len(frame.columns) + list(outputs(loaded.model)).index("reason")]
    counts = stored.read(run.spark, target).groupBy(reason).count().orderBy("count").collect()
    if all(row[0] is not None for row in counts):
        raise _nobody_scored(row[0] for row in reversed(counts))
