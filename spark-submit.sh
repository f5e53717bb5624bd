#!/usr/bin/env bash
# ./spark-submit.sh JOB [--data DIR] [--output DIR] [--config NAME|FILE]... [--set key=value]... [-- spark-submit options]
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/scripts/environment.sh"
export PYTHONSAFEPATH=1  # else a folder named diastrata, such as this checkout seen from above, hides the package
exec "$python" -m diastrata.submit "$root/jobs" "$@"
