"""What the fan-out gains from a second core, beside what two plain processes gain on the same batches.

python benchmarks/fan_out.py OUTPUT
"""

import os
import sys
import tempfile

os.environ["OMP_NUM_THREADS"] = "1"

from growth import apart
from joblib import Parallel, delayed
from study import labelled, timed

from diastrata.runtime.fan_out import fan_out
from diastrata.runtime.session import session
from diastrata.settings import Settings
from diastrata.stats.resampling import bootstrap, evaluate
from diastrata.studies.clustering.settings import Labelling
from diastrata.studies.validation import schemes


def seconds(output, cores, on_spark):
    people = labelled(output, "insulin")
    problems = [
        schemes.Problem.of("insulin", s, people, Labelling(hormone="insulin"), 5000)
        for s in ("S2", "S3", "S7")
    ]

    def spread(tasks):
        if not on_spark:
            return Parallel(cores)(delayed(task)() for task in tasks)
        with tempfile.TemporaryDirectory() as kept:
            return fan_out(session(Settings(spark={"master": f"local[{cores}]"})), tasks, kept, 16)

    def studies(times):
        return [s for p in problems for s in schemes.out_of_bag(p, bootstrap(len(p.labels), times, 0))]

    evaluate(studies(2), spread)
    return timed(evaluate, studies(1000), spread)[0]


def main(output):
    plain = {cores: seconds(output, cores, on_spark=False) for cores in (1, 2)}
    spark = {cores: apart(seconds, output, cores, True) for cores in (1, 2)}  # a JVM keeps its first master
    gains = spark[1] / spark[2], plain[1] / plain[2]
    print(
        f"second core: fan-out {gains[0]:.2f}x, processes {gains[1]:.2f}x: {gains[0] / gains[1]:.0%} of their gain"
    )


if __name__ == "__main__":
    main(sys.argv[1])
