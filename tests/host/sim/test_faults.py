"""Each fault does what --help says, from its start to its end and no longer."""

import numpy as np
import pytest

from host.data.recording import Recording
from host.deploy.boards import load_board
from host.errors import FirenoseError
from host.sim.bench import Bench
from host.sim.faults import KINDS, Fault, parse_fault
from host.sim.rig import Rig

SHT31 = "ask(0x44, '2400', 15, 6)"
HEALTHY_SHT31 = "6666938000a2"
SPS30_STATUS = "int(ask(0x69, 'd206', 0, 6)[6:10], 16)"
SPS30_PM2_5 = "ask(0x69, '0300', 0, 60)[12:16]"
BME680 = "(tell(0x77, '7445'), time.sleep_ms(50), ask(0x77, '1d', 0, 1), ask(0x77, '22', 0, 1))[2:]"
SGP30 = "ask(0x58, '2008', 12, 6)[6:10]"
WRITE = "attempt(lambda: open('log', 'a').close())"
FILES = {"firenose/settings.json": "abcd", "firenose/state.0": "abcd", "firenose/a/alarm_model.mpy": "abcd"}


def read(name):
    return f"open('/firenose/{name}').read()"


# What a probe gives before, during and after the fault.
EFFECTS = {
    "absent:sht31": (SHT31, HEALTHY_SHT31, 19, HEALTHY_SHT31),
    "unplugged:sgp30": ("tell(0x58, '') == 0 and " + SGP30, "0078", False, "0000"),
    "brownout:sgp30": (SGP30, "0078", "0000", "0000"),
    "bad-crc:sht31": (SHT31, HEALTHY_SHT31, "6666928000a3", HEALTHY_SHT31),
    "stuck:particles": (SPS30_PM2_5, "41c8", "41f0", "4234"),  # 25, 30 and 45 as floats
    "saturated": (SGP30, "0078", "ea60", "0078"),
    "zeros:sps30": (SPS30_PM2_5, "41c8", "0000", "4234"),
    "hung": (BME680, ("80", "79"), ("20", "79"), ("80", "79")),
    "hung:sht31": (SHT31, HEALTHY_SHT31, 19, HEALTHY_SHT31),
    "warm": (BME680, ("80", "79"), ("80", "7b"), ("80", "79")),
    "fan": (SPS30_STATUS, 0, 16, 16),
    "laser": (SPS30_STATUS, 0, 32, 0),
    "bus-low": ("Pin(21).value(), tell(0x44, '')", (1, 0), (0, 110), (1, 0)),
    "bus-stalled": ("Pin(21).value(), tell(0x44, '')", (1, 0), (0, 110), (1, 0)),
    "fs-full": (WRITE + ", os.statvfs('/')[3] > 0", (None, True), (28, False), (None, True)),
    "fs-readonly": (WRITE + ", attempt(os.remove, 'log')", (None, None), (30, 30), (None, None)),
    "corrupt-settings": (read("settings.json") + " + " + read("state.0"), "abcdabcd", "ab61abcd", "abcdabcd"),
    "corrupt-state": (read("state.0"), "abcd", "ab61", "abcd"),
    "corrupt-model": (read("a/alarm_model.mpy"), "abcd", "ab61", "abcd"),
    "stuck-button": ("Pin(27, Pin.IN, Pin.PULL_UP).value()", 1, 0, 1),
    "stuck-wire": ("Pin(13, Pin.IN, Pin.PULL_UP).value()", 1, 0, 1),
    "low-battery": ("machine.ADC(Pin(35)).read_uv()", 2_000_000, 1_500_000, 2_000_000),
}


@pytest.mark.parametrize("fault", EFFECTS)
def test_a_fault_holds_from_its_start_to_its_end(said, make_bench, fault):
    probe, *expected = EFFECTS[fault]
    code = f"""
        tell(0x58, "2003"); tell(0x69, "00100300ac")
        for second in 25.5, 35.5, 45.5: until(second); say({probe})
    """
    assert said(code, make_bench({"pm2_5": np.arange(60)}, faults=[fault + "@30-40"]), FILES) == expected


