"""spark-submit jobs/validate.py [options]"""

import sys

from diastrata.cli import main

main(["validate", *sys.argv[1:]])
