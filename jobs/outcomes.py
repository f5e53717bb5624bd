"""spark-submit jobs/outcomes.py [options]"""

import sys

from diastrata.cli import main

main(["outcomes", *sys.argv[1:]])
