"""Prints a scored file for a person to read."""

import sys

import pyarrow.parquet as pq

print(f"\n{'prediction':<14}{'confidence':<12}text")
for row in pq.read_table(sys.argv[1]).to_pylist():
    confidence = "" if row["confidence"] is None else f"{row['confidence']:.2f}"
    print(f"{row['prediction'] or '(null)':<14}{confidence:<12}{row['text'][:72]}")
