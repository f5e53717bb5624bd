"""spark-submit jobs/subpopulations.py [options]"""

import sys

from diastrata.cli import main

main(["subpopulations", *sys.argv[1:]])
