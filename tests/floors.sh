#!/usr/bin/env bash
# Runs tests on the oldest libraries that pyproject.toml allows for scoring, and on the oldest Spark.
set -euo pipefail
mapfile -t floors < <(.venv/bin/python - <<'END'
import re, tomllib

project = tomllib.load(open("pyproject.toml", "rb"))["project"]
for need in project["dependencies"] + project["optional-dependencies"]["spark"]:
    print(re.sub(r">=([\d.]+)", r"==\1.*", need))
END
)
"${PYTHON:-python3}" -m venv .venv-floors
.venv-floors/bin/python -m pip install --quiet "${floors[@]}" --editable ".[dev]"
PATH=$PWD/.venv-floors/bin:$PATH pytest --quiet --numprocesses 2 --dist loadfile \
    tests/formats tests/model tests/tables tests/teacher tests/text tests/training/test_family.py \
    tests/lakehouse/test_reading.py tests/scoring/test_columns.py tests/scoring/test_handout.py \
    tests/scoring/test_reruns.py tests/platform/test_spark.py
