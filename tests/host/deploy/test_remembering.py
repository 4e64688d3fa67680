"""A node keeps its name, its profile and its model from one flash to the next."""

from dataclasses import replace
from pathlib import Path

import pytest

from host.cli import main
from host.config.fleet import load_fleet
from host.data.scenarios import simulate
from host.deploy.boards import load_board
from host.deploy.identity import Identity, identity_files
from host.deploy.layout import start_files
from host.deploy.lineup import choose_models
from host.deploy.plan import FlashOptions, make_plan, planned_settings
from host.deploy.ports import Port
from host.deploy.recall import Remembered, recall, recall_over_usb
from host.deploy.stores import DriveStore
from host.deploy.stream import steady_sample
from host.errors import FirenoseError
from host.freeze.compiler import compile_mpy
from host.graph.store import load_model, model_text, save_model
from host.sim.bench import Bench
from host.sim.virtual import VirtualBoard

V1_BANK = Path(__file__).parents[2] / "released/v1/bushfire_slot"
V1_SOURCES = {path.stem: path.read_bytes() for path in V1_BANK.iterdir()}
V1_COMPILED = {
    "node_config.mpy": compile_mpy(V1_SOURCES["node_config.py"].decode(), "node_config.py"),
    "alarm_model.py": V1_SOURCES["alarm_model.py"],
}


@pytest.fixture(autouse=True)
def no_settings_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def own():
    """As after `calibrate`, it has a shipped model's name."""
    model = load_model("gru-vae")
    return replace(model, card=model.card | {"data": "my shed"})


def board_with(files):
    store = DriveStore(Path("board"))
    bank = {f"/firenose/b/{name}": content for name, content in files.items()}
    for path, content in (bank | start_files("micropython", "/firenose/b")).items():
        store.write(path, content)
    return recall(store, "micropython")


def lineup(remembered, fleet=None, **options):
    return make_plan(FlashOptions(allow_failed_audit=True, **options), fleet, remembered).lineup


def test_a_fleets_node_stays_what_it_is_without_options_or_its_models_file(own, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*arguments, "--port", board.port])
        return capsys.readouterr().out

    save_model(replace(own, name="mine"), Path("mine.json"))
    Path("firenose.toml").write_text('[nodes.shed]\nboard = "pico"\nhush_s = 60\n[nodes.attic]')
    bench = Bench(load_board("pico"), simulate("background", seed=1, duration_s=900).recording)
    with VirtualBoard(bench, speed=10) as board:
        run("flash", "--node", "shed", "--profile", "bushfire", "--model", "mine.json")
        Path("mine.json").unlink()
        again = run("flash")
        assert list(steady_sample(Port(board.port), 120).scores) == ["mine"]
        report = run("doctor")
        back = run("flash", "--model", "default")
        remembered = recall_over_usb(Port(board.port))
    for said in (
        "Keeping the node's model (mine, its own)",
        "Sent 0 files",
        "Flashed shed at",
        "firenose.toml",
    ):
        assert said in again
    for line in "Name       shed", "Release    0.", "Profile    bushfire", "Model      mine, its own":
        assert line in report
    assert "Replacing the node's model" in back
    assert (remembered.identity[1:], remembered.settings.hush_s) == (("bushfire", "default"), 60)


def test_an_own_model_with_a_shipped_name_comes_back_whole(own):
    remembered = board_with(identity_files(choose_models("bushfire", own, allow_failed_audit=True)))
    assert model_text(lineup(remembered).alarm) == model_text(own)


@pytest.mark.parametrize("name", [None, "stft-gru", "mlp-workshop"])
def test_a_shipped_model_is_kept_by_name(name):
    flashed = choose_models("workshop", name, allow_failed_audit=True)
    remembered = board_with(identity_files(flashed))
    assert remembered.identity.model == (name or "default")
    assert model_text(lineup(remembered).alarm) == model_text(flashed.alarm)


def test_a_file_that_names_no_node_leaves_the_name_alone():
    Path("firenose.toml").touch()
    remembered = Remembered(stored_settings=b'{"name": "shed", "hush_s": 60}')
    settings = planned_settings(FlashOptions(), load_fleet(), remembered)
    assert (settings.name, settings.hush_s) == ("shed", 600)


def test_another_profile_neither_drops_nor_takes_along_a_chosen_model_unasked(own):
    remembered = Remembered(Identity("0.2.0", "bushfire", own))
    with pytest.raises(FirenoseError, match="was chosen for bushfire, not home"):
        lineup(remembered, profile="home")
    assert lineup(remembered, profile="home", model="keep").alarm is own
    assert lineup(remembered, profile="home", model="default").alarm.name == "mlp"


def test_the_file_outranks_the_node_and_an_option_may_not_contradict_it():
    Path("firenose.toml").write_text('profile = "bushfire"')
    remembered = Remembered(Identity("0.2.0", "home", "default"))
    assert lineup(remembered, load_fleet()).profile_name == "bushfire"
    with pytest.raises(FirenoseError, match="sets this node's profile to bushfire"):
        lineup(remembered, load_fleet(), profile="home")


@pytest.mark.parametrize("files", [V1_SOURCES, V1_COMPILED], ids=["source", "compiled"])
def test_a_node_of_the_first_release_keeps_its_profile(files):
    remembered = board_with(files)
    assert remembered.identity.release == "0.1.0"
    assert lineup(remembered).profile_name == "bushfire"


@pytest.mark.parametrize(
    "files",
    [
        V1_SOURCES | {"alarm_model.py": V1_SOURCES["alarm_model.py"].replace(b"7", b"8")},
        {
            "node.json": b'{"release": "0.2.0", "profile": "bushfire", "model": "model.json"}',
            "model.json": b"{",
        },
    ],
    ids=["first release", "damaged"],
)
def test_a_model_that_cannot_be_read_back_is_never_swapped_unasked(files):
    remembered = board_with(files)
    for model in None, "keep":
        with pytest.raises(FirenoseError, match=r"cannot be read back .* nothing was changed"):
            lineup(remembered, model=model)
    assert lineup(remembered, model="default").profile_name == "bushfire"


def test_a_damaged_record_is_asked_about():
    remembered = board_with({"node.json": b"\xff"})
    with pytest.raises(FirenoseError, match="--profile"):
        lineup(remembered)
    assert lineup(remembered, profile="home", model="default").alarm.name == "mlp"
