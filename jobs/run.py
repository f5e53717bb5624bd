"""spark-submit jobs/run.py [options]"""

import sys

from diastrata.cli import main

main(["run", *sys.argv[1:]])
