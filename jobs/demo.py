"""spark-submit jobs/demo.py [options]"""

import sys

from diastrata.cli import main

main(["demo", *sys.argv[1:]])
