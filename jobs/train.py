"""spark-submit jobs/train.py [options]"""

import sys

from diastrata.cli import main

main(["train", *sys.argv[1:]])
