import pytest

from host.evaluate.audit import audit
from host.graph.features import Baseline, Feature, Level, missing
from host.graph.model import Graph
from host.graph.store import load_model

SMOKE = Feature(Level("pm2_5", 10), centre=5, absent=-8)


def scorer(*features, bias=0):
    graph = Graph(features)
    return graph.finish("made", graph.curve(graph.dense(graph.inputs, [1] * len(features), bias), "sigmoid"))


def shortcuts(model):
    return [finding.partition(":")[0] for finding in audit(model)]


@pytest.mark.parametrize("name", ["mlp", "gru-vae", "stft-gru", "classifier"])
def test_the_shipped_models_pass(name):
    assert audit(load_model(name)) == []


def test_the_published_recipe_fails_because_it_reads_the_barometer():
    assert shortcuts(load_model("reference-mlp"))[0] == "reads absolute pressure"


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        (Feature(Level("tvoc_ppb", 100), Baseline(1024, 1024)), []),
        (Feature(Level("pressure_hpa"), centre=939, gain=0.02), ["reads absolute pressure"]),
        (Feature(Level("raw_h2"), centre=13_000, gain=0.002, low=0), ["reads raw gas offsets"]),
        (Feature(Level("temperature_c"), centre=22), ["reads room temperature"]),
        (Feature(Level("humidity_pct"), centre=60, low=0), ["reads room humidity"]),
        (Feature(Level("tvoc_ppb"), centre=70, low=0), ["depends on sensor gain"]),
        (Feature(Level("humidity_pct"), low=0, high=0, absent=8), ["reads whether the SHT31 is there"]),
    ],
)
def test_each_shortcut_is_named_and_no_other(extra, expected):
    assert shortcuts(scorer(SMOKE, extra)) == expected


@pytest.mark.parametrize(("bias", "finding"), [(-4, "dense smoke"), (4, "clean air")])
def test_a_constant_model_fails(bias, finding):
    assert shortcuts(scorer(missing(Level("pm2_5")), bias=bias)) == [finding]
