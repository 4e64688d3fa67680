import json
from dataclasses import replace

import equinox as eqx
import jax
import numpy as np
import pytest

from host.data.scenarios import simulate
from host.errors import FirenoseError
from host.freeze.frozen import freeze
from host.graph.floating import predict, run_ticks
from host.graph.model import on_int8_grid
from host.graph.store import load_model
from host.models.classifier import shallow
from host.models.classifier.examples import Examples
from host.models.classifier.hosted import NETWORKS, HostModel, forward
from host.models.classifier.inputs import NODE_FEATURES, TICKS
from host.models.classifier.layers import BATCH_AXIS, Conv, blank_network, fold_batch_norms
from host.models.classifier.training import fit_network
from host.models.classifier.verdict import load_classifier, probabilities
from host.models.classifier.windows import trace
from host.models.loop import TrainingPlan
from host.replay.playback import screened

RANDOM = np.random.default_rng(0)
LABELS = np.arange(32, dtype=np.int32) % 2
WINDOWS = (RANDOM.normal(0, 0.3, (32, TICKS, len(NODE_FEATURES))) + LABELS[:, None, None]).astype(np.float32)


@pytest.fixture(scope="module")
def with_statistics():
    network, state = blank_network(shallow.Shallow, len(NODE_FEATURES), 0)
    return network, jax.jit(jax.vmap(network, (0, None), (0, None), BATCH_AXIS))(WINDOWS, state)[1]


@pytest.mark.parametrize(("stride", "dilation", "depthwise"), [(1, 3, False), (2, 1, False), (2, 1, True)])
def test_a_convolution_equals_xlas(stride, dilation, depthwise):
    channels = WINDOWS.shape[-1]
    conv = Conv(channels, channels, 5, RANDOM, stride, dilation, depthwise=depthwise)
    plain = eqx.tree_at(lambda c: (c.norm, c.bias), conv, (None, 0.0), is_leaf=lambda node: node is None)
    expected = jax.lax.conv_general_dilated(
        WINDOWS[:1],
        conv.weight.reshape(channels, 5, -1),
        [stride],
        [(2 * dilation, 2 * dilation)],
        rhs_dilation=[dilation],
        dimension_numbers=("NWC", "OWI", "NWC"),
        feature_group_count=channels if depthwise else 1,
    )
    np.testing.assert_allclose(plain(WINDOWS[0], None)[0], expected[0], atol=1e-5)


def test_folding_batch_norm_changes_no_output(with_statistics):
    network, state = with_statistics
    logits = jax.jit(jax.vmap(lambda window: eqx.nn.inference_mode(network)(window, state)[0]))(WINDOWS)
    np.testing.assert_allclose(
        forward(fold_batch_norms(network, state), WINDOWS), jax.nn.softmax(logits), 1e-3
    )


def test_the_streaming_description_equals_the_network_on_every_window(with_statistics):
    folded = fold_batch_norms(*with_statistics)
    # Doubled, so that an untrained network's answers differ between windows.
    network = jax.tree.map(lambda w: np.float32(on_int8_grid(2 * w)) if w.ndim > 1 else w, folded)
    found = trace(NODE_FEATURES, simulate("flaming", 0, 400, onset_s=100).recording)
    expected = forward(network, found.windows(np.arange(len(found.values))))
    streamed = run_ticks(shallow.export(network, NODE_FEATURES), found.values.astype(float))
    assert np.ptp(expected, axis=0).max() > 0.05
    np.testing.assert_allclose(streamed, expected, atol=2e-3)


def test_windows_are_what_the_board_sees_even_after_a_silence():
    recording = simulate("background", 0, 600, dropouts=False).recording
    silent = (recording.time_s > 200) & (recording.time_s < 300)
    recording = replace(recording, channels={"pm2_5": np.where(silent, np.nan, recording.channels["pm2_5"])})
    model = load_model("classifier")
    found = trace(model.features, recording)
    ticks = np.flatnonzero(found.present)
    on_board = predict(model, screened(recording))[ticks * model.period_s]
    np.testing.assert_allclose(probabilities(model, found.windows(ticks)), on_board, atol=1e-6)


@pytest.mark.parametrize(("architecture", "millions"), [("mobilenet", 1.5), ("resnet", 3.9)])
def test_a_large_network_trains_saves_and_stays_off_the_board(architecture, millions, tmp_path):
    # Batch norm's running variance starts at 1, and takes about this long to forget that.
    plan = TrainingPlan(130, batch_size=16, learning_rate=1e-4)
    network = fit_network(architecture, Examples(WINDOWS, LABELS), plan, seed=0)
    blank = blank_network(NETWORKS[architecture], len(NODE_FEATURES), 0)[0]
    assert sum(weight.size for weight in jax.tree.leaves(network)) / 1e6 == pytest.approx(millions, abs=0.06)
    assert not np.allclose(network.head.weight, blank.head.weight)

    path = tmp_path / "large.json"
    HostModel(architecture, NODE_FEATURES, network).save(path)
    loaded = load_classifier(str(path))
    assert loaded.features == NODE_FEATURES
    jax.tree.map(np.testing.assert_array_equal, loaded.network, network)  # JAX would compile for each shape
    assert (probabilities(loaded, WINDOWS).argmax(axis=1) == LABELS).mean() > 0.8
    with pytest.raises(FirenoseError, match="only `firenose classify` can run"):
        load_model(path)

    path.write_text(json.dumps(json.loads(path.read_text()) | {"weights": {}}))
    with pytest.raises(FirenoseError, match="not a whole Firenose model"):
        load_classifier(str(path))


@pytest.mark.parametrize("name", ["classifier", "classifier-panel", "reference-mlp"])
def test_the_shipped_models_pass_the_parity_gate(name):
    assert f'NAME = "{load_model(name).name}"' in freeze(load_model(name)).source.replace("'", '"')
