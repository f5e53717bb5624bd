"""spark-submit jobs/detect.py [options]"""

import sys

from diastrata.cli import main

main(["detect", *sys.argv[1:]])
