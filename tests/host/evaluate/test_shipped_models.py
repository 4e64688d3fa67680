"""What the shipped models must do on the public recordings, through the board's own alarm logic.

They trained on most of these, so this guards against a step back. docs/results.md has the figures from
models that did not.
"""

from dataclasses import replace

import numpy as np
import pytest

from device.detect.detector import ALARM
from host.catalog.profiles import PROFILES
from host.data.public import collection, find
from host.data.scenarios import simulate
from host.data.stretches import busy_stretches
from host.evaluate import cases
from host.evaluate.cases import Case
from host.evaluate.contenders import Contenders
from host.evaluate.evaluation import evaluate
from host.graph.store import load_model
from host.replay.playback import replay
from host.sim.feed import TICKS_PER_DOUBLING, gas_ratio


def judged(profile, every):
    """The summaries of the profile's own model, by group."""
    routine = (replace(case, is_routine=True) for case in every)
    evaluation = evaluate(routine, {profile: Contenders(profile, {})}, [], lambda measurement: None)
    return {each.group: each for each in evaluation.summaries if each.detector in evaluation.models}


def busy_air(profile, name):
    entries = (entry for entry in collection(name) if not entry.held_back)
    every = (Case(each, name, profile) for entry in entries for each in busy_stretches(entry.recording))
    return judged(profile, every)[name]


def test_home(data_dir):
    found = judged("home", cases.public_cases("home", full=False))
    assert found[cases.HALL_FIRES].warned >= 140 and found[cases.HALL_FIRES].hits >= 100
    assert found[cases.HALL_DEODORANT].hits <= 3
    assert found[cases.SMOKE].hits == 6 and found[cases.HEAT].hits == 9
    assert found[cases.ORDINARY_AIR].false_episodes == found[cases.HALL_NIGHTS].false_episodes == 0


@pytest.mark.parametrize(("scale", "alarms"), [(100, 85), (1000, 107)])
def test_home_at_other_gas_scales(data_dir, scale, alarms):
    fires, deodorant, _ = judged("home", cases.hall_cases("home", scale)).values()
    assert fires.warned >= 125 and fires.hits >= alarms and deodorant.hits <= 5


def test_home_leads_the_floor_on_a_fire_with_gas_and_heat_first(data_dir):
    run = replay(find("blattmann/smoke-b").recording, PROFILES["home"], load_model("mlp"))
    assert 400 <= run.floor.argmax() - np.argmax(run.states == ALARM) < 700


@pytest.mark.parametrize(("name", "warnings"), [("awair", 4), ("hengh", 24)])
def test_home_is_quiet_in_everyday_air(data_dir, name, warnings):
    """The warnings are one a month in the gym, and five a month in the homes."""
    air = busy_air("home", name)
    assert air.beyond_floor == 0 and air.warnings <= warnings


def test_home_seldom_alarms_on_simulated_cooking():
    meals = (simulate("cooking", seed).recording for seed in range(40))
    assert sum(ALARM in replay(meal, PROFILES["home"], load_model("mlp")).states for meal in meals) <= 3


@pytest.mark.parametrize("has_ppb", [True, False], ids=["SGP30", "SGP4x"])
def test_home_finds_simulated_smoulders_in_polluted_air(has_ppb):
    """Within 22 minutes, on seeds that guided the design. docs/models.md has the figure for others."""
    made = (simulate("smouldering", seed, 1500, 200, under_floor=True, dropouts=False) for seed in range(200))
    polluted = [
        each.recording for each in made if np.median(each.recording.channels["tvoc_ppb"][:200]) > 2000
    ]
    missed = 0
    for smoulder in polluted:
        channels = dict(smoulder.channels)
        if not has_ppb:
            channels = {name: channels[name] for name in ("pm2_5", "temperature_c", "humidity_pct")}
            channels["voc_ticks"] = 30_000 - TICKS_PER_DOUBLING * np.log2(
                gas_ratio(smoulder.channels["tvoc_ppb"])
            )
        missed += (
            ALARM
            not in replay(replace(smoulder, channels=channels), PROFILES["home"], load_model("mlp")).states
        )
    assert len(polluted) == 45 and missed <= 2


@pytest.mark.xfail(reason="it only warns", raises=AssertionError, strict=True)
def test_home_finds_a_simulated_smoulder_that_levels_off_in_haze():
    """From 112 to 480 µg/m³, with 4.5 times the gas."""
    smoulder = simulate("smouldering", 3, 1200, under_floor=True).recording
    assert ALARM in replay(smoulder, PROFILES["home"], load_model("mlp")).states


def test_workshop(data_dir):
    found = judged("workshop", cases.public_cases("workshop", full=False))
    assert found[cases.HALL_FIRES].hits >= 130 and found[cases.HALL_FIRES].events_hit == 17
    assert found[cases.HALL_DEODORANT].hits + found[cases.HALL_OTHERS].hits <= 15
    assert found[cases.SMOKE].hits == 6 and found[cases.ORDINARY_AIR].false_episodes <= 1


def test_bushfire(data_dir):
    found = judged("bushfire", cases.public_cases("bushfire", full=False))
    fires = found[cases.GAS_FIRES]
    # The aim is 230 s. The threshold's margin over ordinary air costs 14 of the 16 that are missing.
    assert fires.hits == 5 and fires.median_lead_over_detector_s >= 214
    assert fires.median_warning_lead_s >= 286
    assert found[cases.ON_CLEAN_AIR].warned == 15
    assert found[cases.GAS_BACKGROUND].false_episodes <= 1
    assert busy_air("bushfire", "awair").false_episodes <= 1
