"""The tables of `retrain`."""

from diastrata.tables.declaration import Table

DRIFT = Table(
    "drift",
    "retrain",
    "A median, correlation or subtype share in a release that is new to the champion, beside the champion's own.",
    "release string, fingerprint string, measure string, variable string, "
    "reference double, observed double, distance double, "
    "allowed double, people bigint, passed boolean",
)
GATES = Table(
    "gates",
    "retrain",
    "A condition that the latest challenger had to meet. `champion` and `challenger` are model versions.",
    "gate string, value double, allowed double, passed boolean, champion string, challenger string",
)
