"""spark-submit jobs/ingest.py [options]"""

import sys

from diastrata.cli import main

main(["ingest", *sys.argv[1:]])
