import json
import re
import shutil
import subprocess
from datetime import date, timedelta

import pytest

import batchcls
from tests.jobs.sites import BIN, JOBS, OFFLINE, RELEASED_JOBS

DAILY, WEEKLY = "0 2 * * *", "0 4 * * 0"


@pytest.fixture(params=[JOBS, RELEASED_JOBS], ids=["current", "released"])
def jobs(request):
    return request.param


def run_as_cron(schedule, site, jobs=JOBS):
    """With /bin/sh, no terminal, and nothing inherited from this process."""
    crontab = (jobs / "crontab").read_text()
    variables = dict(re.findall(r"^(\w+)=(.*)$", crontab, re.MULTILINE))
    ours = site.paths | {"bin": BIN, "log": site.root / "log"}
    ours |= {"jobs": jobs} if jobs == RELEASED_JOBS else {}
    assert set(variables) == {name.upper() for name in ours}
    (line,) = re.findall(rf"^{re.escape(schedule)} (.*)$", crontab, re.MULTILINE)
    command = re.split(r"(?<!\\)%", line)[0].replace(r"\%", "%")
    bare = {"HOME": site.root, "LOGNAME": "batchcls", "SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}
    return subprocess.run(
        ["/bin/sh", "-c", command],
        env=bare | OFFLINE | {name.upper(): path for name, path in ours.items()},
        cwd=site.root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
        check=False,
    )


def logged(site):
    return [json.loads(line) for line in (site.root / "log").read_text().splitlines()]


def test_the_daily_line_scores_yesterday_and_mails_nothing(site, tickets, jobs):
    days = [date.today() - timedelta(ago) for ago in (2, 1, 0)]
    for day in days:
        site.land(day, tickets)
    done = run_as_cron(DAILY, site, jobs)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    either_side_of_midnight = [[str(days[1])], [str(date.today() - timedelta(1))]]
    assert site.finished_days() in either_side_of_midnight
    assert [summary["rows"] for summary in logged(site)] == [len(tickets)]


def test_the_daily_line_takes_tables(site, tickets):
    days = [date.today() - timedelta(ago) for ago in (2, 1, 0)]
    site.land_in_table(days, tickets)
    done = run_as_cron(DAILY, site)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert site.days_in_table() in [[str(days[1])], [str(date.today() - timedelta(1))]]


def test_a_missing_partition_is_one_line_to_mail(site, tickets):
    site.land("2001-01-01", tickets)
    done = run_as_cron(DAILY, site)
    assert done.returncode == 1
    assert re.fullmatch(r"Error: .*dt=\d{4}-\d\d-\d\d.*\n", done.stderr)


def test_the_weekly_line_trains_and_promotes(site, poor_model, jobs):
    shutil.copy(poor_model / "model.onnx", site.current)
    done = run_as_cron(WEEKLY, site, jobs)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    training, promotion = logged(site)
    assert promotion["promoted"]
    assert batchcls.inspect(site.current).model_id == training["model_id"]
