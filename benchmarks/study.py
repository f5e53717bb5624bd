"""What several benchmarks share: a finished run's labelled people, and a stopwatch."""

import time

from deltalake import DeltaTable

from diastrata.methods.measured import without_imputed


def table(output, name):
    return DeltaTable(f"{output}/tables/{name}").to_pyarrow_table().to_pandas()


def labelled(output, labelling):
    subtypes = table(output, "subtypes")
    people = table(output, "cohort").merge(subtypes[subtypes["labelling"] == labelling])
    return without_imputed(people.sort_values(["cycle", "person_id"], ignore_index=True))


def timed(function, *arguments):
    """Seconds on the clock, and the result."""
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result
