"""spark-submit jobs/retrain.py [options]"""

import sys

from diastrata.cli import main

main(["retrain", *sys.argv[1:]])
