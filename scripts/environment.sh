# Sourced by the launchers. Checks for Java and Python, makes .venv on first use, and sets $root and $python.
# DIASTRATA_EXTRAS=s3 or azure adds the libraries for that storage.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${DIASTRATA_VENV:-$root/.venv}
python=$venv/bin/python
extras=${extras:-spark}${DIASTRATA_EXTRAS:+,$DIASTRATA_EXTRAS}
constraints=${DIASTRATA_CONSTRAINTS:-$root/constraints.txt}

fail() { echo "error: $1" >&2; exit 1; }

java_version=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1) || java_version=
[[ $java_version =~ version\ \"([0-9]+) ]] && ((BASH_REMATCH[1] >= 17)) ||
  fail "Spark needs Java 17 or later: install openjdk-17-jre-headless (apt) or openjdk@17 (brew), or set JAVA_HOME."

wanted="$root $(cat "$root/pyproject.toml" "$constraints" | cksum)"
if [[ $(cat "$venv/installed-$extras" 2>/dev/null) != "$wanted" ]]; then
  if [[ ! -x $venv/bin/pip ]]; then
    for base in ${PYTHON:-python3 python3.13 python3.12 python3.11} none; do
      "$base" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    [[ $base != none ]] || fail "Diastrata needs Python 3.11 or later: install it, or set PYTHON."
    "$base" -m venv "$venv" >/dev/null || fail "Could not create $venv. On Debian and Ubuntu, install python3-venv."
  fi
  echo "Installing into $venv (once; a few minutes)" >&2
  PYTHONWARNINGS=ignore "$python" -m pip install --quiet --constraint "$constraints" --editable "$root[$extras]" >&2
  echo "$wanted" | tee "$venv/installed-spark" >"$venv/installed-$extras"
fi
