import numpy as np
import pytest

from host.data import public
from host.data.public import blattmann, vorwerk
from host.data.public.fetch import missing
from host.data.public.sources import public_files
from host.data.reader import read_recording
from host.errors import FirenoseError


def first_s(recording, channel, level):
    return recording.time_s[np.argmax(recording.channels[channel] > level)]


def test_absent_recordings_say_how_to_fetch_them(tmp_path):
    assert public.available(tmp_path) == []
    with pytest.raises(FirenoseError, match="firenose data fetch nazir"):
        public.find("nazir/carton_1", tmp_path)


@pytest.mark.parametrize("name", public.COLLECTIONS)
def test_collections_match_their_pins_and_are_well_formed(data_dir, name):
    assert missing(public_files(name), data_dir) == []
    entries = public.collection(name, data_dir)
    assert len({entry.name for entry in entries}) == len(entries) > 0
    for entry in entries:
        time_s = entry.recording.time_s
        assert time_s[0] == 0 and (np.diff(time_s) > 0).all()
        assert all(len(v) == len(time_s) and np.nanmin(v) > -1000 for v in entry.recording.channels.values())


def test_blattmann(data_dir):
    quiet, a, b = (entry.recording for entry in public.collection("blattmann", data_dir))
    assert [len(recording.time_s) for recording in (quiet, a, b)] == [24_994, 1154, 5744]
    assert quiet.channels["pm2_5"].max() < 29 and quiet.labels is None
    assert [first_s(a, "pm2_5", 1000), first_s(b, "temperature_c", 57), first_s(b, "pm2_5", 1000)] == [
        44,
        4590,
        4892,
    ]
    assert (b.channels["nc2_5"] >= b.channels["nc0_5"]).all()
    values, label = blattmann.published_table(data_dir)
    assert values.shape == (62_630, 12) and (label == 0).sum() == 17_873
    for name in "temperature_c", "pressure_hpa", "pm2_5":
        assert (
            values[blattmann.ROWS["smoke-b"], blattmann.CHANNEL_ORDER.index(name)] == b.channels[name]
        ).all()


def test_nazir_detector_times(data_dir):
    assert [entry.detector_s for entry in public.collection("nazir", data_dir)] == [
        231,
        405,
        2222,
        2648,
        2914,
    ]


def test_nist(data_dir):
    entries = {entry.name: entry for entry in public.collection("nist", data_dir)}
    assert len({entry.group for entry in entries.values()}) == 17
    assert "nist/SDC08-D" not in entries  # its detectors were not fitted
    assert entries["nist/SDC14-A"].kind == "smouldering"
    assert [entries[f"nist/SDC{test}-room"].flame_s for test in (12, 41, 40)] == [1400, 1180, None]
    remote, hall = entries["nist/SDC02-A"], entries["nist/SDC02-C"]
    assert remote.alarms_s == {"photo": 74, "ion": 20, "heat": 126} and remote.ignition_s == -4
    assert (remote.recording.channels["photo_neighbour"] == hall.recording.channels["photo"]).all()


def test_vorwerk_has_each_event_at_nine_nodes_and_no_filled_in_rows(data_dir):
    entries = public.collection("vorwerk", data_dir)
    fires, others = ([entry for entry in entries if entry.kind == kind] for kind in ("fire", "nuisance"))
    assert (len(fires), len(others)) == (153, 135)
    assert [len({entry.group for entry in pairs}) for pairs in (fires, others)] == [17, 15]
    assert sum(entry.cause == "deodorant" for entry in others) == 27
    assert sum(entry.recording.channels["pm2_5"].max() >= 1000 for entry in fires) == 44
    for entry in fires + others:
        rows = np.column_stack(list(entry.recording.channels.values()))
        assert np.abs(rows[30:] - rows[:-30]).sum(axis=1).astype(bool).mean() > 0.9
    tripled = vorwerk.at_gas_scale(fires[0], 900).recording.channels["tvoc_ppb"]
    assert tripled == pytest.approx(3 * fires[0].recording.channels["tvoc_ppb"])


def test_the_held_back_thirds_never_change(data_dir):
    entries = public.collection("awair", data_dir) + public.collection("hengh", data_dir)
    homes = [f"hengh/home-{n:03}" for n in (7, 15, 25, 31, 40, 48, 58, 101, 109, 116, 125)]
    assert [entry.name for entry in entries if entry.held_back] == ["awair/part-3", *homes]
    assert [round(entry.recording.duration_s / 86_400) for entry in entries[:3]] == [59, 59, 59]
    assert 15 < np.median(entries[0].recording.channels["temperature_c"]) < 35
    assert all(3 < entry.recording.duration_s / 86_400 < 8 for entry in entries[3:])


@pytest.mark.parametrize(
    ("path", "channel", "peak"),
    [
        ("blattmann/smoke_detection_iot.csv.zip", "tvoc_ppb", 60_000),
        ("robwiss/sps30_woodsmoke_20220824a.csv", "pm2_5", 10_119),
        ("robwiss/pms5003_smoke_20220707a.csv", "pm2_5", 1650),
        ("tugraz/log_2.csv", "tvoc_ppb", 14_983),
        ("nist/SDC05.csv", "temperature_c", 181.4),
    ],
)
def test_files_as_published_need_no_options(data_dir, path, channel, peak):
    assert np.nanmax(read_recording(data_dir / path).channels[channel]) == peak
