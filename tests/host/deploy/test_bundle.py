import zlib
from importlib.metadata import distribution

import pytest

from host.config.settings import Settings, Wiring
from host.deploy.boards import board_names, load_board
from host.deploy.bundle import build_bundle
from host.deploy.lineup import Lineup, choose_models
from host.deploy.probe import Probe, Target, check_version
from host.errors import FirenoseError
from host.graph.features import Feature, Level
from host.graph.model import Graph
from host.graph.store import save_model

ESP32 = load_board("esp32")


def scorer(channel, centre):
    graph = Graph([Feature(Level(channel), centre=centre, gain=0.01)])
    return graph.finish("small", graph.curve(graph.dense(graph.inputs, [[4]]), "sigmoid"))


GAS = Lineup("bushfire", scorer("tvoc_ppb", 500), None, None)


def found(**facts):
    stock = Probe(
        "micropython", (1, 29, 0), "rp2", "Raspberry Pi Pico with RP2040", 200_000, 0x1306, False, True
    )
    return stock._replace(**facts)


@pytest.mark.parametrize(
    ("facts", "backend", "model_file", "main_file", "is_viper"),
    [
        ({}, "fixed", "alarm_model.mpy", "device/main.mpy", True),
        ({"has_ulab": True}, "fixed", "alarm_model.mpy", "device/main.mpy", True),
        ({"mpy_word": 0x1206}, "fixed", "alarm_model.py", "device/main.mpy", True),
        ({"mpy_word": 0x1007}, "fixed", "alarm_model.py", "device/main.py", True),
        ({"mpy_word": 0x306, "compiles_viper": False}, "fixed", "alarm_model.mpy", "device/main.mpy", False),
        (
            {"mpy_word": 0x306, "compiles_viper": False, "has_ulab": True},
            "ulab",
            "alarm_model.mpy",
            "device/main.mpy",
            False,
        ),
    ],
)
def test_the_probe_decides_backend_and_form(facts, backend, model_file, main_file, is_viper):
    bundle = build_bundle(ESP32, lineup=GAS, target=found(**facts).target)
    assert bundle.backend == backend
    assert main_file in bundle.files
    model = bundle.files[model_file]
    # The third byte of an .mpy names the architecture of its native code.
    assert (model[2] >> 2 == 4 if model_file.endswith(".mpy") else b"micropython.viper" in model) == is_viper


def test_a_backend_that_the_board_lacks_is_refused():
    assert build_bundle(ESP32, None, GAS, "ulab", found(has_ulab=True).target).backend == "ulab"
    with pytest.raises(FirenoseError, match="has no ulab: leave the backend out"):
        build_bundle(ESP32, None, GAS, "ulab", found().target)


def test_a_board_file_fits_only_its_own_chip_and_runtime():
    assert [name for name in board_names() if found().could_be(load_board(name))] == ["pico", "pico_w"]
    with pytest.raises(FirenoseError, match=r"older than 1\.22"):
        check_version("micropython", (1, 19, 1))


def test_only_what_the_node_needs_is_bundled():
    def names(board, lineup=GAS, **settings):
        bundle = build_bundle(
            load_board(board), Settings(**settings), lineup, None, Target(mpy=False), linked=False
        )
        return set(bundle.files)

    plain = names("esp32")
    assert {"adafruit_sgp30.py", "adafruit_bme680.py", "device/platform/micro.py"} <= plain
    for unwanted in (
        "sht31",
        "circuit",
        "battery",
        "reading_log",
        "mqtt",
        "lora",
        "host",
    ):
        assert [name for name in plain if unwanted in name] == []
    assert names("esp32", log_readings_s=5) - plain == {"device/storage/reading_log.py"}
    assert names("esp32", wiring=Wiring(battery_divider=2)) - plain == {"device/battery.py"}
    assert plain - names("feather_rp2040") == {"device/platform/micro.py"}
    without_particles = names("esp32", wiring=Wiring(without=["particles"]))
    assert {"device/sensors/sps30_uart.py", "device/sensors/plantower.py"} <= plain - without_particles


def test_adafruits_drivers_travel_with_their_licence_and_without_what_is_never_called():
    files = build_bundle(load_board("feather_rp2040"), lineup=GAS).files
    installed = distribution("adafruit-circuitpython-bme680").locate_file("adafruit_bme680.py")
    assert installed.read_bytes().splitlines()[0] in files["adafruit_bme680.py"]
    assert (files["adafruit_bme680.py"].count(b"\nclass "), installed.read_bytes().count(b"\nclass ")) == (
        1,
        3,
    )


def test_the_node_is_told_its_wiring_and_models():
    wiring = Wiring(without=["bme680", "particles"], alarm_active_low=True, sounder="pwm", sounder_hz=2700)
    lineup = GAS._replace(warning=scorer("pm2_5", 100))
    files = build_bundle(ESP32, Settings(wiring=wiring), lineup, target=Target(mpy=False)).files
    config = {}
    exec(files["node_config.py"], config)
    assert config["MODELS"] == (("alarm_model.py", zlib.crc32(files["alarm_model.py"])), None, None)
    expected = {
        "sensors": ("sgp30",),
        "i2c": (0, 21, 22),
        "alarm": 25,
        "alarm_active_low": True,
        "sounder_hz": 2700,
    }
    assert expected.items() <= config["WIRING"].items()


def test_a_model_that_no_sensor_feeds_is_refused():
    with pytest.raises(FirenoseError, match="no fitted sensor"):
        build_bundle(ESP32, Settings(wiring=Wiring(without=["sgp30"])), GAS)


def test_a_model_that_fails_the_audit_needs_the_flag(tmp_path):
    path = tmp_path / "pressure.json"
    save_model(scorer("pressure_hpa", 950), path)
    with pytest.raises(FirenoseError, match=r"fails the audit.*--allow-failed-audit"):
        choose_models("bushfire", str(path))
    assert choose_models("bushfire", str(path), allow_failed_audit=True).alarm.name == "small"


def test_a_classifier_never_drives_the_alarm():
    with pytest.raises(FirenoseError, match="is a classifier"):
        choose_models("home", "classifier", allow_failed_audit=True)
