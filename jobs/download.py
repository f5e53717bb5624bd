"""spark-submit jobs/download.py [options]"""

import sys

from diastrata.cli import main

main(["download", *sys.argv[1:]])
