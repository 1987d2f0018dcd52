#!/usr/bin/env bash
# Installs batchcls as a user would, outside the checkout, and runs it there.
set -euo pipefail
checkout=$(pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
.venv/bin/python -m build --wheel --outdir "$scratch/dist" . > /dev/null
cp jobs/demo/*.csv "$scratch"
cd "$scratch"

install() {
    "${PYTHON:-python3}" -m venv "$1"
    "$1/bin/python" -m pip install --quiet --constraint "$checkout/constraints.txt" "$2"
}

echo "A wheel with the train extra trains, exports and scores"
install full "$(echo dist/*.whl)[train]"
full/bin/batchcls train tickets.csv --quiet
full/bin/batchcls export-onnx --precision float32 --out float.onnx
full/bin/batchcls export-onnx
full/bin/batchcls score new_tickets.csv full.parquet

echo "It resolves beside transformers, which still imports"
full/bin/python -m pip install --quiet "$(echo dist/*.whl)[train]" transformers
full/bin/python -m pip check
full/bin/python -c "from transformers import AutoTokenizer"
full/bin/batchcls score "$checkout/tests/formats/v1/rows.csv" borrowed.parquet \
    --model "$checkout/tests/formats/v1/borrowed"

echo "The base install, from a git URL, scores and says what training needs"
install base "git+file://$checkout"
base/bin/batchcls score new_tickets.csv base.parquet --model model/model.onnx
if base/bin/batchcls train tickets.csv --model other 2> refusal; then exit 1; fi
grep -F 'batchcls[train]' refusal

echo "It says which extra a table needs, and with that one alone it scores the table"
"$checkout/.venv/bin/python" - <<'END'
from pathlib import Path

from deltalake import write_deltalake
from pyarrow import csv
from pyiceberg.catalog.sql import SqlCatalog

rows, settings = csv.read_csv("tickets.csv"), {"uri": "sqlite:///lake.db", "warehouse": Path.cwd().as_uri()}
write_deltalake("events", rows)
(catalog := SqlCatalog("lake", **settings)).create_namespace("support")
catalog.create_table("support.events", rows.schema).append(rows)
END
export PYICEBERG_CATALOG__LAKE__URI=sqlite:///lake.db PYICEBERG_CATALOG__LAKE__WAREHOUSE=file://$scratch
for extra in delta iceberg; do
    if [ $extra = delta ]; then place=; else place=iceberg://lake/support.; fi
    if base/bin/batchcls score "${place}events" "${place}scored" 2> refusal; then exit 1; fi
    grep -F "batchcls[$extra]" refusal
    base/bin/python -m pip install --quiet --constraint "$checkout/constraints.txt" "$(echo dist/*.whl)[$extra]"
    base/bin/batchcls score "${place}events" "${place}scored"
done
