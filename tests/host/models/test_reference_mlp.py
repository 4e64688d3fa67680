import jax
import numpy as np
import pytest

from host.data.public.blattmann import CHANNEL_ORDER
from host.data.recording import Recording
from host.data.sampling import readings
from host.data.scenarios import simulate
from host.data.writer import write_recording
from host.errors import FirenoseError
from host.graph.floating import predict
from host.graph.frontend import feature_values
from host.models import reference_mlp, registry

FIRE = simulate("flaming", 1, 600, onset_s=300, dropouts=False).recording


def train_on(recording, folder, **options):
    write_recording(recording, folder / "log.csv")
    return registry.train("reference-mlp", [folder / "log.csv"], **options)


def test_the_split_has_the_published_sizes_and_shares_no_row():
    numbers = np.arange(62_630)
    training, validation, test = reference_mlp.split(
        reference_mlp.LabelledRows(numbers, numbers >= 17_873), seed=0
    )
    used = np.concatenate([training.readings, validation.readings, test.readings])
    assert (len(test.readings), len(validation.readings)) == (7150, 5719)
    assert len(set(used)) == len(used) == 35_746
    assert (used >= 17_873).sum() == 17_873


@pytest.mark.parametrize("scaling", ["min-max", "log"])
def test_the_description_computes_what_the_network_does(scaling):
    rows, network = readings(FIRE), reference_mlp.ReferenceNetwork(jax.random.key(3))
    features = reference_mlp.scaled_features(rows, scaling)
    expected = np.asarray(jax.nn.sigmoid(network(feature_values(features, rows)[0])))
    assert np.ptp(expected) > 0.05
    assert predict(reference_mlp.export(network, features), rows)[:, 0] == pytest.approx(expected, abs=1e-5)


def test_log_scaling_makes_at_most_two_errors_at_the_median_of_five_splits(data_dir):
    within = 0
    for seed in range(5):
        scores = registry.train("reference-mlp", seed=seed, scaling="log").card["scores"]
        assert scores["random test rows"] == 7150
        assert scores["errors in fixed point"] <= scores["errors in float"] + 1
        within += scores["errors in float"] <= 2
        if within == 3:  # the median is settled
            break
    assert within == 3


def test_it_learns_a_users_recording(tmp_path):
    scores = train_on(FIRE, tmp_path, steps=2000, scaling="log").card["scores"]
    assert scores["errors in float"] < 0.1 * scores["random test rows"]


def test_a_collapse_to_one_output_is_reported(tmp_path):
    # Readings that flicker between two values, whatever the label, leave one best answer: a half.
    seconds = np.arange(4000.0)
    channels = {name: FIRE.channels[name][100] + seconds % 2 for name in CHANNEL_ORDER}
    with pytest.raises(FirenoseError, match="collapsed"):
        train_on(
            Recording("flat", seconds, channels, (seconds > 2000).astype(int).astype(str)),
            tmp_path,
            steps=1500,
        )


@pytest.mark.parametrize(
    ("fire_rows", "without", "message"),
    [(0, None, "one class only"), (20, None, "too little data"), (300, "raw_h2", "has no raw_h2")],
)
def test_unusable_data_is_refused(tmp_path, fire_rows, without, message):
    channels = {name: values for name, values in FIRE.channels.items() if name != without}
    labels = np.where(FIRE.time_s >= 600 - fire_rows, "fire", "").astype(object)
    with pytest.raises(FirenoseError, match=message):
        train_on(Recording("log", FIRE.time_s, channels, labels), tmp_path)


def test_without_the_public_recordings_it_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRENOSE_DATA", str(tmp_path))
    with pytest.raises(FirenoseError, match="firenose data fetch"):
        registry.train("reference-mlp")
