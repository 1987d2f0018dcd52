"""Label a Parquet file on a warm local Spark, keeping `id`, and print the job's seconds.

Usage: python spark_run.py MODEL IN OUT. OUT is a folder, and is replaced.
"""

import os
import sys
import time

from pyspark.sql import SparkSession

from batchcls.parallel import granted_cores
from batchcls.spark import label


def start_spark() -> SparkSession:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    builder = SparkSession.builder.master(f"local[{granted_cores()}]")
    return builder.config(map=settings).getOrCreate()


def timed_job(spark: SparkSession, model: str, source: str, target: str) -> float:
    """From reading the model on the driver to the committed output."""
    started = time.monotonic()
    label(spark.read.parquet(source), model, keep="id").write.parquet(target, mode="overwrite")
    return time.monotonic() - started


def main(model: str, source: str, target: str) -> None:
    with start_spark() as spark:
        timed_job(spark, model, source, target)  # Starts the workers and warms the JVM's compiler.
        seconds = timed_job(spark, model, source, target)
    print(f"{seconds:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
