"""Spark on 127.0.0.1 alone."""

import os
import pickle

import pyarrow as pa
from pyspark.sql import SparkSession

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
}


def start_spark(master, settings=None):
    return SparkSession.builder.master(master).config(map=SETTINGS | (settings or {})).getOrCreate()


def on_workers(spark, probe):
    """What `probe` returns in each Python worker, by process id."""

    def report(batches):
        list(batches)  # Spark drops a worker that leaves its input unread.
        yield pa.record_batch({"pid": [os.getpid()], "found": [pickle.dumps(probe())]})

    rows = spark.range(8, numPartitions=8).mapInArrow(report, "pid long, found binary").collect()
    return {row.pid: pickle.loads(row.found) for row in rows}
