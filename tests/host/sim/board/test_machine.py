"""The headless board: its clock, pins, resets, flash and heap."""

import numpy as np
import pytest

from host.errors import FirenoseError
from host.sim.wasm import run_wasm


def boots(result):
    return [(round(event.time_s, 1), event.name) for event in result.events if event.kind == "boot"]


def test_edges_carry_virtual_times_even_with_the_heap_locked(play, make_bench):
    result = play(
        """
        import micropython
        alarm, tone = Pin(25, Pin.OUT, value=0), PWM(Pin(4), freq=3000, duty_u16=0)
        micropython.heap_lock()
        time.sleep_ms(900); alarm(1); alarm(1); tone.duty_u16(32768)
        time.sleep_ms(500); tone.duty_u16(0)
        micropython.heap_unlock()
        """,
        make_bench(presses=[(0.5, 0.1)]),
        resets=[3],
        seconds=3.5,
    )
    assert result.edges("alarm") == [(1.0, 1), (3.0, 0)]
    assert result.edges("sounder") == [(1.0, 3000), (1.5, 0)]


def test_the_button_and_the_battery(said, make_bench):
    bench = make_bench(presses=[(2, 1)], battery=[(3, 1.65)])
    assert said(
        """
        button, cell = Pin(27, Pin.IN, Pin.PULL_UP), machine.ADC(Pin(35))
        for second in 1.5, 2.5, 3.5: until(second); say(button(), cell.read_uv())
        """,
        bench,
    ) == [(1, 2_000_000), (0, 2_000_000), (1, 1_650_000)]


def test_the_watchdog_bites_when_its_timer_stops_feeding_it(play):
    code = """
        dog = WDT(timeout=2000)
        timer = Timer(0, period=1000, callback=lambda _: dog.feed() if time.ticks_ms() < 5500 else None)
    """
    assert boots(play(code, seconds=10)) == [(0, "power"), (7.1, "watchdog")]


def test_the_watchdog_outlives_a_soft_reset_and_timers_do_not(play):
    code = """
        if machine.reset_cause() == machine.PWRON_RESET:
            dog = WDT(timeout=2000); Timer(0, period=100, callback=lambda _: dog.feed())
            until(4.05); machine.soft_reset()
    """
    assert boots(play(code)) == [(0, "power"), (4.1, "soft"), (6.0, "watchdog")]


def test_an_rp2040_has_its_own_errors_and_limits(said, make_bench):
    code = """
        say(sys.platform, machine.reset_cause(), attempt(I2C(0).writeto, 0x10, b""))
        try: WDT(timeout=9000)
        except ValueError: say("too long")
    """
    assert said(code, make_bench(board="pico"), resets=[1]) == [
        ("rp2", 1, 5),
        "too long",
        ("rp2", 3, 5),
        "too long",
    ]


def test_light_sleep_stops_pwm_and_loses_uart_input(play, make_bench):
    code = "port = serial(9600); PWM(Pin(4), freq=900); machine.lightsleep(5500); say(port.any())"
    result = play(code, make_bench(particles="pms5003"))
    assert result.lines == ["0"]
    assert [hz for _, hz in result.edges("sounder")] == [900, 0, 900]


def test_ctrl_c_interrupts_main(said):
    code = """
        try: time.sleep(100)
        except KeyboardInterrupt: say(time.ticks_ms())
    """
    assert said(code, interrupts=[7]) == [7000]


def test_the_firmware_sees_only_its_own_flash(said):
    code = """
        say(sorted(os.listdir("/")), attempt(os.stat, "/tmp"))
        try: import device.reading
        except ImportError: say("no device")
    """
    assert said(code, files={"lib/a.py": ""}) == [(["lib", "main.py"], 2), "no device"]


def test_a_power_cut_at_any_write_leaves_the_old_or_the_new_file(play):
    code = """
        if not os.stat("data")[6] % 2 and attempt(os.stat, "new") == 2:
            try:
                with open("new", "w") as file: file.write("n" * 1001)
                os.rename("new", "data")
            finally: say("finally")
    """
    files = {"data": "o" * 1000}
    whole = play(code, files=files, seconds=2)
    assert whole.files["data"] == b"n" * 1001
    assert whole.flash_writes >= 4
    for write in range(1, whole.flash_writes + 1):
        cut = play(code, files=files, seconds=2, cut_at_write=write)
        assert [event.kind for event in cut.events[:3]] == ["boot", "end", "boot"]
        assert cut.files["data"] in (b"o" * 1000, b"n" * 1001)


def test_an_image_is_kept_and_another_file_is_never_formatted(said, tmp_path):
    code = "say(attempt(os.mkdir, 'kept'))"
    assert [said(code, image=tmp_path / "flash") for _ in range(2)] == [[None], [17]]
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(FirenoseError, match="not a flash image"):
        said(code, image=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_the_heap_cap_is_what_the_firmware_gets(play, make_bench):
    main = (
        "import gc; gc.collect(); print(gc.mem_free()); bytearray(50_000); print('fits'); bytearray(65_000)"
    )
    lines = play("", make_bench(heap_bytes=64_000), files={"main.py": main}).lines
    assert int(lines[0]) == pytest.approx(64_000, abs=4000)
    assert lines[1] == "fits"
    assert lines[-1].startswith("MemoryError")


def test_webassembly_runs_the_same_parts_beside_ulab(play, make_bench):
    code = """
        for second in range(1, 1200, 100): until(second); say(ask(0x44, "2400", 15, 6), time.ticks_ms())
        Pin(25, Pin.OUT, value=1)
    """
    bench = make_bench({"temperature_c": np.linspace(20, 60, 1200)}, rows=1200)
    on_unix, on_wasm = play(code, bench), play(code + "    import ulab", bench, runtime="wasm")
    assert len(set(on_unix.lines)) == 12
    assert on_wasm.events == on_unix.events


def test_a_wasm_script_can_free_its_garbage():
    script = """
import gc, size
from ulab import numpy as np
for _ in range(100): np.zeros(size.N)
before = gc.mem_alloc()
await collect()
print(before, gc.mem_alloc())
"""
    before, after = map(int, run_wasm(script, {"size.py": "N = 1000"}).split())
    assert after < before - 700_000


def test_a_failing_wasm_script_says_why():
    with pytest.raises(FirenoseError, match="ZeroDivisionError"):
        run_wasm("1 / 0")


def test_a_run_ends_on_time_whatever_the_firmware_does(play, make_bench):
    assert len(boots(play("machine.reset()", seconds=0.35))) == 4
    hog = """
        chain = None
        try:
            while True: chain = (chain,)
        except MemoryError: time.sleep_ms(10_000)
    """
    assert play(hog, make_bench(heap_bytes=64_000), seconds=5).events[-1][:3] == (5, "end", "over")
