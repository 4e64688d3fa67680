"""`firenose monitor --mqtt`, against a real Mosquitto."""

import base64
import csv
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.links.lorawan.payload import as_ended
from host.data.reader import read_recording
from host.errors import FirenoseError
from host.monitor.archive import Archive
from host.monitor.roster import Roster
from host.monitor.roster_table import draw
from tests.device.links.desk import PASSWORD, Run, make_certificate, smoke, until
from tests.system.desk import air

ALARM = bytes.fromhex("120cfa04d207d0964b0e74")
QUIET = bytes.fromhex("1000020014019014470fa0")


def report(name, state="normal", **more):
    return json.dumps({"name": name, "state": state, "period_s": 300, "score": 0.1} | more).encode()


def things_stack(name, payload, port=1):
    uplink = {"f_port": port, "frm_payload": base64.b64encode(payload).decode()}
    uplink["rx_metadata"] = [{"rssi": -110, "snr": -3.5}, {"rssi": -97, "snr": 6.25}, {}]
    message = {"end_device_ids": {"device_id": name}, "uplink_message": uplink}
    return f"v3/bush@ttn/devices/{name}/up", json.dumps(message).encode()


def chirpstack(name, payload):
    message = {"deviceInfo": {"deviceName": name}, "fPort": 1, "data": base64.b64encode(payload).decode()}
    message["rxInfo"] = [{"rssi": -120}]
    return "application/1f0c/device/70b3d57ed0000001/event/up", json.dumps(message).encode()


@contextmanager
def monitor(*options, **variables):
    command = [sys.executable, "-m", "host", "monitor", "--mqtt", *map(str, options)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=os.environ | variables, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def tables(process):
    rows = []
    for line in process.stdout:
        if line.strip():
            rows.append(line.rstrip())
        else:
            yield rows
            rows = []


def test_a_thousand_nodes_in_one_table_with_alarms_first(broker):
    nodes = broker.start().subscribe("unused")

    def round_of_reports(alarming):
        for number in range(1000):
            message = report(f"node {number}", "alarm" if number == alarming else "normal")
            nodes.client.publish(f"firenose/{number}/state", message, retain=True)
        nodes.publish("unused", "flushed")

    for number in range(1000):
        nodes.client.publish(f"firenose/{number}/availability", "online", retain=True)
    round_of_reports(alarming=None)
    with monitor(broker.url) as process:
        shown = tables(process)
        next(rows for rows in shown if len(rows) == 1002 and "unknown" not in "".join(rows))
        for alarming in range(990, 1000):
            round_of_reports(alarming)
        nodes.publish("firenose/500/availability", "offline")
        nodes.publish(*things_stack("ridge", ALARM))
        nodes.publish(*chirpstack("gully", QUIET))
        rows = next(rows for rows in shown if rows[0].startswith("1,002 nodes"))
    assert rows[0] == "1,002 nodes: 2 in alarm, 0 in warning, 1 silent"
    assert [row.split()[:3] for row in rows[2:5]] == [
        ["node", "999", "ALARM"],
        ["ridge", "ALARM", "lorawan"],
        ["node", "500", "SILENT"],
    ]
    assert all("alarm" in row and "ago" in row for row in rows[5:14])  # none of the brief alarms was lost


def test_a_virtual_board_is_seen_over_tls_and_its_death_in_an_alarm_stays_on_show(broker, tmp_path):
    ca = make_certificate(tmp_path, "ca", key="ec")
    broker.start(False, PASSWORD, make_certificate(tmp_path, "localhost", ca, "ec"))
    url = f"mqtts://node@localhost:{broker.tls_port}"
    with monitor(url, "--ca-file", ca, "--json", FIRENOSE_MQTT_PASSWORD=PASSWORD) as process:
        assert process.stderr.readline() == "Listening.\n"
        Run(smoke(20, 10), broker.settings(username="node", password=PASSWORD))
        last = next(news for news in map(json.loads, process.stdout) if news["silent"] and "pm2_5" in news)
    assert (last["node"], last["link"], last["state"]) == ("hall", "mqtt", "alarm")
    assert last["pm2_5"] > 1000


def test_it_outlives_the_broker(broker):
    broker.start()
    with monitor(broker.url) as process:
        shown = tables(process)
        next(shown)
        broker.kill()
        assert next(shown)[0].startswith("NO BROKER")
        broker.start().subscribe("unused").publish("firenose/a/state", report("a", "alarm"), retain=True)
        assert any(rows[0].startswith("1 node") and "ALARM" in rows[2] for rows in shown)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mqtt://node:hunter2@127.0.0.1:{port}", "Not authorized"),
        ("mqtts://node:hunter2@localhost:{tls_port}", "--ca-file"),
        ("mqtt://node:hunter2/x@127.0.0.1:{port}", "cannot read"),
        ("http://node:hunter2@127.0.0.1:{port}", "cannot read"),
    ],
)
def test_a_failure_is_one_line_without_the_password(broker, tmp_path, firenose, url, cause):
    broker.start(False, PASSWORD, make_certificate(tmp_path, "localhost", key="ec"))
    done = firenose("monitor", "--mqtt", url.format(**vars(broker)))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
    assert "hunter2" not in done.stderr


def test_a_node_is_silent_after_two_of_its_own_periods():
    roster = Roster()
    roster.hear("firenose/a/state", report("a", period_s=10), 0)
    roster.hear(*things_stack("b", QUIET), 0)
    fallen = [[node.id for node in roster.fallen_silent(now)] for now in (29, 31, 3700, 3800)]
    assert fallen == [[], ["a"], [], ["b"]]
    assert not roster.hear(*things_stack("b", QUIET), 4000).is_silent


