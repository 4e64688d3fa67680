import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from host.data import remix
from host.data.public import collection, find
from host.data.recording import Recording
from host.data.sampling import MIN_HOLD_S
from host.data.scenarios import simulate
from host.data.stretches import pieces
from host.data.writer import write_recording
from host.evaluate import cases, contenders
from host.evaluate.baselines import Rule, level, log_rise
from host.evaluate.cases import Case, Fire
from host.evaluate.contenders import Contenders, Entrants, has_seen
from host.evaluate.measure import CaseRun, Hit
from host.evaluate.summary import summarise
from host.graph.store import load_model, save_model
from host.replay.episodes import DAY_S, threshold_for
from host.replay.playback import screened

LEVEL = Rule("level", lambda readings: level("pm2_5", readings), 100, ("pm2_5",))


def measured(smoke, fire):
    pm2_5 = 5 + np.arange(6000) % 2 / 100
    for start, stop, height in smoke:
        pm2_5[start:stop] += height
    case = Case(Recording("made", np.arange(6000.0), {"pm2_5": pm2_5}), cases.OWN, "home", (fire,))
    return list(CaseRun(case).outcomes(Entrants({}, [LEVEL]), [LEVEL]))


def test_hits_leads_false_episodes_and_confusion_are_counted_to_the_second():
    fire = Fire(onset_s=3000, peak_s=4000, start_s=3000, end_s=4200, clear_s=6000, detector_s=3500)
    floor, rule = measured([(100, 110, 200), (400, 410, 200), (3100, 4000, 200), (3400, 4000, 2000)], fire)
    assert floor.fires == [Hit(True, 3402, 402, 98, 0, 3402, 98)]
    assert rule.fires == [Hit(True, 3102, 102, 398, 300, 3102, 398)]
    assert (rule.false_episodes, rule.beyond_floor, rule.flagged_s, floor.false_episodes) == (1, 1, 20, 0)
    assert list(rule.confusion.values()) == [898, 102, 2 * 8, 3000 - 2 * 8]


def test_a_gap_in_a_labelled_log_is_in_no_cell_of_the_confusion_matrix():
    time_s = np.r_[0:100, 5000:5100].astype(float)
    labels = np.where(time_s < 5050, "fire", "").astype(object)
    (case,) = cases.own_cases([Recording("log", time_s, {"pm2_5": 5 + time_s % 2}, labels)], "home")
    (floor,) = CaseRun(case).outcomes(Entrants({}, []))
    assert list(floor.confusion.values()) == [0, 150 + MIN_HOLD_S, 0, 50]


@pytest.mark.parametrize(("smoke", "false_episodes"), [((2900, 4000, 200), 1), ((4300, 5000, 200), 0)])
def test_an_alarm_that_starts_outside_the_window_is_a_miss(smoke, false_episodes):
    total = summarise(measured([smoke], Fire(3000, 4000, 3000, 4200, 6000))[1:])
    assert (total.hits, total.false_episodes) == (0, false_episodes)


def test_the_lag_reaches_63_percent_of_a_step_in_60_s():
    step = Recording("step", np.array([0.0, 1, 300]), {"temperature_c": np.array([20.0, 120, 120])})
    assert remix.through_lag(step).channels["temperature_c"][remix.BEFORE_IGNITION_S + 60] == pytest.approx(
        83, abs=1
    )


