"""What an exemption may and may not do to a model."""

import numpy as np
import pytest

from host.data.sampling import readings
from host.data.scenarios import simulate
from host.freeze.batch import score
from host.freeze.frozen import SCORE_TOLERANCE
from host.graph.store import load_model, model_text, parse_model
from host.models import teach as teaching
from host.models.comparison import Comparison, FirstAlarms
from host.models.exemption import untaught
from host.models.references import reference_fires
from host.models.teach import Nuisance, teach
from host.replay.episodes import accumulated
from tests.device.storage.test_capture import room


@pytest.fixture(autouse=True)
def fewer_fires(monkeypatch):
    monkeypatch.setattr(teaching, "_FURTHER_DRAWS", [1])


def nuisance(recording):
    return Nuisance("it", readings(recording), list(recording.channels), [])


def alarms(model, recording):
    return accumulated(score(model, readings(recording))[:, 0] >= 500).any()


def spray(size=1):
    return room(
        1200,
        pm2_5={100: 0, 140: 800 * size, 440: 600 * size, 1000: 100},
        tvoc_ppb={100: 0, 140: 40_000 * size, 1200: 9000},
    )


def test_a_spray_is_taught_and_no_score_ever_rises():
    model = load_model("mlp")
    taught = teach(model, nuisance(spray()))
    assert not taught.objections
    assert all(alarms(model, spray(size)) and not alarms(taught.model, spray(size)) for size in (1, 0.9, 1.1))
    for seen in map(readings, (spray(), simulate("smouldering", 500).recording)):
        before, after = score(model, seen), score(taught.model, seen)
        assert max((after - before)[:, 0].max(), np.abs(after - before)[:, 1].max()) <= 1000 * SCORE_TOLERANCE
    reopened = untaught(parse_model(model_text(taught.model).encode(), "it"))
    assert (score(reopened, seen) == before).all()


def test_a_fire_cannot_be_taught_away(monkeypatch):
    monkeypatch.setattr(teaching, "SPREADS", (1.0,))
    fire = next(fire for fire in reference_fires() if fire.kind == "small fire")
    assert "misses" in teach(load_model("mlp"), nuisance(fire.recording)).objections[0]


@pytest.mark.parametrize(
    ("fire_s", "nuisance_s", "word"),
    [(160, None, None), (161, None, "delays"), (None, None, "misses"), (90, 5, "alarms")],
)
def test_each_guard_objects(fire_s, nuisance_s, word):
    found = Comparison(
        [FirstAlarms("fire", 100, fire_s)], [FirstAlarms("dust", None, nuisance_s)]
    ).objections()
    assert [line.split()[1] for line in found] == [word] * bool(word)