def test_an_alarm_that_has_ended_is_noted_and_other_devices_are_not_shown():
    roster = Roster()
    for message in (
        things_stack("a", as_ended(ALARM)),
        things_stack("b", ALARM, port=2),
        things_stack("c", b"\x12"),
    ):
        roster.hear(*message, 0)
    headline, _, row = draw(roster.ranked(), 600, True).plain.splitlines()
    assert "0 in alarm" in headline
    assert "alarm 10m ago" in row


@pytest.mark.parametrize(
    ("channels", "shown"),
    [
        ({"tvoc_ppb": 120, "gas_ohm": 95_000}, "120 ppb"),
        ({"tvoc_ppb": None, "voc_ticks": 29_500, "gas_ohm": 95_000}, "29500 ticks"),
        ({"tvoc_ppb": None, "voc_ticks": "many", "gas_ohm": 95_000}, "95 kΩ"),
    ],
)
def test_the_table_shows_whichever_gas_reading_a_node_has(channels, shown):
    roster = Roster()
    roster.hear("firenose/a/state", json.dumps(json.loads(report("a")) | channels).encode(), 0)
    _, header, row = draw(roster.ranked(), 1, True).plain.splitlines()
    assert row[: header.index("gas") + 3].endswith(shown)


JSON = st.recursive(st.none() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=3)
FIELDS = st.sampled_from(
    ["name", "state", "period_s", "faults", "score", "event_class", "last_alarm_age_s", "gas_ohm", "x"]
)


@given(st.dictionaries(FIELDS, JSON, max_size=2), st.binary(max_size=20))
def test_no_message_breaks_the_table_or_steers_the_terminal(changes, junk):
    roster = Roster()
    roster.hear("firenose/a/state", json.dumps(json.loads(report("\x1b[2J[bold]\n")) | changes).encode(), 0)
    for topic in "firenose/b/state", "firenose/b/availability", "v3/x/devices/c/up":
        roster.hear(topic, junk, 0)
    roster.hear(*things_stack("d", junk), 0)
    lines = draw(roster.ranked(), 1, True).plain.split("\n")
    assert len(lines) == len(roster.nodes) + 2
    assert all(line.isprintable() for line in lines)
    json.dumps([node.as_json() for node in roster.ranked()], allow_nan=False)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def test_each_node_gets_a_dated_recording_that_the_reader_takes(broker, tmp_path):
    others, folder = broker.start().subscribe("unused"), tmp_path / "house"
    others.publish("firenose/old/state", report("old"), retain=True)
    with monitor(broker.url, "--record", folder, "--json") as process:
        process.stdout.readline()
        began_s = time.time()
        for message in things_stack("ridge", QUIET), chirpstack("gully", QUIET), things_stack("ridge", ALARM):
            others.publish(*message)
        Run(air(100), broker.settings())
        until(lambda: len(rows(folder / "hall.csv")) >= 10)
    names = ["70b3d57ed0000001.lorawan.csv", "hall.csv", "ridge.lorawan.csv"]
    assert sorted(path.name for path in folder.iterdir()) == names
    gully, hall, ridge = (rows(folder / name) for name in names)
    assert datetime.fromisoformat(hall[0]["timestamp"]).timestamp() == pytest.approx(began_s, abs=60)
    assert [(row["rssi_dbm"], row["snr_db"]) for row in (gully[0], ridge[0])] == [
        ("-120", "0"),
        ("-97", "6.25"),
    ]
    assert [row["node_state"] for row in ridge] == ["normal", "alarm"]

    recording = read_recording([folder / "hall.csv"])
    assert recording.time_s[-1] - recording.time_s[0] == pytest.approx(90, abs=10)
    assert recording.channels["temperature_c"][-1] == pytest.approx(
        air(100).channels["temperature_c"][-1], abs=1
    )
    assert read_recording([folder / "ridge.lorawan.csv"]).channels["tvoc_ppb"].tolist() == [20, 1234]


def record(archive, now_s, node="a", **fields):
    heard = Roster().hear(f"firenose/{node}/state", report("a", **fields), 0)
    if heard:
        archive.add(heard, heard.report, now_s)


def test_a_late_report_keeps_its_date_and_a_later_run_adds_to_the_file(tmp_path):
    archive = Archive(tmp_path)
    for now_s, time_s, age_s in (1000, 10, 0), (1100, 50, 60), (1101, 50, 61), (1101, 111, 0), (1200, 3, 0):
        record(archive, now_s, time_s=time_s, age_s=age_s)
    record(Archive(tmp_path), 5000, time_s=3803)
    dates = [datetime.fromisoformat(row["timestamp"]).timestamp() for row in rows(tmp_path / "a.csv")]
    assert dates == [1000, 1040, 1101, 1200, 5000]


def test_a_file_of_the_users_own_is_left_alone(tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(FirenoseError, match="move it away"):
        record(Archive(tmp_path), 1000)
    assert (tmp_path / "a.csv").read_text() == "mine"


@given(
    node=st.text(max_size=150).filter(lambda node: "/" not in node) | st.just(".."),
    fields=st.dictionaries(
        st.sampled_from(["time_s", "age_s", "pm1_0", "raw_h2", "label"]), JSON, max_size=2
    ),
)
def test_no_message_leaves_the_folder_or_puts_text_in_a_recording(tmp_path_factory, node, fields):
    outer = tmp_path_factory.mktemp("archive")
    record(Archive(outer / "inner"), 1.8e9, node, **fields)
    assert [path.name for path in outer.iterdir()] == ["inner"]
    for path in (outer / "inner").iterdir():
        (row,) = rows(path)
        assert all(float(cell or 0) < 1e15 for cell in list(row.values())[2:])
