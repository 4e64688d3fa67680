"""From a node's alarm to a taught model, with the commands that an owner types."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from host.cli import main
from host.data import public
from host.data.event_file import save_event
from host.data.reader import read_recording
from host.data.writer import write_recording
from host.deploy.boards import load_board
from host.deploy.lineup import choose_models
from host.deploy.ports import Port
from host.deploy.stream import steady_sample
from host.errors import FirenoseError
from host.formats.reports import Report
from host.graph.store import load_model
from host.monitor.archive import Archive
from host.monitor.roster import HeardNode
from host.replay.outcome import outcome_of
from host.sim.bench import Bench
from host.sim.virtual import VirtualBoard
from tests.device.links.desk import until
from tests.device.storage.test_capture import kept, puff, room
from tests.system.desk import Run, firmware, first


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Returns what was printed, and the error of a command that is to fail."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        with pytest.raises(SystemExit) as end:
            main([*map(str, arguments)])
        assert bool(end.value.code) == fails, end.value.code
        return " ".join(f"{capsys.readouterr().out} {end.value.code or ''}".split())

    return run


def meal(size=1, rise_s=400):
    def course(peak):
        shares = {0: 0, rise_s: 1, rise_s + 300: 0.8, rise_s + 900: 0.2}
        return {120 + second: size * peak * share for second, share in shares.items()}

    return room(1400, pm2_5=course(600), tvoc_ppb=course(2500), humidity_pct=course(5))


def alarm_of(recording, **settings):
    save_event(list(kept(Run(recording, firmware(**settings))).values())[-1], Path("event.csv"))
    return "event.csv"


@pytest.mark.parametrize("smoke", ["simulated", "real"])
def test_smoke_is_fetched_over_a_broker_and_usb_and_explained(run, broker, request, smoke):
    air = room(900, pm2_5=puff(40, lasts_s=900))
    if smoke == "real":
        air = public.find("blattmann/smoke-a", request.getfixturevalue("data_dir")).recording
    files = firmware(links=broker.start().settings())
    with VirtualBoard(Bench(load_board("esp32"), air), files=files, speed=10) as board:
        until(lambda: steady_sample(Port(board.port), 120).state == "alarm")
        whole_s = (
            steady_sample(Port(board.port), 120).time_s + 45
        )  # the floor has tripped, and that is stored
        until(lambda: steady_sample(Port(board.port), 120).time_s > whole_s)
        assert re.search(
            r"Events of hall .* 1 \w+ \d+ \w+ 20\d\d.* alarm", run("events", "--mqtt", broker.url)
        )
        assert "no event 7" in run("events", "--mqtt", broker.url, "--save", 7, fails=True)
        assert "online: hall" in run("events", "--mqtt", broker.url, "--node", "loft", fails=True)
        run("events", "--mqtt", broker.url, "--save", 1)
        run("events", "--port", board.port, "--save", 1)
    by_broker, by_usb = (read_recording(name) for name in ("hall-event-1.csv", "event-1.csv"))
    assert by_usb.node_record.date == by_broker.node_record.date
    assert abs(datetime.now(UTC) - by_usb.node_record.date).total_seconds() < 600
    assert by_usb.alarms_s == by_broker.alarms_s and by_usb.duration_s >= by_broker.duration_s
    alarm_s = int(by_usb.alarms_s[0])
    assert f"{alarm_s} s alarm" in run("replay", "event-1.csv")
    said = run("explain", "event-1.csv")
    assert "smoke reached 1,000 µg/m³" in said and "does not give the same" not in said
    assert Path("event-1-explained.png").stat().st_size
    refusal = run("teach", "event-1.csv", "--as", "cooking", fails=True)
    assert "no model can change that" in refusal and "move the node" in refusal
    assert not Path("models").exists()


def test_a_date_found_over_usb_outlives_the_restart_that_follows(run):
    bench = Bench(load_board("esp32"), room(900, pm2_5=puff(10, lasts_s=900)))
    with VirtualBoard(bench, files=firmware(), speed=10) as board:
        until(lambda: steady_sample(Port(board.port), 120).state == "alarm")
        first = run("events", "--port", board.port)
        steady_sample(Port(board.port), 120)
        [date] = re.findall(r"20\d\d, [\d:]+", first)
        assert date in run("events", "--port", board.port)


def test_a_meal_is_explained_and_taught_and_the_next_one_only_warns(run):
    event = alarm_of(meal())
    said = run("explain", event, "--out", "it.svg")
    assert re.search(r"The model mlp, .* Smoke \(PM2.5\) rose from 6 to \d+ .* of the evidence. Gas", said)
    said = run("teach", event, "--as", "Cooking")
    assert "This event (cooking) alarm warning" in said and re.search(
        r"Fires caught (\d+) of 100 \1 of", said
    )
    taught = choose_models("home", "models/mlp-taught.json")  # which audits it
    assert outcome_of(meal(1.15, 330), None, None, print).alarmed
    later = Run(meal(1.15, 330), firmware(lineup=taught))
    assert not later.rises and "warning" in {sample.state for sample in later.samples}
    fire = room(900, pm2_5={120: 0, 500: 900}, tvoc_ppb={120: 0, 500: 9000})
    before, after = (outcome_of(fire, None, model, print).events for model in (None, taught.alarm))
    assert after[1]["state"] == "alarm" and after[1]["time_s"] - before[1]["time_s"] <= 60


def monitored(*meals_s, link="mqtt", days=1):
    """Simulated: days of `monitor --mqtt --record`, with a meal at each of these seconds."""
    archive, channels, second = Archive(Path("logs")), meal().channels, 0
    while second < days * 86_400:
        row = next((second - at for at in meals_s if 0 <= second - at < 1400), second % 97)
        values = {name: float(column[row]) for name, column in channels.items()}
        archive.add(
            HeardNode("hall", link), Report(name="hall", state="normal", period_s=20, **values), 2e9 + second
        )
        second += 20 if link == "mqtt" or any(0 <= second - at < 1400 for at in meals_s) else 1800
    return next(Path("logs").iterdir())


def test_a_monitors_recording_is_taught_and_no_other_lesson_replaces_it(run):
    assert "This event (cooking) alarm warning" in run(
        "teach", monitored(72_000, link="lorawan"), "--as", "cooking"
    )
    taught = Path("models/mlp-taught.json").read_bytes()
    write_recording(meal(), Path("other.csv"))
    assert "--model models/mlp-taught.json" in run("teach", "other.csv", "--as", "cooking", fails=True)
    assert Path("models/mlp-taught.json").read_bytes() == taught


def test_of_two_alarms_neither_is_taken_for_the_false_one(run):
    log = monitored(7200, 72_000)
    said = run("teach", log, "--as", "cooking", fails=True)
    assert "2 separate alarms" in said
    assert "Alarm 20 h" in run("explain", log, "--at", re.findall(r"--at (\d+)", said)[1])


def test_an_event_is_found_in_weeks_of_recording(run):
    log = monitored(9 * 86_400, link="lorawan", days=20)
    assert "Alarm 9 days" in run("explain", log)
    assert "within an hour of 5000 s" in run("explain", log, "--at", 5000, fails=True)
    assert "past the end" in run("explain", log, "--at", 10**8, fails=True)


def test_of_several_alarms_in_weeks_the_chosen_one_is_taught(run):
    log = monitored(86_400, 1_167_800, 1_178_200, link="lorawan", days=20)
    _, second, third = re.findall(r"--at (\d+)", run("explain", log, fails=True))
    assert "This event (cooking) alarm warning" in run("teach", log, "--as", "cooking", "--at", second)
    assert "would be lost" in run("teach", log, "--as", "cooking", "--at", third, fails=True)


def test_saving_an_event_again_extends_its_file_unless_that_was_edited(tmp_path):
    path, air = tmp_path / "event.csv", room(220, pm2_5=puff(60))
    early, late = (kept(Run(first(air, seconds), firmware()))["1.alarm"] for seconds in (130, 220))
    save_event(early, path)
    text = path.read_text()
    save_event(late, path)
    assert path.read_text().count("\n") > text.count("\n")
    for edited in text.replace(",alarm,", ",toast,"), text.replace("\n", ",label\n"):
        path.write_text(edited)
        with pytest.raises(FirenoseError, match="has been edited"):
            save_event(late, path)
        assert path.read_text() == edited


def test_a_lower_floor_is_named_as_what_would_change_it(run):
    event = alarm_of(room(150, pm2_5=puff(60, pm2_5=450)), floor_pm2_5=300)
    assert "smoke reached 300 µg/m³" in run("explain", event)
    assert "raise `floor_pm2_5` above" in run("teach", event, "--as", "dust", fails=True)


def test_a_recording_without_an_alarm_has_nothing_to_teach(run):
    write_recording(room(300), Path("calm.csv"))
    assert "No warning or alarm" in run("explain", "calm.csv")
    assert "no alarm to teach" in run("teach", "calm.csv", "--as", "steam", fails=True)


def test_a_saved_event_survives_a_spreadsheet_and_names_its_damage(run):
    text = Path(alarm_of(room(150, pm2_5=puff(60, pm2_5=450)), floor_pm2_5=300)).read_text()
    Path("excel.csv").write_text(text.replace(",", ";").replace(".", ","), newline="\r\n")
    assert run("replay", "excel.csv") == run("replay", "event.csv")
    Path("cut.csv").write_text(re.sub(r"(firenose-.{60}).{8}", r"\1", text))
    assert "node_record is damaged" in run("replay", "cut.csv", fails=True)


def test_training_on_own_data_says_what_it_cost(run, monkeypatch):
    from host.models import comparison, registry

    deaf = replace(load_model("mlp"), output=load_model("mlp").output[::-1])  # alarms where it should warn
    monkeypatch.setattr(registry, "train", lambda *_, **__: deaf)
    monkeypatch.setattr(comparison, "reference_fires", lambda fires=comparison.reference_fires: fires()[:3])
    write_recording(room(100), Path("own.csv"))
    assert re.search(r"Worse than the shipped model: it alarms on \d+", run("train", "--data", "own.csv"))
