"""Times `Classifier.predict` from inside a process, and prints the seconds.

python -m benchmarks.predicting list|pandas|arrow|one MODEL IN
python -m benchmarks.predicting svm MODEL_DIR IN
"""

import statistics
import sys
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import batchcls
from benchmarks import rivals

SINGLE_TEXTS = 1_000


def timed(predict, texts):
    started = time.perf_counter()
    predict(texts)
    return time.perf_counter() - started


def main(door, model, source):
    texts = pq.read_table(source, columns=["text"])["text"]
    if door == "svm":
        # The rival gets its texts already normalised, outside the clock.
        predict, singles = rivals.load("svm", Path(model)), rivals.normalise(texts[:SINGLE_TEXTS])
    else:
        predict, singles = batchcls.Classifier.load(model).predict, texts[:SINGLE_TEXTS].to_pylist()
    if door in ("one", "svm"):
        return statistics.median(timed(predict, [text]) for text in singles)
    convert = {"list": pa.ChunkedArray.to_pylist, "pandas": pa.ChunkedArray.to_pandas}
    return timed(predict, convert[door](texts) if door in convert else texts)


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
