"""The board behind its pty, driven by the real mpremote and pyserial."""

import subprocess
import sys

import pytest
import serial

from host.errors import FirenoseError
from host.sim.faults import KINDS
from host.sim.image import read_image
from host.sim.virtual import VirtualBoard

COUNTER = """
import machine, time
alarm = machine.Pin(25, machine.Pin.OUT)
for second in range(100_000):
    print("second", second)
    alarm(second >= 40)
    time.sleep(1)
"""
PATIENCE_S = 120


def mpremote(board, *arguments):
    command = [sys.executable, "-m", "mpremote", "connect", board.port, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def expect(port, text):
    received = port.read_until(text)
    assert received.endswith(text), received
    return received


def is_(kind, name):
    return lambda event: (event.kind, event.name) == (kind, name)


def test_mpremote_copies_resets_and_mounts(make_bench, tmp_path):
    every_byte = bytes(range(256)) * 4
    (tmp_path / "main.py").write_text(COUNTER)
    with VirtualBoard(make_bench(), speed=1000, image=tmp_path / "flash") as board:
        mpremote(board, "cp", tmp_path / "main.py", ":", "+", "reset")
        assert board.wait_for(is_("pin", "alarm")).time_s == pytest.approx(40.1, abs=0.01)
        write = f"file = open('out', 'wb'); file.write({every_byte!r}); file.close()"
        mpremote(board, "mount", tmp_path, "exec", write)
    assert (tmp_path / "out").read_bytes() == every_byte
    assert read_image(tmp_path / "flash") == {"main.py": COUNTER.encode()}


def test_a_late_reader_gets_the_whole_story(make_bench):
    with VirtualBoard(make_bench(), speed=1000, files={"main.py": COUNTER}) as board:
        board.wait_for(is_("recording", "ended"))
        with serial.Serial(board.port, timeout=PATIENCE_S) as port:
            story = expect(port, b"second 59\r\n")
    # The first line or two can fall to pyserial's flush, if it is slow to open the port.
    assert story.endswith(b"".join(b"second %d\r\n" % second for second in range(20, 60)))


@pytest.mark.parametrize("main", [COUNTER, "print('second 0')\nwhile True: pass"], ids=["sleeps", "spins"])
def test_ctrl_c_reaches_the_prompt_and_ctrl_d_starts_over(make_bench, main):
    with VirtualBoard(make_bench(), files={"main.py": main}) as board:
        board.wait_for(is_("boot", "power"))
        with serial.Serial(board.port, timeout=PATIENCE_S) as port:
            port.write(b"\x03")
            assert b"KeyboardInterrupt" in expect(port, b">>> ")
            port.write(b"6 * 7\r")
            expect(port, b"42\r\n>>> ")
            port.write(b"\x04")
            expect(port, b"soft reboot\r\nsecond 0\r\n")


def test_timers_run_and_the_watchdog_bites_at_the_prompt(make_bench):
    main = """
import machine, time
dog = machine.WDT(timeout=2000)
machine.Timer(0, period=1000, callback=lambda _: dog.feed() if time.ticks_ms() < 20_500 else None)
"""
    with VirtualBoard(make_bench(), files={"main.py": main}, prompt_speed=100) as board:
        assert board.wait_for(is_("end", "watchdog")).time_s == pytest.approx(22.1, abs=0.01)


def test_speed_does_not_hurry_the_watchdog_during_a_copy(make_bench):
    main = "import machine, time\ndog = machine.WDT(timeout=8000)\nwhile True: dog.feed(); time.sleep(1)"
    with VirtualBoard(
        make_bench(rows=100_000), speed=5000, files={"main.py": main}, prompt_speed=0.2
    ) as board:
        board.wait_for(is_("boot", "power"))
        assert mpremote(board, "exec", "print(1)", "sleep", "0.5", "exec", "print(2)").split() == ["1", "2"]
        assert not any(map(is_("end", "watchdog"), board.events))


def test_a_read_only_fault_does_not_stop_a_flash(make_bench):
    with VirtualBoard(make_bench(faults=["fs-readonly"])) as board:
        assert "lib/" in mpremote(board, "mkdir", "lib", "+", "ls")


def test_a_power_cycle_drops_the_pins_and_starts_the_recording_over(make_bench):
    with VirtualBoard(make_bench(), speed=1000, files={"main.py": COUNTER}) as board:
        first = board.wait_for(is_("pin", "alarm"))
        seen = len(board.events)
        board.power_cycle()
        assert board.wait_for(is_("pin", "alarm"), seen).value == 0
        assert board.wait_for(lambda event: event.kind == "pin" and event.value, seen) == first


def test_two_boards_cannot_share_an_image(make_bench, tmp_path):
    second = VirtualBoard(make_bench(), image=tmp_path / "flash")
    with VirtualBoard(make_bench(), image=tmp_path / "flash"), pytest.raises(FirenoseError, match="is using"):
        second.__enter__()


def test_the_command_prints_its_port_and_then_the_alarm_pin(make_bench, tmp_path):
    with VirtualBoard(make_bench(), image=tmp_path / "flash", files={"main.py": COUNTER}):
        pass
    (tmp_path / "air.csv").write_text("time_s,pm2_5\n" + "".join(f"{second},5\n" for second in range(50)))
    options = ["--recording", tmp_path / "air.csv", "--speed", "500", "--image", tmp_path / "flash"]
    command = [sys.executable, "-m", "host", "sim", "--board", "esp32", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            assert process.stdout.readline().startswith("/dev/")
            assert next(line for line in process.stdout if "alarm" in line) == "    40.10 s  alarm pin high\n"
        finally:
            process.terminate()
        assert process.wait() == 0


def test_help_lists_every_fault(firenose):
    starts = {line.split()[0] for line in firenose("sim", "--help").stdout.splitlines() if line.strip()}
    assert starts >= KINDS.keys()
