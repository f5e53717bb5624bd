#!/usr/bin/env bash
# ./spark-submit.sh JOB [--data DIR] [--output DIR] [--config NAME|FILE]... [--set key=value]... [-- spark-submit options]
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/scripts/environment.sh"
# Without -P, a folder named diastrata, such as this checkout seen from above, hides the package.
exec "$python" -P -m diastrata.submit "$root/jobs" "$@"
