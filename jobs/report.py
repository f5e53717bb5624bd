"""spark-submit jobs/report.py [options]"""

import sys

from diastrata.cli import main

main(["report", *sys.argv[1:]])
