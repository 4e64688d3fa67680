"""The MicroPython of `firenose soak --esp32-heap` gives the firmware a board's heap, no more or less."""

import platform

import pytest

from host.benchmark import firmware
from host.config.settings import Settings
from host.deploy.boards import load_board
from host.deploy.bundle import build_bundle
from host.sim.bench import Bench
from host.sim.headless import run
from host.sim.soak import EVERY_FEATURE, X86_PORT, planted_air

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is built for 32-bit x86")

ESP32 = load_board("esp32")
PRELUDE = """
import gc, machine, time
def used():
    gc.collect()
    return gc.mem_alloc()
"""


def play(main, seconds=5):
    bench = Bench(ESP32, planted_air(1000, []))
    return run(bench, {"main.py": PRELUDE + main}, seconds=seconds, runtime="esp32-heap")


def numbers(main, seconds=5):
    return [int(word) for line in play(main, seconds).lines for word in line.split()]


def test_the_heap_is_two_areas_of_56_kb_and_then_refuses():
    result = play("""
print(used() + gc.mem_free())
kept = []
for size in 56_100, 45_000, 45_000, 20_000:
    try:
        kept.append(bytearray(size))
    except MemoryError:
        pass
print([len(block) for block in kept])
""")
    assert result.lines == ["112000", "[45000, 45000]"]
    refused = [entry.value for entry in result.events if entry.name == "refused"]
    assert refused == ["56100 bytes in __main__", "20000 bytes in __main__"]


def test_the_simulators_work_makes_no_garbage_there_even_when_its_clock_is_a_long_integer():
    main = """
def work(bus, reply):
    before = used()
    for _ in range(2000):
        bus.writeto(0x44, b"\\x24\\x00")
        time.sleep_ms(1000)
        bus.readfrom_into(0x44, reply)
        time.ticks_ms() + 1
    return gc.mem_alloc() - before
print(work(machine.I2C(0, sda=21, scl=22, freq=100_000), bytearray(6)))
"""
    assert numbers(main, seconds=2100) == [0]


def test_an_open_file_has_its_buffer_there():
    (cost,) = numbers("file = None\nbefore = used()\nfile = open('log', 'wb')\nprint(used() - before)")
    assert 128 < cost < 400


def test_a_name_costs_the_same_whether_or_not_the_simulator_has_it():
    main = "text = %r\nbefore = used()\nfor name in text.split(): hasattr(gc, name)\nprint(used() - before)"
    simulators = "spare_the_prompt give_to_peripheral recovery_clocks recording_second take_over_print"
    simulators += " _bus_fault_changed _reader_changed _need_writing _report_lines _CLOCKS_TO_RELEASE"
    (known,), (new,) = numbers(main % simulators), numbers(main % simulators.swapcase())
    assert known == new > len(simulators)


def test_the_firmware_holds_as_much_as_on_the_emulated_chip():
    files = build_bundle(ESP32, Settings(**EVERY_FEATURE), target=X86_PORT).image()
    events = run(Bench(ESP32, planted_air(1000, [])), files, seconds=125, runtime="esp32-heap").events
    (figures,) = [entry.value for entry in events if entry.name == "figures"]
    chip = firmware.measure("mqtt").summary()
    expected = chip["heap_bytes"] - chip["native_bytes"]
    assert 112_000 - int(figures.split()[0]) == pytest.approx(expected, rel=0.03)


def test_six_hours_with_every_feature_on(firenose):
    done = firenose("soak", "--esp32-heap", "--days", 0.25, "--seed", 2)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "fires found   3 of 3" in done.stdout
