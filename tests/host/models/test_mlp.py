import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from host.catalog.profiles import PROFILES
from host.errors import FirenoseError
from host.graph.floating import run_ticks
from host.graph.store import load_model
from host.models import registry
from host.models.fusion import HOME
from host.replay.audit import audit
from host.replay.playback import replay

pytestmark = pytest.mark.usefixtures("no_public_data")


@pytest.fixture(scope="module", params=["shipped", "scenarios alone"])
def mlp(request, no_public_data):
    if request.param == "shipped":
        return load_model("mlp")
    model = registry.train("mlp")
    assert "simulated scenarios alone" in model.card["data"]
    return model


def rising(low, high):
    return {300: low, 900: high}


@pytest.mark.parametrize(
    "corners",
    [
        {"pm2_5": rising(5, 500), "tvoc_ppb": rising(50, 3000)},
        {"tvoc_ppb": rising(200, 20_000), "temperature_c": rising(25, 45)},
        {"pm2_5": 800, "tvoc_ppb": 20_000},
    ],
)
def test_fires_under_the_floor_alarm(mlp, air, corners):
    assert air.alarms(mlp, **corners)


@pytest.mark.parametrize(
    "corners",
    [
        {"pm2_5": 5, "tvoc_ppb": {300: 50, 320: 50_000}},
        {"pm2_5": {300: 5, 330: 400, 450: 60}, "tvoc_ppb": {300: 50, 330: 8000, 600: 2000}},
        {"pm2_5": rising(5, 780), "tvoc_ppb": 100},
        {"pm2_5": 5, "tvoc_ppb": rising(50, 400), "temperature_c": rising(20, 32)},
        {"pm2_5": 120, "tvoc_ppb": 8000, "temperature_c": 40, "humidity_pct": 15},
    ],
    ids=["solvent", "deodorant", "dust", "sun", "a hot and polluted place"],
)
def test_other_air_does_not(mlp, air, corners):
    assert not air.alarms(mlp, **corners)


def test_it_passes_the_audit(mlp):
    assert audit(mlp) == []


@given(st.tuples(*(st.floats(feature.low, feature.high) for feature in HOME.features)), st.floats(0, 1))
def test_more_smoke_or_heat_never_lowers_a_score(mlp, row, more):
    for name in "smoke", "smoke over the usual", "heat":
        before, after = run_ticks(
            mlp, np.array([row, row + np.linalg.solve(HOME.matrix, more * (np.array(HOME.names) == name))])
        )
        assert (after >= before - 1e-12).all()


@pytest.mark.parametrize("hours", [1, 4])
def test_a_fire_that_builds_for_hours_alarms_by_400(mlp, air, hours):
    seconds = 1600 * hours  # to 400 of 900 µg/m³
    assert air.alarms(mlp, seconds, pm2_5={0: 5, seconds: 400}, tvoc_ppb={0: 60, seconds: 1400})


@pytest.mark.parametrize("usual_ppb", [2000, 5000])
def test_smoke_that_holds_needs_little_gas_but_a_meal_does_not_alarm(air, usual_ppb):
    home, gas = load_model("mlp"), {300: usual_ppb, 600: usual_ppb * 1.7}
    assert air.alarms(home, 1500, pm2_5={300: 5, 600: 600}, tvoc_ppb=gas)
    assert not air.alarms(home, 3000, pm2_5={300: 5, 600: 600, 780: 600, 1600: 300, 3000: 95}, tvoc_ppb=gas)


def test_a_fire_that_flares_and_then_settles_alarms(air):
    flare = {300: 5, 400: 650, 500: 650, 700: 420}
    assert air.alarms(load_model("mlp"), 1500, pm2_5=flare, tvoc_ppb={300: 1500, 1200: 12_000})


def test_the_workshop_alarms_on_thin_smoke_that_lasts_and_not_on_a_puff(air):
    workshop, lasting = load_model("mlp-workshop"), {"pm2_5": {300: 5, 400: 180}}
    assert air.alarms(workshop, **lasting) and not air.alarms(load_model("mlp"), **lasting)
    assert not air.alarms(workshop, pm2_5={300: 5, 310: 180, 340: 5})
    assert not air.alarms(workshop, pm2_5={0: 80, 1200: 120})


def test_it_learns_the_users_own_labels(air, tmp_path):
    thin_smoke = {"pm2_5": {600: 5, 700: 120}}
    path = air.file(tmp_path / "burn.csv", 1200, fire_from=640, **thin_smoke)
    model = registry.train("mlp", [path], steps=1500)
    assert not air.alarms(load_model("mlp"), **thin_smoke)
    event = replay(air.recording(1200, **thin_smoke), PROFILES["home"], model).events[-1]
    assert event["state"] == "alarm"
    assert event["cause"] == "mlp" and 620 < event["time_s"] < 700
    assert model.card["scores"]["training fires caught"] == "1 of 1"
    assert audit(model) == []


@pytest.mark.parametrize(
    ("corners", "message"),
    [
        ({"pm2_5": 50}, "only one class, no fire"),
        ({"pm2_5": 50, "fire_from": 0}, "only one class, fire"),
        ({"pm2_5": 50, "fire_from": 590}, "too little data: 10 s of fire"),
        ({"temperature_c": 20, "fire_from": 300}, "neither pm2_5 nor tvoc_ppb"),
    ],
)
def test_unusable_files_are_refused_before_training(air, tmp_path, capsys, corners, message):
    with pytest.raises(FirenoseError, match=message):
        registry.train("mlp", [air.file(tmp_path / "log.csv", 600, **corners)])
    assert "Training" not in capsys.readouterr().err


def test_an_unknown_label_is_named(tmp_path):
    (tmp_path / "log.csv").write_text("time_s,pm2_5,label\n0,5,0\n1,6,blaze\n")
    with pytest.raises(FirenoseError, match="'blaze'"):
        registry.train("mlp", [tmp_path / "log.csv"])
