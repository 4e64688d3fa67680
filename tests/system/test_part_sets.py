"""Whole nodes on the sets of parts that the manual recommends, flashed with no settings."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from host.catalog.parts import PARTS
from host.config.settings import Settings
from host.data import public
from host.data.scenarios import simulate
from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.deploy.part_set import choose_parts
from host.replay.playback import replay
from host.sim.bench import Bench
from host.sim.feed import gas_ratio
from host.sim.soak import UNIX_PORT
from host.sim.virtual import VirtualBoard
from tests.device.links.desk import lorawan
from tests.device.sensors import rig
from tests.system.desk import Run, air, first, shipped

ESP32 = load_board("esp32")
ORIGINAL = ("sgp30", "bme680", "sht31", "sps30-i2c")
OUTDOOR = ("sgp40", "sht40")
_original_rises = {}


def node(recording, parts, profile="home", settings=None, **options):
    settings = settings or Settings()
    chosen = choose_parts(settings.wiring, (), parts)
    files = build_bundle(ESP32, settings, shipped(profile), target=UNIX_PORT, parts=chosen).image()
    return Run(recording, files, sensors=parts, **options)


@pytest.fixture(scope="module", params=["sen66", "sen55", "sgp41,sht40,pmsa003i"])
def flashed(request, firenose, tmp_path_factory):
    """Runs a recording on a copy of the flash that `firenose flash` wrote for these parts."""
    folder, parts = tmp_path_factory.mktemp("flashed"), request.param.split(",")
    with VirtualBoard(Bench(ESP32, air(600), sensors=parts), speed=5, image=folder / "flash") as board:
        done = firenose("flash", "--board", "esp32", "--port", board.port, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert all(PARTS[name].label in done.stdout for name in parts) and "Fault" not in done.stdout
    return lambda recording: Run(
        recording, {}, sensors=parts, image=shutil.copy(folder / "flash", folder / "b")
    )


def assert_as_soon_as_the_original_parts(run, recording):
    if recording.name not in _original_rises:
        _original_rises[recording.name] = node(recording, ORIGINAL).rises[0]
    assert run.rises and run.rises[0] == pytest.approx(_original_rises[recording.name], abs=60)
    assert not run.flagged("fault")


@pytest.mark.parametrize("seed", [4, 1, 3], ids=["100 ppb", "1,500 ppb", "3,400 ppb"])
def test_a_simulated_smoulder_under_the_floor(flashed, seed):
    smoulder = simulate("smouldering", seed, 1500, onset_s=200, under_floor=True, dropouts=False).recording
    assert_as_soon_as_the_original_parts(flashed(smoulder), smoulder)


def test_real_smoke_and_quiet_air(flashed, data_dir):
    smoke = first(public.find("blattmann/smoke-b", data_dir).recording, 4400)
    assert_as_soon_as_the_original_parts(flashed(smoke), smoke)
    quiet = flashed(first(public.find("blattmann/quiet", data_dir).recording, 3000))
    assert not quiet.rises and not quiet.flagged("fault")
    assert {sample.channels["tvoc_ppb"] for sample in quiet.samples} == {None}  # no ppb is made up


@pytest.mark.parametrize("ticks_per_doubling", [710, 1030])
def test_an_sgp40_is_ahead_of_the_commercial_detector_on_every_gas_fire(ticks_per_doubling, data_dir):
    """The node is switched on a minute before each recording, as one fire starts within its warm-up."""
    lineup = shipped("bushfire")
    for entry in public.collection("nazir", data_dir):
        before = first(entry.recording, entry.detector_s)
        ticks = 30_000 - ticks_per_doubling * np.log2(gas_ratio(before.channels["tvoc_ppb"]))
        replayed = replay(replace(before, channels={"voc_ticks": ticks}), lineup.profile, lineup.alarm)
        assert "alarm" in [event["state"] for event in replayed.events], entry.name
        time_s, ticks = np.r_[:60, 60 + before.time_s], np.r_[np.full(60, ticks[0]), ticks]
        run = node(replace(before, time_s=time_s, channels={"voc_ticks": ticks}), OUTDOOR, "bushfire")
        assert run.rises[0] - 60 < entry.detector_s, entry.name


def room(seconds, gas=1, humidity=45, celsius=22, vapour_exponent=0.5):
    """Simulated: a BME680 that warms up for ten minutes, and whose resistance also follows water vapour."""
    recording = rig.air(seconds, humidity_pct=humidity, temperature_c=celsius, gas_ohm=gas)
    time_s, channels = recording.time_s, recording.channels
    vapour = channels["humidity_pct"] / 45 * np.exp((channels["temperature_c"] - 22) / 16.4)
    warming = 1 - 0.9 * np.exp(-time_s / 150)
    noise = np.random.default_rng(0).normal(1, 0.003, seconds)
    ohms = 150_000 * warming * noise * channels["gas_ohm"] ** -0.5 * vapour**-vapour_exponent
    kept = {name: channels[name] for name in ("temperature_c", "humidity_pct", "pressure_hpa")}
    return replace(
        recording, channels=kept | {"gas_ohm": ohms, "temperature_c": kept["temperature_c"] * noise}
    )


@pytest.mark.parametrize("part", ["bme680", "bme688"])
def test_a_bme_alone_alarms_on_gas(part):
    run = node(room(1500, gas=lambda time_s: np.interp(time_s, (1200, 1400), (1, 50))), (part,), "bushfire")
    assert 1200 < run.rises[0] < 1400
    assert not run.flagged("fault")


@pytest.mark.parametrize("vapour_exponent", [0.3, 0.65])
def test_a_bme_alone_sleeps_through_its_warm_up_a_shower_and_an_open_window(vapour_exponent):
    times = (1500, 1620, 2400, 2500, 3000, 3100)
    shower = room(
        3600,
        humidity=lambda time_s: np.interp(time_s, times, (35, 95, 95, 30, 30, 55)),
        celsius=lambda time_s: np.interp(time_s, times, (20, 24, 24, 14, 14, 19)),
        vapour_exponent=vapour_exponent,
    )
    run = node(shower, ("bme680",), "bushfire", faults=["brownout:bme680@900"])
    assert not run.rises


def test_an_outdoor_node_sleeps_for_92_percent_of_the_time():
    settings = Settings(light_sleep=True, links=lorawan())
    run = node(air(1920), OUTDOOR, "bushfire", settings, modem="wio-e5")
    asleep_ms = sum(event.value for event in run.events if event.kind == "sleep" and event.time_s >= 120)
    assert asleep_ms / 1_800_000 >= 0.92
    assert any("uplink" in str(event.value) for event in run.events) and not run.flagged("fault")