def test_own_recordings_need_no_public_data_and_their_names_stay_text(firenose, tmp_path, monkeypatch):
    monkeypatch.setenv("FIRENOSE_DATA", str(tmp_path / "none"))
    write_recording(simulate("flaming", 9, 900).recording, tmp_path / "<b>fire.csv")
    write_recording(simulate("background", 9, 900).recording, tmp_path / "calm.csv")
    done = firenose("evaluate", "<b>fire.csv", "calm.csv", cwd=tmp_path)
    assert "<b>fire.csv" in done.stdout, done.stderr
    summaries = json.loads((tmp_path / "evaluation/results.json").read_text())["summaries"]
    assert [each["detector"] for each in summaries] == [
        "mlp",
        "floor",
        "level",
        "log-rise",
        "reference-mlp",
        "LDA",
        *(f"{level} for 60 s" for level in (50, 100, 150)),
    ]
    assert (summaries[0]["hits"], summaries[0]["false_episodes"]) == (1, 0)
    assert sum(summaries[0]["confusion"].values()) == 1800
    page = (tmp_path / "evaluation/report.html").read_text(encoding="utf-8")
    assert ("<b>" in page, "http" in page.split("<img")[0], page.count("data:image/svg+xml")) == (
        False,
        False,
        3,
    )
    assert "data fetch" in firenose("evaluate", cwd=tmp_path).stderr


def test_several_models_stand_side_by_side_under_their_file_names(firenose, tmp_path, monkeypatch):
    monkeypatch.setenv("FIRENOSE_DATA", str(tmp_path / "none"))
    smoke = {"pm2_5": np.interp(np.arange(1200), [300, 400], [5, 200]) + np.arange(1200) % 2}
    write_recording(Recording("thin", np.arange(1200.0), smoke), tmp_path / "thin.csv")
    for name, file in ("mlp", "a.json"), ("mlp-workshop", "b.json"):
        save_model(load_model(name), tmp_path / file)
    done = firenose("evaluate", "thin.csv", "--model", "a.json", "--model", "b.json", "--json", cwd=tmp_path)
    results = json.loads(done.stdout)
    alarms = {each["detector"]: each["false_episodes"] for each in results["summaries"]}
    assert list(results["models"]) == ["a.json", "b.json"] and (alarms["a.json"], alarms["b.json"]) == (0, 1)


def test_a_long_recording_is_judged_in_pieces_that_never_cut_a_fire():
    time_s = np.arange(0, 20 * DAY_S, 3600.0)
    labels = np.where(abs(time_s - 8 * DAY_S) < 7200, "fire", "").astype(object)
    found = list(pieces(Recording("log", time_s, {"pm2_5": time_s}, labels), ("fire",)))
    assert [piece.name for piece in found] == ["log", "log from day 16"]
    assert (np.concatenate([piece.channels["pm2_5"] for piece in found]) == time_s).all()


def test_each_event_is_judged_by_a_model_trained_without_it(monkeypatch):
    def train(name, leave_out, **options):
        folds.append(leave_out)
        return replace(shipped, card={"trained_on": sorted(set(seen) - set(leave_out))})

    folds, shipped, team = [], load_model("mlp"), Contenders("home", {}, retrain=True)
    seen, air = shipped.card["trained_on"], Recording("air", np.zeros(1), {"pm2_5": np.zeros(1)})
    monkeypatch.setattr(contenders.registry, "train", train)
    monkeypatch.setattr(contenders, "_retrained", cache(contenders._retrained.__wrapped__))
    for source in seen:
        model, _ = team.lineup(Case(air, cases.GYM, "home", (), source, is_routine=True)).models["mlp"]
        assert has_seen(shipped, source) and not has_seen(model, source)
    assert len(folds) == contenders.FOLDS
    assert all(sum("deodorant" in source for source in fold) <= 1 for fold in folds)


@pytest.mark.parametrize("name", ["mlp", "mlp-workshop", "gru-vae", "stft-gru"])
def test_no_shipped_model_has_seen_what_is_held_back(data_dir, name):
    held_back = [e.group for e in collection("awair") + collection("hengh") if e.held_back]
    assert held_back and not any(has_seen(load_model(name), group) for group in held_back)


def test_the_log_rise_rule_gets_its_known_threshold(data_dir):
    scores = [
        log_rise("tvoc_ppb", screened(find(name).recording)) for name in ("tugraz/log_2", "iiith/house")
    ]
    assert threshold_for(scores, 0) == pytest.approx(0.54, abs=0.02)