@pytest.mark.parametrize(("fault", "found"), [("bus-stalled", 4), ("bus-low", 0)])
def test_only_a_stalled_bus_can_be_clocked_free(said, make_bench, fault, found):
    code = """
        scl = Pin(22, Pin.OPEN_DRAIN, value=1)
        for _ in range(9): scl(0); scl(1)
        say(len(bus().scan()))
    """
    assert said(code, make_bench(faults=[fault])) == [found]


def test_uart_noise_surrounds_every_frame_and_damages_some(said, make_bench):
    code = "port = serial(9600)\nfor second in range(1, 31): until(second + 0.5); say(port.read())"
    air = {"pm2_5": np.arange(60)}
    clean, noisy = (
        said(code, make_bench(air, faults=faults, particles="pms5003")) for faults in ([], ["uart-noise"])
    )
    assert all(len(received) > 32 for received in noisy)
    assert sum(received.endswith(frame) for frame, received in zip(clean, noisy, strict=True)) == 20


def test_a_split_frame_arrives_whole_in_the_end(said, make_bench):
    code = "port = serial(115200); say(exchange(port, '7e0000020103f97e'), exchange(port, '', 600))"
    assert said(code, make_bench(faults=["uart-split"])) == [("7e0000", "0000ff7e")]


def test_an_unread_port_stalls_writes_and_loses_them(said, make_bench):
    code = """
        import select
        poller = select.poll(); poller.register(sys.stdout, select.POLLOUT)
        until(2); sys.stdout.write("x" * 256); has_room = bool(poller.poll(0))
        sys.stdout.write("lost"); stalled_ms = time.ticks_ms() - 2000
        until(5); say(has_room, stalled_ms, bool(poller.poll(0)))
    """
    assert said(code, make_bench(board="pico", faults=["serial-unread@1-4"])) == [(False, 500, True)]


def test_ticks_wrap_when_asked(said, make_bench):
    code = """
        before = time.ticks_ms(); time.sleep(20); after = time.ticks_ms()
        say(before, after, time.ticks_diff(after, before))
    """
    assert said(code, make_bench(faults=["tick-wrap@10"])) == [(2**30 - 9900, 10_100, 20_000)]


def test_overlapping_faults_last_until_the_later_end_and_through_a_reset(said, make_bench):
    bench = make_bench(faults=["absent:sht31@0-10", "unplugged:sht31@5-20"])
    assert said("say(tell(0x44, ''))", bench, resets=[12, 21]) == [19, 19, 0]


def test_every_kind_has_a_test_here():
    tested = {parse_fault(text).kind for text in EFFECTS}
    tested |= {
        name for name, kind in KINDS.items() if kind.targets[0] in ("modem", "wifi")
    }  # in tests/device/links
    assert KINDS.keys() - tested == {"uart-noise", "uart-split", "serial-unread", "tick-wrap"}


def test_spelling():
    assert parse_fault("bad-crc:sht31@60-120.5") == Fault("bad-crc", "sht31", 60, 120.5)
    assert parse_fault("hung@5").target == "bme680"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"faults": ["melted"]}, "unknown fault 'melted'"),
        ({"faults": ["stuck@soon"]}, "cannot read the fault"),
        ({"faults": ["stuck@9-3"]}, "must end after it starts"),
        ({"faults": ["bad-crc:bme680"]}, "not bme680"),
        ({"faults": ["stuck:sht31"], "without": ["sht31"]}, "not fitted"),
        ({"faults": ["uart-noise"], "particles": "sps30-i2c"}, "needs pms5003 or sps30-uart"),
        ({"particles": "sds011"}, "unknown particle sensor"),
        ({"without": ["dht22"]}, "cannot leave out"),
    ],
)
def test_a_bench_that_makes_no_sense_is_refused(make_bench, options, message):
    with pytest.raises(FirenoseError, match=message):
        make_bench(**options)


def test_the_virtual_board_refuses_a_circuitpython_board(tmp_path):
    bench = Bench(load_board("feather_rp2040"), Recording("none", np.zeros(1), {}))
    with pytest.raises(FirenoseError, match="runs MicroPython"):
        Rig(bench, tmp_path, tmp_path / "flash", (), None)
