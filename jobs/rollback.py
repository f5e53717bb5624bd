"""spark-submit jobs/rollback.py [options]"""

import sys

from diastrata.cli import main

main(["rollback", *sys.argv[1:]])
