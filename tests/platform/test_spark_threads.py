import threading

import batchcls
from batchcls.spark import label
from tests.platform.clusters import on_workers, start_spark


def test_a_task_with_two_cores_labels_on_two_threads(classifier, tickets):
    def demand_two_threads():
        predict, together = batchcls.Classifier.predict, threading.Barrier(2, timeout=60)

        def predict_in_pairs(*arguments, **options):
            together.wait()
            return predict(*arguments, **options)

        batchcls.Classifier.predict = predict_in_pairs

    settings = {"spark.task.cpus": "2", "spark.sql.execution.arrow.maxRecordsPerBatch": "300"}
    with start_spark("local[2]", settings) as spark:
        workers = on_workers(spark, demand_two_threads)
        labelled = label(spark.createDataFrame(tickets).coalesce(1), classifier).toArrow()
        assert on_workers(spark, lambda: None).keys() == workers.keys()
    assert labelled["prediction"] == classifier.predict(tickets["text"])["prediction"]
