import asyncio
import csv
import io
from datetime import datetime, timedelta, timezone

from daemon.config.load import load_config
from daemon.visits.ledger import Ledger
from daemon.visits.log import VisitLog
from daemon.visits.tally import Tally
from tests.support.made import reading
from tests.support.recorded import cli

EVENING = datetime(2027, 1, 2, 22, 59, tzinfo=timezone(timedelta(hours=1)))


def log(folder, script, space="main", step_s=0):
    """A reading each second, saved now and then. The date steps by `step_s` after the tenth."""
    tally, ledger = Tally(), Ledger(folder)
    for t_s, activity in enumerate(name for name, seconds in script for _ in range(seconds)):
        tally.add(space, activity, t_s, EVENING + timedelta(seconds=t_s + step_s * (t_s > 10)))
        if t_s % 500 == 50:
            ledger.write(tally.take())
    ledger.write(tally.take())
    return ledger


def rows(text):
    return list(csv.reader(io.StringIO(text)))[1:]


def test_time_goes_to_the_hour_and_the_day_that_it_was_spent_in(tmp_path):
    script = [("Exploratory", 20), ("Idle", 10), ("Engaged", 3700), ("Active", 5), ("Idle", 1)]
    log(tmp_path / "fusionnet", script)
    assert rows(cli("visits")) == [
        ["2027-01-02", "main", "2", "3649", "3629", "0", "23:00, 22:00"],
        ["2027-01-03", "main", "0", "76", "71", "5", "00:00"],
    ]
    assert rows(cli("visits", "--each")) == [
        ["2027-01-02T22:59:00.000+01:00", "main", "20.0", "20.0", "0.0", "0.0"],
        ["2027-01-02T22:59:30.000+01:00", "main", "3705.0", "0.0", "3700.0", "5.0"],
    ]
    assert rows(cli("visits", "--space", "annex")) == []


def test_a_clock_step_changes_no_length_and_a_name_is_no_formula(tmp_path):
    ledger = log(tmp_path, [("Engaged", 30), ("Idle", 1)], '=cmd|"a",b', step_s=10**8)
    assert [row[1:3] for row in rows(ledger.visits_csv())] == [['\'=cmd|"a",b', "30.0"]]
    assert {row[1] for row in rows(ledger.days_csv())} == {'\'=cmd|"a",b'}


def test_visits_wait_in_memory_while_the_disk_fails(tmp_path, caplog):
    (folder := tmp_path / "fusionnet").touch()
    visits = VisitLog(load_config())
    for _ in range(2):
        for state in ("Active", "Idle"):
            visits.reading("main", reading(state))
        asyncio.run(visits.save())
    assert len(caplog.records) == 1
    folder.unlink()
    asyncio.run(visits.save())
    assert (sum(day.visits for day in visits.ledger.days()), visits.error) == (2, None)
