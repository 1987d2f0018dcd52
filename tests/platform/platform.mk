# The tests on real Airflow and Spark. Spark needs Java 17 or later.

AIRFLOW_INSTALLED := .venv-airflow/.installed
SPARK_INSTALLED := $(BIN)/.spark-installed

.PHONY: test-platform
test-platform: $(AIRFLOW_INSTALLED) $(SPARK_INSTALLED) ## Test on real Airflow and Spark (needs Java)
	$(BIN)/pytest tests/platform --numprocesses 2 --dist loadfile

$(AIRFLOW_INSTALLED): tests/platform/airflow-requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(SPARK_INSTALLED): tests/platform/spark-requirements.txt $(INSTALLED)
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
