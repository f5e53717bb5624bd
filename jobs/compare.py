"""spark-submit jobs/compare.py [options]"""

import sys

from diastrata.cli import main

main(["compare", *sys.argv[1:]])
