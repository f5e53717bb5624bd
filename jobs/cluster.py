"""spark-submit jobs/cluster.py [options]"""

import sys

from diastrata.cli import main

main(["cluster", *sys.argv[1:]])
