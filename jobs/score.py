"""spark-submit jobs/score.py [options]"""

import sys

from diastrata.cli import main

main(["score", *sys.argv[1:]])
