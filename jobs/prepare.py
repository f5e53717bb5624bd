"""spark-submit jobs/prepare.py [options]"""

import sys

from diastrata.cli import main

main(["prepare", *sys.argv[1:]])
