#!/usr/bin/env bash
# Runs tests with each library at the lowest version that pyproject.toml allows. It needs uv.
# Arguments go to pytest. Without any, it runs a part of the suite that uses every required library.
set -euo pipefail
cd "$(dirname "$0")/.."
venv="${LOWEST_VENV:-.venv/lowest}"

uv venv --quiet --allow-existing --python "${PYTHON:-python3}" "$venv"
uv pip compile --quiet --python "$venv" --only-binary :all: --resolution lowest-direct --no-deps --upgrade \
  --extra delta pyproject.toml >"$venv/lowest.txt"
# The tools of the tests have no lower bounds. They take the newest versions that suit the pinned ones.
uv pip install --quiet --python "$venv" --constraints "$venv/lowest.txt" --editable ".[test,delta]" "moto[server]" pyroaring
grep == "$venv/lowest.txt"

[ $# -gt 0 ] || set -- \
  tests/query tests/result tests/outputs/test_files.py tests/config/test_document.py tests/test_history.py \
  tests/metrics/test_{catalog,intervals,scores}.py tests/rules/test_{judge,confidence}.py tests/report/test_page.py \
  tests/engines/test_{frames,nested_sql,delta,storage_access}.py \
  tests/engines/files/test_{exports,formats,json_types,spellings}.py \
  -k 'not (mcnemar and 1000000000000)'  # Older SciPy, which that test compares with, is inexact at this size.
PATH="$(cd "$venv/bin" && pwd):$PATH" pytest "$@"
