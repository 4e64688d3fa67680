"""The telemetry line and the stored logs, from the board's encoders to the computer's decoders."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.channels import FRESH, PM2_5, TVOC, VOC_TICKS
from device.envelope import seal
from device.links.serial import telemetry
from device.reading import ABSENT, new_reading
from device.status import Status
from device.storage import reading_log
from host.errors import FirenoseError
from host.formats.stored_logs import LogEntry, decode_events, decode_readings
from host.formats.telemetry import parse_line

# As the first release printed it. Every later one must read it.
FIRST_FORMAT = (
    '[31,"alarm","mlp",1,1,[["sgp30","stuck"]],[["mlp",812],["gru-vae",-1]],"flaming",870,3700,513,'
    "[2512,null,null,null,null,null,null,null,null,45050,null,null,null]]"
)


def line_of(status, measured):
    return telemetry(status, measured).decode()


def test_the_first_format_still_reads():
    sample = parse_line("\x00\xffboot noise" + seal(json.loads(FIRST_FORMAT)).decode())
    assert (sample.time_s, sample.state, sample.cause, sample.alarm_pin) == (31, "alarm", "mlp", True)
    assert sample.flags == ("hushed", "fault")
    assert sample.scores == {"mlp": 0.812, "gru-vae": None}
    assert (sample.event_class, sample.confidence, sample.battery_v) == ("flaming", 0.87, 3.7)
    assert sample.fresh == {"temperature_c", "pm2_5"}
    flat = sample.as_json()
    assert (flat["temperature_c"], flat["pm2_5"], flat["tvoc_ppb"]) == (25.12, 450.5, None)
    assert flat["faults"] == [{"sensor": "sgp30", "kind": "stuck"}]


@given(st.integers(ABSENT + 1, -ABSENT - 1), st.text(max_size=20))
def test_values_and_any_model_name_come_through(value, name):
    status, measured = Status(), new_reading()
    status.scores = [(name, 500)]
    measured[TVOC] = value
    sample = parse_line(line_of(status, measured))
    assert (sample.channels["tvoc_ppb"], sample.scores) == (value, {name: 0.5})


@given(st.data())
def test_a_damaged_line_is_never_a_different_sample(data):
    measured = new_reading()
    measured[PM2_5] = 123_456
    line = line_of(Status(), measured)
    start = data.draw(st.integers(0, len(line)))
    damaged = line[:start] + data.draw(st.text(max_size=3)) + line[start + data.draw(st.integers(0, 9)) :]
    assert parse_line(damaged) in (None, parse_line(line))


def test_later_channels_follow_the_first_thirteen():
    measured = new_reading()
    measured[VOC_TICKS], measured[FRESH] = 30_000, 1 << VOC_TICKS
    line = line_of(Status(), measured)
    assert f"{1 << 13},[{'null,' * 13}30000," in line
    assert (parse_line(line).channels["voc_ticks"], parse_line(line).fresh) == (30_000, {"voc_ticks"})


def test_the_readings_log_goes_on_from_the_first_releases(log_for, tmp_path):
    (tmp_path / "7").write_bytes(b"FNR1" + np.array([500, *range(13)], "<i4").tobytes())
    recording = decode_readings(log_for(4, first_value=100))
    assert list(recording.channels["tvoc_ppb"]) == [TVOC, 100, 102]
    assert list(recording.time_s) == [0, 24, 26]


def test_events_come_from_the_newest_sound_copy():
    older = seal({"sequence": 1, "events": "0 0 boot power\n"})
    newer = seal({"sequence": 2, "events": "0 0 boot power\n0 31 alarm mlp\n"})
    assert decode_events([newer + b"\xff" * 9, older])[-1] == LogEntry(0, 31, "alarm mlp")
    assert decode_events([newer[:-9], older]) == [LogEntry(0, 0, "boot power")]
    assert decode_events([b"", b"\xff" * 64]) == []


@pytest.fixture
def log_for(tmp_path, monkeypatch):
    monkeypatch.setattr(reading_log, "_path", lambda index: tmp_path / str(index))

    def run(seconds, first_value=0):
        log, status = reading_log.create({"log_readings_s": 2, "log_readings_kb": 16}, {}), Status()
        for status.time_s in range(seconds):
            status.reading[TVOC] = first_value + status.time_s
            log.poll(status)
        log.close()
        return [path.read_bytes() for path in tmp_path.iterdir()]

    return run


def test_the_readings_log_is_bounded_and_keeps_the_newest(log_for):
    files = log_for(5000)
    recording = decode_readings(files)
    assert 12 * 1024 < sum(map(len, files)) <= 16 * 1024
    assert list(recording.channels) == ["tvoc_ppb"]
    np.testing.assert_array_equal(recording.channels["tvoc_ppb"], 4998 - recording.time_s[::-1])


def test_the_readings_log_goes_on_after_a_restart_that_tore_a_row(log_for, tmp_path):
    log_for(10)
    torn = next(tmp_path.iterdir())
    torn.write_bytes(torn.read_bytes()[:-5])
    recording = decode_readings(log_for(4, first_value=100))
    assert list(recording.channels["tvoc_ppb"]) == [0, 2, 4, 6, 100, 102]
    assert list(np.diff(recording.time_s)) == [2, 2, 2, 24, 2]


def test_an_empty_readings_log_says_so():
    with pytest.raises(FirenoseError, match="no readings"):
        decode_readings([b""])
