import hashlib
import json

import pytest
from sensor_helpers import BUS, failed_sweep, sweep, types

TODAY = "health/data/2031-04-08.json"
FULL_DAY = {
    "sleep": {"totalMinutesAsleep": 335},
    "activity": {"steps": "11200"},
    "heartRate": {"restingHeartRate": 71},
    "weight": {"weight": 150.5},
}


@pytest.fixture(autouse=True)
def enabled(home):
    home.configure(connectors={"fitbit": True})


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [
        (179, []),
        (180, [("sleep_poor", 0.4)]),
        (300, [("sleep_poor", 0.7)]),
        (360, []),
        (480, []),
        (481, [("sleep_great", 0.3)]),
    ],
)
def test_sleep(cli, home, minutes, expected):
    home.write(TODAY, json.dumps({"sleep": {"totalMinutesAsleep": minutes}}))
    assert [(event["type"], event["importance"]) for event in sweep(cli)] == expected


def test_a_file_that_grows_repeats_nothing(cli, home):
    home.write(TODAY, json.dumps({"sleep": FULL_DAY["sleep"]}))
    assert [event["id"] for event in sweep(cli)] == ["fitbit-sleep-poor-2031-04-08"]
    home.write(BUS, "")
    home.write(TODAY, json.dumps(FULL_DAY))
    home.set_clock("2031-04-09T01:00:00Z")
    assert types(sweep(cli)) == ["steps_milestone", "resting_hr_spike", "weight_logged"]


def test_carries_on_from_the_shell_version(cli, home):
    checksum = hashlib.md5(home.write(TODAY, json.dumps(FULL_DAY)).read_bytes()).hexdigest()
    home.write("memory/sensor-state/fitbit.json", json.dumps({"fitbit-2031-04-08": checksum}))
    assert sweep(cli) + sweep(cli) == []


def test_a_bad_value_is_named_and_the_others_are_read(cli, home):
    home.write(TODAY, json.dumps(FULL_DAY | {"weight": {"weight": "n/a"}}))
    result = cli("sensor-sweep")
    assert "weight.weight is not a number" in result.stderr
    assert "3 new events" in result.stdout


def test_a_broken_file_is_named_and_the_other_day_is_read(cli, home):
    home.write(TODAY, '{"sleep": ')
    home.write("health/data/2031-04-07.json", json.dumps(FULL_DAY))
    result = cli("sensor-sweep")
    assert "2031-04-08.json was skipped" in result.stderr
    assert "4 new events" in result.stdout


def test_a_missing_folder_is_an_error(cli):
    assert "set paths.health_data_dir" in failed_sweep(cli)[0]
