import numpy as np
import pytest

from host.catalog.channels import CHANNELS
from host.data import public
from host.data.reader import read_recording
from host.data.scenarios import FIRES, KINDS, simulate
from host.errors import FirenoseError


def peaks(kind, channel, **options):
    return np.array(
        [np.nanmax(simulate(kind, seed, **options).recording.channels[channel]) for seed in range(60)]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_seeded_labelled_and_in_range(kind):
    scenario, again, other = (simulate(kind, seed, panel=True) for seed in (1, 1, 2))
    channels = scenario.recording.channels
    np.testing.assert_equal(channels, again.recording.channels)
    assert not np.array_equal(channels["pm2_5"], other.recording.channels["pm2_5"], equal_nan=True)
    for name in channels:
        _, _, low, high = CHANNELS[name]
        assert low <= np.nanmin(channels[name]) <= np.nanmax(channels[name]) <= high
    labelled = np.flatnonzero(scenario.recording.labels == kind)
    assert (
        labelled[[0, -1]].tolist() == [scenario.onset_s, scenario.end_s]
        if kind != "background"
        else not len(labelled)
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("onset_s", [0, 29])
def test_the_shortest_scenario(kind, onset_s):
    channels = simulate(kind, 0, 30, onset_s, dropouts=False).recording.channels
    assert all(len(values) == 30 and np.isfinite(values).all() for values in channels.values())


@pytest.mark.parametrize("kind", FIRES)
def test_fires_can_stay_under_the_floor(kind):
    for seed in range(150):
        scenario = simulate(kind, seed, under_floor=True, dropouts=False)
        pm2_5, temperature = (scenario.recording.channels[name] for name in ("pm2_5", "temperature_c"))
        assert 250 < pm2_5.max() < 1000 and temperature.max() < 57
        assert (temperature[60:] - temperature[:-60]).max() < 8.3
        assert scenario.onset_s <= scenario.visible_s


def test_interference_is_never_more_than_two_wild_readings():
    for seed in range(60):
        wild = simulate("interference", seed).recording.channels["pm2_5"] > 400
        assert np.convolve(wild, np.ones(7)).max() <= 2
    assert peaks("interference", "pm2_5").max() > 1000


def test_sensors_saturate_and_drop_out():
    assert peaks("flaming", "tvoc_ppb").max() == 60_000
    assert np.isnan(simulate("background", 0, 86_400).recording.channels["pm2_5"]).any()


def test_sizes_span_the_real_recordings(data_dir):
    fires = np.concatenate([peaks(kind, "pm2_5") for kind in FIRES])
    for entry in public.collection("robwiss", data_dir) + public.collection("blattmann", data_dir)[1:]:
        assert fires.min() < entry.recording.channels["pm2_5"].max() < fires.max()
    gas = peaks("smouldering", "tvoc_ppb")
    nazir = [entry.recording.channels["tvoc_ppb"].max() for entry in public.collection("nazir", data_dir)]
    assert gas.min() < np.median(nazir) < gas.max()


@pytest.mark.parametrize("arguments", [("bonfire", 0), ("dust", -1), ("dust", 0, 10**9), ("dust", 0, 60, 60)])
def test_bad_requests(arguments):
    with pytest.raises(FirenoseError):
        simulate(*arguments)


def test_the_command_writes_the_scenario(firenose, tmp_path):
    done = firenose("data", "scenario", "steam", "--seed", 3, "--out", tmp_path / "steam.csv")
    assert "Simulated steam" in done.stdout
    written, made = read_recording(tmp_path / "steam.csv"), simulate("steam", 3).recording
    np.testing.assert_equal(written.channels, made.channels)
    assert written.labels.tolist() == made.labels.tolist()
