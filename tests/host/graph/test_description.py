"""What features mean, and that saved models open again."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from host.data.recording import Recording
from host.data.sampling import readings
from host.errors import FirenoseError
from host.freeze.batch import score
from host.freeze.fixed import fixed_source
from host.freeze.running import load_module, run_module
from host.freeze.sweep import swept_readings
from host.graph.features import Baseline, Feature, Level, missing
from host.graph.floating import predict
from host.graph.frontend import feature_values, log2
from host.graph.model import Graph
from host.graph.store import load_model, save_model
from tests.host.freeze.examples import EXAMPLES

PM = Level("pm2_5", 10)


def values(feature, series, hold=False, period_s=1.0):
    recording = Recording(
        "", np.arange(len(series)) * period_s, {feature.level.channel: np.array(series, float)}
    )
    return feature_values([feature], readings(recording), hold)[0][:, 0]


@given(st.integers(1, (1 << 30) - 1))
def test_the_integer_logarithm_is_close(x):
    assert log2(x) / 4096 == pytest.approx(np.log2(x), abs=0.002)


def test_levels_are_in_the_channels_unit():
    assert values(Feature(PM, centre=1, gain=0.5), [90] * 5)[-1] == pytest.approx(
        (np.log(100) - 1) / 2, abs=0.005
    )
    assert values(Feature(Level("temperature_c"), gain=0.1), [-12] * 5)[-1] == pytest.approx(-1.2, abs=0.005)


@given(start=st.integers(0, 18), length=st.integers(1, 2), period_s=st.sampled_from([1, 2.3, 3]))
def test_two_wild_readings_never_reach_a_model_even_at_power_on(start, length, period_s):
    series = [5.0] * 20
    series[start : start + length] = [50_000] * length
    assert not values(Feature(PM, Baseline(64, 64)), series, period_s=period_s).any()


def test_a_rise_fades_with_its_time_constant_unless_it_is_held():
    rise, series = Feature(PM, Baseline(128, 8)), [0] * 10 + [90] * 130
    assert values(rise, series)[-1] == pytest.approx(np.log(10) / np.e, rel=0.02)
    assert values(rise, series, hold=True)[-1] == pytest.approx(np.log(10), rel=0.01)


def test_smoke_at_power_on_is_a_rise_over_the_highest_start():
    assert values(Feature(PM, Baseline(4096, 8, start_below=40)), [490] * 5)[-1] == pytest.approx(
        np.log(10), rel=0.01
    )


@pytest.mark.parametrize(
    ("gap_s", "hold", "is_rise"), [(305, False, True), (306, False, False), (900, True, True)]
)
def test_a_long_absence_starts_a_baseline_again_unless_it_is_held(gap_s, hold, is_rise):
    feature, series = Feature(PM, Baseline(4096, 8)), [5] * 20 + [np.nan] * gap_s + [200] * 8
    assert (values(feature, series, hold)[-1] > 1) == is_rise

    graph, rows = (
        Graph([feature]),
        readings(Recording("", np.arange(len(series)), {"pm2_5": np.array(series)})),
    )
    model = graph.finish("rise", graph.curve(graph.inputs, "sigmoid"))
    written = run_module(load_module(fixed_source(model, viper=False)), rows, np.full(len(rows), hold))
    assert written.tolist() == score(model, rows, hold).tolist()


def test_a_channel_is_missing_until_its_median_is_full():
    assert values(missing(PM), [5] * 7).tolist() == [1, 1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_saved_model_scores_the_same(name, tmp_path):
    model, probe = EXAMPLES[name](), swept_readings(200)
    save_model(model, tmp_path / "model.json")
    np.testing.assert_array_equal(predict(load_model(tmp_path / "model.json"), probe), predict(model, probe))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "not a whole Firenose model"),
        (lambda text: "[1, 2]", "not a whole Firenose model"),
        (lambda text: text.replace('"pm2_5"', '"radon"'), "radon"),
        (lambda text: text.replace('"Curve"', '"eval"'), "not a whole Firenose model"),
        (lambda text: json.dumps(json.loads(text) | {"firenose_model": 99}), "newer Firenose"),
    ],
)
def test_a_damaged_model_is_refused_with_its_cause(damage, message, tmp_path):
    path = tmp_path / "model.json"
    save_model(EXAMPLES["fused"](), path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(FirenoseError, match=message):
        load_model(path)
