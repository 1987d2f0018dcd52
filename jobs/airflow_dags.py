"""DAGs for Airflow 3.2 or later: score yesterday's partition daily, and retrain weekly.

Copy this file into the DAG folder, and set the Variables of docs/schedulers.md.
batchcls runs from its own environment, so Airflow's needs nothing installed.
"""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.providers.standard.hooks.subprocess import SubprocessHook
from airflow.sdk import DAG, BaseOperator, Context, CronDataIntervalTimetable
from airflow.sdk.exceptions import AirflowException, AirflowFailException

START = datetime(2026, 1, 1, tzinfo=UTC)
BIN = "{{ var.value.batchcls_bin }}"
EVENTS = "{{ var.value.batchcls_events }}"
SCORED = "{{ var.value.batchcls_scored }}"
LABELLED = "{{ var.value.batchcls_labelled }}"
HOLDOUT = "{{ var.value.batchcls_holdout }}"
CURRENT = "{{ var.value.batchcls_models }}/current.onnx"
CANDIDATE = "{{ var.value.batchcls_models }}/candidate"
# The interval of a triggered run comes from the clock, whatever date it was given.
DAY = (
    "{{ (data_interval_start if dag_run.run_type in ('scheduled', 'backfill')"
    " else (dag_run.logical_date or dag_run.run_after) - macros.timedelta(days=1)) | ds }}"
)

# Wrong usage and drift would only happen again. A lock (75), a signal, and a failure (1) such as a
# late partition or an unreachable store may all pass.
FINAL_EXIT_CODES = (2, 3)


class CommandOperator(BaseOperator):
    """Runs a command without a shell, so no value becomes code. Its summary is the XCom."""

    template_fields = ("command",)

    def __init__(self, *, command: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.command = command
        self._hook: SubprocessHook | None = None

    def execute(self, context: Context) -> Any:
        self._hook = SubprocessHook()
        # The hook's default is a temporary folder, which would take a relative output with it.
        code, last_line = self._hook.run_command(self.command, cwd=str(Path.home()))
        if code == 0:
            return json.loads(last_line)
        if last_line.startswith("{"):  # Drift and failed files still come with a summary.
            context["ti"].xcom_push("return_value", json.loads(last_line))
        failure = AirflowFailException if code in FINAL_EXIT_CODES else AirflowException
        raise failure(f"Exit code {code}: {last_line}")

    def on_kill(self) -> None:
        if self._hook:
            self._hook.send_sigterm()


with DAG(
    "batchcls_score",
    description="Label yesterday's partition",
    # A plain cron string would give each run an empty interval, and so today's date.
    schedule=CronDataIntervalTimetable("0 2 * * *", timezone="UTC"),
    start_date=START,
    catchup=False,
    max_active_runs=1,
    default_args={"retries": 12, "execution_timeout": timedelta(hours=6)},
) as daily:
    CommandOperator(
        task_id="score",
        command=[
            f"{BIN}/batchcls",
            "score",
            f"--model={CURRENT}",
            f"--partition=dt={DAY}",  # Leave it out to keep a whole Delta or Iceberg table in step.
            "--require-success",
            "--fail-on-drift",
            "--",
            EVENTS,
            SCORED,
        ],
    )

with DAG(
    "batchcls_retrain",
    description="Train a candidate, and promote it unless it is worse",
    schedule="0 4 * * 0",
    start_date=START,
    catchup=False,
    max_active_runs=1,  # The runs share one candidate folder.
    default_args={"retries": 2, "execution_timeout": timedelta(hours=6)},
) as weekly:
    CommandOperator(
        task_id="train",
        command=[f"{BIN}/batchcls", "train", f"--model={CANDIDATE}", "--overwrite", "--", LABELLED],
    ) >> CommandOperator(
        task_id="promote",
        command=[
            f"{BIN}/batchcls",
            "promote",
            f"--holdout={HOLDOUT}",
            f"--trained-on={LABELLED}",
            "--",
            CANDIDATE,
            CURRENT,
        ],
    )
