"""spark-submit jobs/simulate.py [options]"""

import sys

from diastrata.cli import main

main(["simulate", *sys.argv[1:]])
