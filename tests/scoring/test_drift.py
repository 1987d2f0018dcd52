import pytest

from batchcls.scoring.summary import DriftError
from tests.scoring.lakes import counts

RUSSIAN = ["посылка опаздывает, верните деньги"]


def add_mostly_russian(lake, folder):
    """No file alone is large enough to judge."""
    for index in range(40):
        lake.add(f"{folder}/{index}.parquet", texts=[*RUSSIAN * 4, "my parcel is late"])


def test_drift_warns_and_with_the_flag_withholds_the_marker(run, model, lake):
    lake.add("dt=1/a.parquet", rows=200)
    add_mostly_russian(lake, "dt=2")
    warned = run(*lake.command(model))
    assert warned.returncode == 0 and "dt=2" in warned.stderr
    assert [each["partition"] for each in warned.summary["drift"] if each["alarms"]] == ["dt=2"]
    assert lake.marked() == {"", "dt=1", "dt=2"}
    failed = run(*lake.command(model, "--fail-on-drift"))
    assert failed.returncode == 3 and failed.summary["files_skipped"] == 41
    assert lake.marked() == {"dt=1"}


def test_a_partition_of_unknown_rows_fails_without_the_flag(lake):
    lake.add("dt=1/a.parquet", texts=RUSSIAN * 500)
    for expected in [(1, 0, 0), (0, 1, 0)]:
        with pytest.raises(DriftError, match="dt=1") as caught:
            lake.score()
        assert counts(caught.value.summary) == expected
        assert len(lake.ids()) == 500 and lake.marked() == set()


def test_a_new_model_does_not_wave_through_what_the_old_one_stopped(lake, other_model):
    lake.add("dt=1/a.parquet", rows=200)
    add_mostly_russian(lake, "dt=2")
    for model in (lake.classifier, other_model):
        with pytest.raises(DriftError, match="dt=2"):
            lake.score(model=model, new_only=True, fail_on_drift=True)
        assert lake.marked() == {"dt=1"}
